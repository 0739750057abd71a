"""Index a collection's documents once, to search them many times.

The index is one file. Give it in place of the collection to search, features or baselines, with --queries.
"""

import argparse

from evalkit.cli._collection import add_indexing, add_source, indexing_options, open_collection
from evalkit.cli._common import add_output, print_notices
from evalkit.cli._scoring import add_reading_options

GROUP = "Build baselines"
EXAMPLES = """
evalkit index vaswani --out vaswani.index
evalkit search vaswani.index --queries vaswani --out bm25.run
evalkit index documents.jsonl --language german --field title --field body --out documents.index
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add_source(parser)
    add_indexing(parser)
    add_reading_options(parser, runs=False, qrels=False)
    add_output(parser, "INDEX", "the file to write", required=True)


def run(args: argparse.Namespace) -> None:
    from evalkit.retrieval.index_file import check_index_output
    from evalkit.retrieval.indexing import build_index

    collection, inputs = open_collection(args)
    check_index_output(args.out, force=args.force, inputs=inputs)
    index = build_index(collection, **indexing_options(args))
    index.save(args.out, force=args.force, inputs=inputs)
    print_notices([*index.notices, f"wrote {args.out}: {index.describe()}"])

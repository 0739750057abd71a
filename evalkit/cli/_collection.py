"""The options of the commands that read a collection."""

import argparse
from typing import Any

from evalkit.cli._common import given
from evalkit.cli._scoring import add_reading_options
from evalkit.inputs.options import Reading

_INDEXING = ("fields", "language", "stopwords", "min_length")
_PARTS = ("queries", "qrels", "links", "split", "query_field", *Reading._fields)


def add_documents(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "collection", metavar="COLLECTION", help="an ir_datasets id, a folder, a file of documents, or an index"
    )
    add = parser.add_argument_group("indexing").add_argument
    add("--field", action="append", dest="fields", metavar="NAME", help="a text to index (default: title and body)")
    add("--language", metavar="NAME", help="of the stemmer, or none (default: the collection's, else english)")
    add("--stopwords", metavar="FILE", help="words to leave out, or none (default: 33 for English, else none)")
    add("--min-length", type=int, metavar="N", help="leave out shorter words (default: 2)")


def add_collection(parser: argparse.ArgumentParser, *, reads_runs: bool = False) -> None:
    add_documents(parser)
    add_reading_options(parser, runs=reads_runs)
    add = parser.add_argument_group("parts of the collection").add_argument
    add("--queries", metavar="SOURCE", help="a file of queries, or a collection whose queries and qrels to use")
    add("--qrels", metavar="QRELS", help="judgments, in place of the collection's own")
    add("--links", metavar="FILE", help="source and target ids, for PageRank, hub and authority features")
    add("--split", metavar="NAME", help="which qrels of a BEIR folder (default: test)")
    add("--query-field", metavar="NAME", help="the column or topic field to search with")
    add = parser.add_argument_group("BM25").add_argument
    add("--k1", type=float, help="how slowly a repeated term saturates (default: 1.2)")
    add("--b", type=float, help="how much a document's length counts against it (default: 0.75)")


def indexing_options(args: argparse.Namespace) -> dict[str, Any]:
    return given(args, *_INDEXING)


def open_collection(args: argparse.Namespace) -> tuple[Any, list[Any]]:
    """The collection, and the files that no output may replace."""
    from evalkit.retrieval.collections.collection import load_collection

    collection = load_collection(args.collection, **given(args, *_PARTS))
    return collection, [*collection.inputs, args.stopwords]

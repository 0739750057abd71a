"""Show the documents behind a score, or behind a difference.

With two runs, the first is the baseline: the difference is split among the
relevant documents that the second lost, gained and reordered. With one, a
perfect reranking tells misses of order from misses of retrieval. The rankings
of the largest losses follow, or those of --query. Without --collection, or
texts in the runs, they show ids.
"""

import argparse
import os
import sys

from evalkit.cli._common import Once, add_format, add_options, add_output, keywords_of, print_notices, print_result
from evalkit.cli._scoring import add_reading_options
from evalkit.explaining.options import SnippetOptions, ViewOptions
from evalkit.scoring.settings import SettingOptions

GROUP = "Compare systems"
EXAMPLES = """
evalkit explain old.txt new.txt qrels.txt -m nDCG@10
evalkit explain old.txt new.txt qrels.txt --query 596569 --collection passages.tsv.gz
evalkit explain old.txt new.txt qrels.txt --collection corpus.jsonl --topics queries.tsv --out why.html
evalkit explain bm25.txt beir/scifact/test --collection beir/scifact --rerank-depth 100
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [BASELINE] RUN QRELS [options]"
    add = parser.add_argument
    add("runs", nargs="+", metavar="RUN", help="one run, or a baseline and a run")
    add("qrels", metavar="QRELS", help="a file, a collection's folder or an ir_datasets id")
    add("-m", "--measure", action=Once, metavar="MEASURE", help="such as nDCG@10 (default: the first of score's)")
    add_options(add, ViewOptions, "query", action="append")
    add_options(add, SnippetOptions, "collection", type=str)
    add_options(add, ViewOptions, "topics", type=str)
    add_output(parser, "FILE", "also write a self-contained page, such as why.html")
    add_format(parser)
    add = parser.add_argument_group("what is shown").add_argument
    add_options(add, ViewOptions, "top", "show", "rerank_depth")
    add_options(add, SnippetOptions, "fields", action="append")
    add_options(add, SnippetOptions, "language")
    add_options(parser.add_argument_group("scoring").add_argument, SettingOptions)
    add_reading_options(parser)


def run(args: argparse.Namespace) -> None:
    from evalkit.explaining.explain import explain

    result = explain(args.runs, args.qrels, args.measure, **keywords_of(explain, args))
    result.uses_bold = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    print_result(result, args.format)
    print_notices([f"wrote {args.out}"] * (args.out is not None))

"""Choose the documents to judge.

Takes every document within --depth of any run, or with --method rbp those that
carry the most weight in rank-biased precision. Each query's are listed by id.
With --method sample, it draws a sheet of --budget of them, from which score,
compare and leaderboard estimate what judging them all would give.
"""

import argparse
from typing import get_args

from evalkit.cli._common import add_format, add_options, add_output, keywords_of, print_notices, print_result
from evalkit.cli._scoring import add_ranking_options
from evalkit.judging.judge_options import TextOptions
from evalkit.runs.options import PoolMethod
from evalkit.scoring.settings import SampleOptions

GROUP = "Run a track"
EXAMPLES = """
evalkit pool runs/ --depth 10 --out pool.tsv
evalkit pool runs/ --collection beir/scifact --out sheet.csv
evalkit pool runs/ --method rbp --budget 5000 --unjudged qrels.txt --format csv
evalkit pool runs/ --method sample --budget 800 --model-qrels model.qrels --out sample.csv
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("runs", nargs="+", metavar="RUN", help="files, folders or patterns")
    add("--depth", type=int, metavar="N", help="how far down each ranking to go (default: 10, or with rbp all)")
    add("--collection", metavar="COLLECTION", help="make a sheet with the texts from here, and a grade to fill in")
    add("--method", type=str.lower, choices=get_args(PoolMethod), help="how to choose the documents (default: depth)")
    add("--budget", type=int, metavar="N", help="with rbp or sample, how many documents to take in all")
    add("--unjudged", metavar="QRELS", help="take only documents that these qrels do not judge")
    add_output(
        parser, "FILE", "write the pool here: as .csv or .json, or else as TSV (.parquet, .jsonl and .xlsx are refused)"
    )
    add_format(parser)
    add = parser.add_argument_group("weights of rank-biased precision").add_argument
    add("--max-per-query", type=int, metavar="N", help="with rbp, how many to take at most for a query")
    add("--p", type=float, help="the persistence of the weights; a higher one looks deeper (default: 0.8)")
    add = parser.add_argument_group("drawing a sample").add_argument
    add_options(add, SampleOptions)
    add("--extend", metavar="SAMPLE", help="keep this sample's grades, and draw --budget more in their light")
    add("--seed", type=int, metavar="N", help="the seed of the draw (default: 0)")
    add = parser.add_argument_group("texts of a sheet").add_argument
    add_options(add, TextOptions, "query_field")
    add_options(add, TextOptions, "fields", action="append", type=str)
    add_ranking_options(parser)


def run(args: argparse.Namespace) -> None:
    from evalkit.core.errors import InputError
    from evalkit.judging.pooling import pool

    if args.out is not None and args.format != "table":
        raise InputError("--format is for printing; the suffix of --out sets the file's format")
    result = pool(args.runs, args.depth, **keywords_of(pool, args))
    if args.out is None:
        print_result(result, args.format)
    else:
        print_notices([*result.notices, result.overview])

"""Measure how alike two runs are, by rank-biased overlap.

Needs no qrels. rbo is the extrapolated value, from 0 (nothing in common) to 1 (the
same order). rbo_min and rbo_max bound it, whatever lies past the rankings' ends.
"""

import argparse

from evalkit.cli._common import add_format, add_options, keywords_of, print_result
from evalkit.cli._scoring import add_ranking_options
from evalkit.runs.options import WritingOptions

GROUP = "Run a track"
EXAMPLES = """
evalkit overlap old.txt new.txt
evalkit overlap exact.txt approximate.txt --p 0.98 --per-query --format csv
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run", metavar="RUN")
    add("other", metavar="OTHER_RUN")
    add("--p", type=float, default=0.9, help="the persistence: higher looks deeper (default: 0.9)")
    add_options(add, WritingOptions, "depth")
    add("--per-query", action="store_true", help="print each query's values too")
    add_format(parser)
    add_ranking_options(parser, qrels=False)


def run(args: argparse.Namespace) -> None:
    from evalkit.runs.similarity import overlap

    result = overlap(args.run, args.other, args.p, **keywords_of(overlap, args))
    result.shows_queries = args.per_query
    print_result(result, args.format)

"""Join qrels: the first wins, and the others fill its holes.

A model's labels keep their mark, so scores on the result say what share of a
ranking the model judged. Qrels on different scales are refused.
"""

import argparse

from evalkit.cli._common import add_format, add_output, keywords_of, print_written
from evalkit.cli._scoring import add_reading_options

GROUP = "Run a track"
EXAMPLES = """
evalkit merge people.qrels model.qrels --out merged.qrels
evalkit merge sheet.csv old.qrels model.qrels --same-scale
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("qrels", nargs="+", metavar="QRELS", help="two or more, the most trusted first")
    add("--same-scale", action="store_true", help="go ahead although their grades span different ranges")
    add_output(parser, "FILE", "write the qrels here, in the format that the suffix names (default: standard output)")
    add_format(parser)
    add_reading_options(parser, runs=False)


def run(args: argparse.Namespace) -> None:
    from evalkit.judging.merging import merge

    args.out = args.out or "-"
    print_written(merge(args.qrels, **keywords_of(merge, args)), args)

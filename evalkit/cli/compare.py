"""Test whether runs differ from a baseline.

The baseline is the first run, or --baseline. A difference is run minus baseline.
The default is the two-sided paired t-test, with Holm's correction over each
measure's comparisons. A query that a run lacks scores 0. The exit status is 1
if a gate fails, or if non-inferiority or equivalence is not shown.

A single TOML board file gives a paper's table instead: systems by collections
and measures, with the best in bold and marks of significance.
"""

import argparse

from evalkit.cli._common import add_format, add_options, keywords_of
from evalkit.cli._scoring import add_require, add_scoring_options, add_strata_options, print_gated
from evalkit.cli._testing import add_sample_options, add_systems, add_test_options, systems
from evalkit.comparing.options import BaselineOptions, ContrastOptions, DirectionOptions
from evalkit.core.errors import InputError
from evalkit.core.options import refuse_unused
from evalkit.stats.options import HypothesisOptions

GROUP = "Compare systems"
EXAMPLES = """
evalkit compare baseline.txt new.txt qrels.txt -m nDCG@10 --per-query
evalkit compare runs/ qrels.txt --all-pairs --test randomization --format latex
evalkit compare runs/ qrels.txt --baseline main -m nDCG@10 --fail-if-worse 0.01
evalkit compare main.json new.jsonl qrels.txt --baseline main --fail-if-worse AP=0.01 --require 'Latency(p=95)<=200'
evalkit compare big.txt small.txt qrels.txt --alternative non-inferiority --margin 0.02
evalkit compare --scores ap.csv
evalkit compare board.toml --baseline BM25 --format latex --digits 3
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s (RUN RUN... QRELS | BOARD.toml | --scores FILE) [options]"
    add_systems(parser)
    add_options(parser.add_argument, BaselineOptions)
    add_options(parser.add_argument, ContrastOptions, "all_pairs", "per_query")
    add_options(parser.add_argument, ContrastOptions, "fail_if_worse", action="append", type=str)
    add_require(parser)
    add_format(parser)
    add_test_options(parser, HypothesisOptions)
    add_options(parser.add_argument_group("biggest wins and losses").add_argument, ContrastOptions, "top", "topics")
    add = parser.add_argument_group("a paper's table").add_argument
    add("--digits", type=int, metavar="N", help="decimal places of the scores shown (default: 4)")
    add(
        "--correct-over",
        choices=("column", "measure", "table"),
        help="which comparisons of a board's table are corrected together (default: a measure's, on all collections)",
    )
    add_strata_options(parser)
    add_sample_options(parser)
    add_options(parser.add_argument_group("direction of a measure").add_argument, DirectionOptions)
    add_scoring_options(parser)


def run(args: argparse.Namespace) -> int:
    from evalkit.comparing.board_plan import is_board_file
    from evalkit.comparing.compare import compare

    if len(args.files) == 1 and is_board_file(args.files[0]):
        inputs = {"runs": args.files[0], "measures": args.measures, "scores": args.scores}
    elif any(map(is_board_file, args.files)):
        raise InputError("a board file names its own runs and qrels; give it alone")
    else:
        inputs = systems(args)
        if args.format in ("json", "csv", "tsv"):
            refuse_unused(vars(args), ["digits"], f"is for tables that people read; {args.format} is not rounded")
    return print_gated(compare(**inputs | keywords_of(compare, args)), args.format)

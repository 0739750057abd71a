"""Test whether runs differ from a baseline.

The first run is the baseline, and a difference is run minus baseline. The
default is the two-sided paired t-test, with Holm's correction over each
measure's comparisons. A query that a run lacks scores 0.
"""

import argparse

from evalkit.cli._common import add_format, print_notices, print_result
from evalkit.cli._scoring import add_scoring_options, scoring_options
from evalkit.cli._strata import add_strata_options, strata_options
from evalkit.cli._testing import add_systems, add_test_options, systems, testing_options

GROUP = "Compare systems"
EXAMPLES = """
evalkit compare baseline.txt new.txt qrels.txt -m nDCG@10 --per-query
evalkit compare runs/ qrels.txt --all-pairs --test randomization --format latex
evalkit compare main.txt branch.txt qrels.txt -m nDCG@10 --fail-if-worse 0.01
evalkit compare big.txt small.txt qrels.txt --alternative non-inferiority --margin 0.02
evalkit compare --scores ap.csv
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s RUN RUN... QRELS [options]\n       %(prog)s --scores FILE [options]"
    add_systems(parser)
    add = parser.add_argument
    add("--all-pairs", action="store_true", help="compare every pair of runs")
    add("--per-query", action="store_true", help="list the biggest wins and losses")
    add("--top", type=int, metavar="N", help="how many wins and how many losses to list (default: 5)")
    add("--topics", metavar="FILE", help="the queries' texts for that list (default: the collection's)")
    add(
        "--fail-if-worse",
        type=float,
        metavar="MARGIN",
        help="exit 1 if the mean of a measure named with -m is worse than the baseline's by more than MARGIN",
    )
    add_format(parser)
    add_test_options(parser, hypotheses=True)
    add_strata_options(parser)
    add_scoring_options(parser)


def run(args: argparse.Namespace) -> int:
    from evalkit.comparing.compare import compare

    comparison = compare(
        **systems(args),
        all_pairs=args.all_pairs,
        per_query=args.per_query or args.top is not None or args.topics is not None,
        top=5 if args.top is None else args.top,
        topics=args.topics,
        fail_if_worse=args.fail_if_worse,
        **strata_options(args),
        **testing_options(args),
        **scoring_options(args),
    )
    print_result(comparison, args.format)
    if not comparison.passed and args.format in ("json", "csv", "tsv"):
        print_notices(text for text in comparison.conclusions if text.startswith("Failed"))
    return 0 if comparison.passed else 1

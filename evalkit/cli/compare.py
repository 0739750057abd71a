"""Test whether runs differ from a baseline.

The first run is the baseline, and a difference is run minus baseline. The
default is the two-sided paired t-test, with Holm's correction over each
measure's comparisons. A query that a run lacks scores 0. The exit status is 1
if --fail-if-worse fails.
"""

import argparse

from evalkit.cli._common import add_format, add_options, keywords_of, print_notices, print_result
from evalkit.cli._scoring import add_scoring_options, add_strata_options
from evalkit.cli._testing import add_systems, add_test_options, systems
from evalkit.comparing.options import ContrastOptions
from evalkit.stats.options import HypothesisOptions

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
    add_options(parser.add_argument, ContrastOptions)
    add_format(parser)
    add_test_options(parser, HypothesisOptions)
    add_strata_options(parser)
    add_scoring_options(parser)


def run(args: argparse.Namespace) -> int:
    from evalkit.comparing.compare import compare

    comparison = compare(**systems(args) | keywords_of(compare, args))
    print_result(comparison, args.format)
    if not comparison.passed and args.format in ("json", "csv", "tsv"):
        print_notices(text for text in comparison.conclusions if text.startswith("Failed"))
    return 0 if comparison.passed else 1

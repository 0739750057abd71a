"""Measure agreement among assessors or between sets of qrels.

Gives Cohen's and Fleiss's kappa and Krippendorff's alpha, with intervals. It also
serves to check a model's judgments against people's.
"""

import argparse

from evalkit.cli._common import add_confidence_level, add_format, print_result
from evalkit.cli._experiments import add_judgments, keywords
from evalkit.cli._scoring import add_reading_options

GROUP = "Experiment with users"
EXAMPLES = """
evalkit agreement people.qrels model.qrels --relevant-from 2
evalkit agreement labels.csv --assessor worker --item url --label answer
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_judgments(add)
    add(
        "--level",
        choices=("nominal", "ordinal", "interval", "ratio"),
        help="of the labels (default: grades are ordinal)",
    )
    add("--relevant-from", type=float, metavar="GRADE", help="first make the grades binary")
    add_confidence_level(parser)
    add_format(parser)
    add_reading_options(parser, runs=False)


def run(args: argparse.Namespace) -> None:
    from evalkit.judging.agreement import agreement

    print_result(agreement(**keywords(args)), args.format)

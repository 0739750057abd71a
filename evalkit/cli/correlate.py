"""Check whether two sets of qrels rank runs alike.

Gives Kendall's tau and the AP correlation, tau_AP, between the two leaderboards.
tau_AP takes the first qrels as the truth, and counts errors near the top most.
"""

import argparse

from evalkit.cli._common import add_format, print_result
from evalkit.cli._scoring import add_scoring_options, scoring_options

GROUP = "Run a track"
EXAMPLES = """
evalkit correlate runs/ human-qrels.txt model-qrels.txt
evalkit correlate runs/ qrels.txt shallow-qrels.txt -m nDCG@10 -m AP --format json
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", nargs="+", metavar="RUN", help="files, folders or patterns")
    parser.add_argument("qrels", metavar="QRELS", help="the reference")
    parser.add_argument("other_qrels", metavar="OTHER_QRELS", help="the judgments on trial")
    add_scoring_options(parser)
    add_format(parser)


def run(args: argparse.Namespace) -> None:
    from evalkit.boards.correlation import correlate

    print_result(
        correlate(args.runs, args.qrels, args.other_qrels, args.measures, **scoring_options(args)), args.format
    )

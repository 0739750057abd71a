"""Merge assessors' judgments into qrels by majority vote.

An assessor who did not judge a document casts no vote on it.
"""

import argparse

from evalkit.cli._common import add_output, print_notices
from evalkit.cli._experiments import add_judgments, keywords
from evalkit.cli._scoring import add_reading_options

GROUP = "Experiment with users"
EXAMPLES = """
evalkit vote first.qrels second.qrels third.qrels --out qrels.txt
evalkit vote labels.csv --min-votes 3 --ties drop
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_judgments(add)
    add(
        "--ties",
        choices=("median", "lowest", "highest", "drop"),
        help="among grades with equally many votes (default: the median, or the lower of two)",
    )
    add("--min-votes", type=int, metavar="N", help="leave out documents with fewer labels (default: 1)")
    add_output(parser, "FILE", "write the qrels here, in the format that the suffix names")
    add_reading_options(parser, runs=False)


def run(args: argparse.Namespace) -> None:
    from evalkit.inputs.run_names import name_runs
    from evalkit.judging.votes import vote
    from evalkit.runs.write import write_qrels

    qrels = vote(**keywords(args, "out", "force"))
    write_qrels(qrels, args.out or "-", force=args.force, inputs=name_runs(args.judgments).values())
    print_notices(qrels.notices)

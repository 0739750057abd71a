"""Make team-draft lists from two runs, to show to users.

Log each click with its list and document; evalkit credit then tests which run
users prefer.
"""

import argparse

from evalkit.cli._common import add_seed
from evalkit.cli._experiments import add_listing_options, keywords, print_listing
from evalkit.cli._scoring import add_duplicates, add_reading_options
from evalkit.inputs.output import check_output

GROUP = "Experiment with users"
EXAMPLES = """
evalkit interleave baseline.txt new.txt --lists-per-query 50 --out lists.csv
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("runs", nargs=2, metavar="RUN", help="the baseline, then the other run")
    add("--depth", type=int, metavar="N", help="the length of each list (default: 10)")
    add("--lists-per-query", type=int, metavar="N", help="how many lists to draw; each is one vote (default: 1)")
    add_duplicates(add)
    add_seed(parser)
    add_listing_options(parser)
    add_reading_options(parser, qrels=False)


def run(args: argparse.Namespace) -> None:
    from evalkit.online.interleaving.lists import interleave

    if args.out is not None:
        check_output(args.out, force=args.force, inputs=args.runs)
    print_listing(interleave(**keywords(args, "out", "force")), args, args.runs)

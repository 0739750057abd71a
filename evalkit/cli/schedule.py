"""Draw a switchback schedule: which arm has the traffic when.

The periods come in blocks that give every arm one turn, in random order.
evalkit switchback analyses the log.
"""

import argparse

from evalkit.cli._common import add_seed
from evalkit.cli._experiments import add_listing_options, add_time_options, keywords, print_listing

GROUP = "Experiment with users"
EXAMPLES = """
evalkit schedule --arms control new --start 2025-03-03 --period 2h --periods 168 --out schedule.csv
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--arms", nargs="+", required=True, metavar="ARM", help="the names of the arms")
    add("--start", required=True, metavar="TIME", help="when the first period begins")
    add("--period", required=True, metavar="LENGTH", help="how long a period lasts, such as 30min, 2h or 1d")
    add("--periods", required=True, type=int, metavar="N", help="how many periods: a multiple of the number of arms")
    add_time_options(parser.add_argument_group("times").add_argument)
    add_seed(parser)
    add_listing_options(parser)


def run(args: argparse.Namespace) -> None:
    from evalkit.online.switchback.schedules import schedule

    print_listing(schedule(**keywords(args, "out", "force")), args)

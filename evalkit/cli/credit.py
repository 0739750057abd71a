"""Credit clicks on interleaved lists, and test the preference.

CLICKS has a row per click, with its list (or query) and its doc (or rank). A log
with the columns impression and team needs no LISTS.
"""

import argparse

from evalkit.cli._common import add_format, print_result
from evalkit.cli._experiments import LOG_HELP, add_sides_and_level, keywords
from evalkit.cli._scoring import add_reading_options

GROUP = "Experiment with users"
EXAMPLES = """
evalkit credit clicks.csv lists.csv
evalkit credit impressions.parquet --unit user_id --control production
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("clicks", metavar="CLICKS", help=LOG_HELP)
    add("lists", nargs="?", metavar="LISTS", help="what evalkit interleave wrote")
    add("--unit", metavar="COLUMN", help="the column of users, who then vote once each (default: one such as user_id)")
    add("--impression", metavar="COLUMN", help="the column that tells one showing of a list from another")
    add("--click", metavar="COLUMN", help="the column that says whether a row was clicked, if not all were")
    add_format(parser)
    add = parser.add_argument_group("analysis").add_argument
    add("--control", metavar="TEAM", help="the team that the other is compared with")
    help = "refuse or skip rows with an empty id, and clicks on what no list holds (default: error)"
    add("--missing", choices=("error", "skip"), help=help)
    add_sides_and_level(add)
    add_reading_options(parser, runs=False, qrels=False)


def run(args: argparse.Namespace) -> None:
    from evalkit.online.interleaving.preference import credit

    print_result(credit(**keywords(args)), args.format)

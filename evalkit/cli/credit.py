"""Credit clicks on interleaved lists, and test the preference.

CLICKS has a row per click, with its list (or query) and its doc (or rank). A log
with the columns impression and team needs no LISTS.
"""

import argparse

from evalkit.cli._common import add_confidence_level, add_format, print_result
from evalkit.cli._experiments import LOG_HELP, add_alternative, keywords
from evalkit.cli._scoring import add_reading_options

GROUP = "Experiment with users"
EXAMPLES = """
evalkit credit clicks.csv lists.csv
evalkit credit impressions.parquet --unit user_id --control production
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("clicks", metavar="CLICKS", help=LOG_HELP)
    add("lists", nargs="?", metavar="LISTS", help="from evalkit interleave")
    add("--impression", metavar="COLUMN", help="tells one showing of a list from another")
    add("--click", metavar="COLUMN", help="says whether a row was clicked, if not all were")
    add("--unit", metavar="COLUMN", help="the user, to give each one vote (default: a column such as user_id)")
    add("--control", metavar="TEAM", help="the team that the other is compared with")
    add("--missing", choices=("error", "skip"), help="for empty ids and clicks on what no list holds (default: error)")
    add_alternative(add)
    add_confidence_level(parser)
    add_format(parser)
    add_reading_options(parser, runs=False, qrels=False)


def run(args: argparse.Namespace) -> None:
    from evalkit.online.interleaving.preference import credit

    print_result(credit(**keywords(args)), args.format)

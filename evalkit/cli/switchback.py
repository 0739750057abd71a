"""Analyse a switchback, in which arms took turns in time.

Each period gives one value. One period of A followed by one of B is confounded
with time, so it gets a difference and no p-value.
"""

import argparse

from evalkit.cli._experiments import (
    LOG_HELP,
    add_analysis_options,
    add_columns,
    add_time_options,
    keywords,
    print_experiment,
)

GROUP = "Experiment with users"
EXAMPLES = """
evalkit switchback log.csv --schedule schedule.csv --metric clicks/impressions --washout 10min
evalkit switchback log.csv --arm variant --time timestamp --period 1d --metric 'sum(revenue)'
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="FILE", help=f"a row per event or per period: {LOG_HELP}")
    add_columns(add, "--metric", "a column, a ratio A/B, or per period sum(COLUMN) or count()", required=True)
    add("--schedule", metavar="FILE", help="what evalkit schedule wrote, or any table of start, end and arm")
    add("--arm", metavar="COLUMN", help="the column that names each row's arm; optional with a schedule")
    add("--washout", metavar="LENGTH", help="leave out this much of the start of every period")
    add = parser.add_argument_group("periods and times").add_argument
    add("--period", metavar="LENGTH|COLUMN", help="the periods, if there is no schedule (default: each run of one arm)")
    add("--start", metavar="TIME", help="when the first period of that length began (default: at midnight)")
    add("--time", metavar="COLUMN", help="the column of each row's date or time (default: the one so named)")
    add_time_options(add)
    add_analysis_options(parser)


def run(args: argparse.Namespace) -> int:
    from evalkit.online.switchback.analysis import switchback

    return print_experiment(switchback(**keywords(args)), args)

"""Analyse a user study's ratings, within or between participants.

FILE has a row per rating. Columns called participant, system, task and rating
need not be named. Each participant counts once.
"""

import argparse

from evalkit.cli._common import add_seed, spelled
from evalkit.cli._experiments import LOG_HELP, add_analysis_options, add_columns, keywords, print_experiment
from evalkit.cli._testing import add_resamples

GROUP = "Experiment with users"
EXAMPLES = """
evalkit study ratings.csv
evalkit study ratings.csv --participant worker --system ui --rating satisfaction seconds --test wilcoxon
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="FILE", help=LOG_HELP)
    add_columns(parser.add_argument, "--rating", "the columns to compare: scores, times, or yes and no")
    add_seed(parser)
    add = parser.add_argument_group("columns with unusual names").add_argument
    add("--participant", metavar="COLUMN", help="who gave the rating")
    add("--system", metavar="COLUMN", help="what was rated")
    add("--task", metavar="COLUMN", help="the task that it was rated on")
    add = parser.add_argument_group("design of the study").add_argument
    add("--design", choices=("within", "between"), help="within or between participants (default: as the data show)")
    help = "the significance test; mann-whitney is between participants, and the three before it within (default: t)"
    add("--test", type=spelled, choices=("t", "wilcoxon", "sign", "randomization", "mann-whitney"), help=help)
    add_resamples(add, default="10,000")
    add("--all-pairs", action="store_true", help="compare every pair of systems, not only each with the control")
    add_analysis_options(parser, "rating")


def run(args: argparse.Namespace) -> int:
    from evalkit.online.study.analysis import study

    return print_experiment(study(**keywords(args)), args)

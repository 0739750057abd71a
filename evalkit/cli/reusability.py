"""Check whether pooled qrels are fair to runs that were not pooled.

Scores and ranks each run without the judgments that only its team brought into
the pool. Gives Kendall's tau against the full qrels, and the largest drops.
"""

import argparse

from evalkit.cli._common import add_format, add_options, keywords_of, print_result
from evalkit.cli._scoring import add_measures, add_reading_options
from evalkit.core.options import declared
from evalkit.scoring.settings import SettingOptions

GROUP = "Run a track"
EXAMPLES = """
evalkit reusability runs/ qrels.txt --teams teams.csv
evalkit reusability runs/ qrels.txt --teams teams.csv --depth 100 -m AP --format json
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", nargs="+", metavar="RUN", help="those that were pooled: files, folders or patterns")
    parser.add_argument("qrels", metavar="QRELS", help="the pool's judgments")
    parser.add_argument("--teams", metavar="FILE", help="rows of a run and its team (default: each run is a team)")
    add_options(parser.add_argument, SettingOptions, "depth", help="to which the runs were pooled (default: 10)")
    add_measures(parser)
    add_format(parser)
    others = (name for name in declared(SettingOptions) if name != "depth")
    add_options(parser.add_argument_group("scoring").add_argument, SettingOptions, *others)
    add_reading_options(parser)


def run(args: argparse.Namespace) -> None:
    from evalkit.judging.reusability import reusability

    print_result(reusability(args.runs, args.qrels, args.measures, **keywords_of(reusability, args)), args.format)

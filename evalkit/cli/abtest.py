"""Analyse an A/B test: checks, lift, intervals and corrected p.

A metric is a column (its mean or rate per row), a ratio of totals such as
clicks/impressions, or per unit sum(COLUMN), any(COLUMN) or count(). The variance
is taken by unit, so many events from one user do not fake significance.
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
from evalkit.core.errors import InputError

GROUP = "Experiment with users"
EXAMPLES = """
evalkit abtest log.csv --arm variant --unit user --metric clicks/impressions 'any(bought)'
evalkit abtest users.parquet --arm group --one-row-per-unit --metric spend --covariate spend_before
evalkit abtest --counts 520/1000 720/1000
"""
_LOG_OPTIONS = ("arm", "metrics", "unit", "one_row_per_unit", "covariates", "time", "timezone", "date_order", "missing")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", nargs="?", metavar="FILE", help=f"a row per unit or per event: {LOG_HELP}")
    add("--arm", metavar="COLUMN", help="the column that names each row's arm")
    add("--unit", metavar="COLUMN", help="the column of what was randomised, such as the user")
    add_columns(add, "--metric", "the metrics to compare")
    add("--counts", nargs="+", action="extend", metavar="[ARM=]K/N", help="K of N users succeeded, in place of a file")
    add = parser.add_argument_group("design of the test").add_argument
    add("--split", nargs="+", metavar="ARM=WEIGHT", help="the planned split (default: equal)")
    add("--one-row-per-unit", action="store_true", help="state that each row is one user, in place of --unit")
    add_columns(add, "--covariate", "columns from before the experiment, to narrow the intervals (CUPED)")
    add("--anytime", action="store_true", help="give intervals and p-values that hold however often you look")
    add("--planned-units", type=int, metavar="N", help="the size at which those are tightest (default: 10,000)")
    add = parser.add_argument_group("times").add_argument
    add("--time", metavar="COLUMN", help="the column of each row's date or time, for the effect over time")
    add_time_options(add)
    add_analysis_options(parser)


def run(args: argparse.Namespace) -> int:
    if args.counts is None:
        if None in (args.data, args.arm, args.metrics):
            raise InputError("give a FILE and then --arm, --metric and --unit, or else --counts 520/1000 720/1000")
        from evalkit.online.abtest.analysis import abtest

        return print_experiment(abtest(**keywords(args)), args)
    from evalkit.online.abtest.from_counts import abtest_counts

    options = keywords(args, "out", "force", "family")
    if options.keys() & {"data", "encoding", *_LOG_OPTIONS}:
        raise InputError("--counts stands in place of a file and of the options that name its columns")
    experiment = abtest_counts(**options)
    if args.out is not None:
        experiment.save(args.out, force=args.force)
    return print_experiment(experiment, args)

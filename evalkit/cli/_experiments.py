"""The options that the commands for experiments with users share."""

import argparse
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from evalkit.cli._common import (
    add_format,
    add_options,
    add_output,
    print_notices,
    print_result,
    spelled,
)
from evalkit.cli._scoring import add_reading_options
from evalkit.core.errors import InputError
from evalkit.judging.label_options import LabelColumns
from evalkit.stats.options import MethodOptions

if TYPE_CHECKING:
    from evalkit.online.experiment import Experiment
    from evalkit.online.listing import Listing

LOG_HELP = "CSV, TSV, JSON Lines or Parquet, or - for standard input"


class _NamesOrAll(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, args: argparse.Namespace, names: Any, *_: Any) -> None:
        before = getattr(args, self.dest) or []
        setattr(args, self.dest, True if before is True or not names else [*before, *names])


def add_columns(add: Callable[..., Any], option: str, help: str, **more: Any) -> None:
    """An option that takes several columns, at once or by being repeated."""
    add(option, dest=option.lstrip("-") + "s", nargs="+", action="extend", metavar="COLUMN", help=help, **more)


def add_time_options(add: Callable[..., Any]) -> None:
    add("--timezone", metavar="ZONE", help="the zone of times that name none, and in which days begin (default: UTC)")
    add("--date-order", choices=("dmy", "mdy", "ymd"), help="how to read a date such as 01/02/2025")


def add_missing(add: Callable[..., Any]) -> None:
    add("--missing", choices=("error", "skip", "zero"), help="what an empty cell means (default: error)")


def add_alternative(add: Callable[..., Any]) -> None:
    help = "test for any difference, or for one in this direction only (default: two-sided)"
    add("--alternative", type=spelled, choices=("two-sided", "greater", "less"), help=help)


def add_sides_and_level(add: Callable[..., Any]) -> None:
    add_alternative(add)
    add_options(add, MethodOptions, "confidence_level")


def add_analysis_options(parser: argparse.ArgumentParser, what: str = "metric") -> None:
    """`what` is the command's word for a thing that is compared."""
    for side in ("higher", "lower"):
        help = f"{side} is better on these {what}s, or on all; the verdict then names the winner"
        parser.add_argument(f"--{side}-is-better", nargs="*", action=_NamesOrAll, metavar=what.upper(), help=help)
    add_output(parser, "FILE", "write a self-contained HTML report")
    add_format(parser)
    add = parser.add_argument_group("analysis").add_argument
    add("--control", metavar="NAME", help="what the others are compared with (default: one so named, or the first)")
    add_missing(add)
    help = "how to correct p for several comparisons (default: holm)"
    add("--correction", type=spelled, choices=("holm", "bonferroni", "bh", "none"), help=help)
    add("--family", choices=("all", "metric"), help="correct over all comparisons (default), or within each metric")
    add_sides_and_level(add)
    add("--strict", action="store_true", help="exit with 1 if a check of the design fails")
    add_reading_options(parser, runs=False, qrels=False)


def add_judgments(add: Callable[..., Any]) -> None:
    add("judgments", nargs="+", metavar="QRELS", help="one for each assessor, or one table of all their labels")
    add_options(add, LabelColumns)


def add_listing_options(parser: argparse.ArgumentParser) -> None:
    add_format(parser)
    add_output(parser, "FILE", "write the rows as CSV, or as TSV or JSON if FILE ends in .tsv or .json")


def keywords(args: argparse.Namespace, *others: str) -> dict[str, Any]:
    """The options that were given, as keywords, without those that only steer the printing or are among `others`."""
    skipped = ("format", "strict", *others)
    return {
        name: value
        for name, value in vars(args).items()
        if value is not None and value is not False and name not in skipped
    }


def print_experiment(experiment: "Experiment", args: argparse.Namespace) -> int:
    if args.format in ("csv", "tsv"):
        # One table has no room for what must be read first.
        print_notices(str(check) for check in experiment.checks if check.status != "ok")
    print_result(experiment, args.format)
    return int(args.strict and not experiment.passed)


def print_listing(listing: "Listing", args: argparse.Namespace, inputs: Sequence[object] = ()) -> None:
    if args.out is None:
        print_result(listing, args.format)
        return
    if args.format not in ("table", "csv"):
        raise InputError("--format is for printing; the suffix of --out sets the file's format")
    listing.save(args.out, force=args.force, inputs=inputs)
    print_notices(listing.notices)

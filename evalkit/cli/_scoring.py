"""The options of every command that scores runs."""

import argparse
from collections.abc import Callable
from typing import Any

from evalkit.cli._common import add_options, print_notices, print_result
from evalkit.core.options import among, declared
from evalkit.core.results import Result
from evalkit.inputs.options import QrelsReading, ReadingOptions, RunReading, TextReading
from evalkit.scoring.gate_options import RequireOptions
from evalkit.scoring.settings import ScoringOptions, SettingOptions, StrataOptions

_OF_PASSAGES = ("parent", "chunk_depth", "min_overlap")


def add_measures(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-m",
        "--measure",
        action="append",
        dest="measures",
        metavar="MEASURE",
        help="a measure, such as nDCG@10 or 'AP(rel=2)'; repeat -m for more (evalkit measures lists them all)",
    )


def add_scoring_options(parser: argparse.ArgumentParser, *, runs: bool = True) -> None:
    """Adds -m too. An option that is not given stays None, and the convention decides."""
    add_measures(parser)
    general = [name for name in declared(SettingOptions) if name not in _OF_PASSAGES]
    add_options(parser.add_argument_group("scoring").add_argument, SettingOptions, *general)
    add_options(parser.add_argument_group("passages and chunks").add_argument, SettingOptions, *_OF_PASSAGES)
    add_reading_options(parser, runs=runs)


def add_require(parser: argparse.ArgumentParser) -> None:
    add_options(parser.add_argument, RequireOptions, action="append")


def add_strata_options(parser: argparse.ArgumentParser) -> None:
    add_options(parser.add_argument_group("groups and weights of queries").add_argument, StrataOptions)


def add_ranking_options(parser: argparse.ArgumentParser, *, qrels: bool = True) -> None:
    """For a command that puts runs in order without scoring them."""
    from evalkit.runs.options import OrderOptions

    add_options(parser.add_argument_group("ranking (as in evalkit score)").add_argument, OrderOptions)
    add_reading_options(parser, qrels=qrels)


def add_duplicates(add: Callable[..., Any]) -> None:
    add_options(add, SettingOptions, "duplicates")


def add_reading_options(parser: argparse.ArgumentParser, *, runs: bool = True, qrels: bool = True) -> None:
    declaration = ReadingOptions if runs and qrels else RunReading if runs else QrelsReading if qrels else TextReading
    group = parser.add_argument_group("reading (needed only if a file is not understood without them)")
    add_options(group.add_argument, declaration)


def reading_options(args: argparse.Namespace) -> dict[str, Any]:
    return among(ReadingOptions, vars(args))


def scoring_options(args: argparse.Namespace) -> dict[str, Any]:
    return among(ScoringOptions, vars(args))


def print_gated(result: Result, format: str) -> int:
    """Print a result that may have a gate, and give the exit status."""
    print_result(result, format)
    if result.gate is None:
        return 0
    if format in ("json", "csv", "tsv"):
        # These go to a program, and whoever reads the log must still see the verdict.
        print_notices(result.gate["verdicts"])
    return 0 if result.passed else 1

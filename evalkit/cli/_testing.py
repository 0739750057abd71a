"""The options of every command that tests pairs of systems."""

import argparse
from collections.abc import Callable
from typing import Any

from evalkit.cli._common import add_confidence_level, add_seed, given, spelled
from evalkit.core.errors import InputError
from evalkit.stats.paired import TESTS

_OPTIONS = ("test", "correction", "n_resamples", "confidence_level", "seed", "alternative", "margin", "tie_threshold")


def add_systems(parser: argparse.ArgumentParser) -> None:
    help = "run files, folders or patterns, the baseline first; then a qrels file or an ir_datasets id"
    parser.add_argument("files", nargs="*", metavar="RUN RUN... QRELS", help=help)
    parser.add_argument("--scores", metavar="FILE", help="a ready table with a row per query and a column per system")


def systems(args: argparse.Namespace) -> dict[str, Any]:
    """What `add_systems` and -m gave, as keywords of `compare`."""
    if len(args.files) == 1:
        raise InputError("give two or more runs and then the qrels, or a ready matrix as --scores FILE")
    *runs, qrels = args.files or [None]
    return {"runs": runs or None, "qrels": qrels, "measures": args.measures, "scores": args.scores}


def add_test_options(parser: argparse.ArgumentParser, *, hypotheses: bool = False) -> None:
    """Adds --confidence-level and --seed too; with `hypotheses`, the options of one-sided tests and margins."""
    add = parser.add_argument_group("testing").add_argument
    add("--test", type=spelled, choices=TESTS, help="the paired test (default: t)")
    add_correction(add)
    if hypotheses:
        add(
            "--alternative",
            type=spelled,
            choices=("two-sided", "greater", "less", "equivalence", "non-inferiority"),
            help="what to show about run minus baseline (default: two-sided)",
        )
        add("--margin", type=float, help="the largest difference that does not matter, for --alternative")
        add("--tie-threshold", type=float, metavar="SIZE", help="count differences up to SIZE as ties (default: 0)")
    add_resamples(add)
    add_confidence_level(parser)
    add_seed(parser)


def add_correction(add: Callable[..., Any]) -> None:
    add(
        "--correction",
        type=spelled,
        choices=("holm", "bonferroni", "bh", "maxt", "none"),
        help="for making several comparisons of a measure (default: holm)",
    )


def add_resamples(add: Callable[..., Any], default: str = "10,000, or more where the correction needs them") -> None:
    add("--resamples", type=int, dest="n_resamples", metavar="N", help=f"random draws (default: {default})")


def testing_options(args: argparse.Namespace) -> dict[str, Any]:
    """The options that were given, as keywords of `paired_tests`."""
    return given(args, *_OPTIONS)

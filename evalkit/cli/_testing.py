"""The options of every command that tests pairs of systems."""

import argparse
from collections.abc import Callable
from typing import Any

from evalkit.cli._common import add_options
from evalkit.core.errors import InputError
from evalkit.scoring.settings import SampleOptions
from evalkit.stats.options import MethodOptions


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


def add_test_options(parser: argparse.ArgumentParser, declaration: Any) -> None:
    add_options(parser.add_argument_group("testing").add_argument, declaration)


def add_sample_options(parser: argparse.ArgumentParser) -> None:
    add_options(parser.add_argument_group("when the qrels are a sample sheet").add_argument, SampleOptions)


def add_resamples(add: Callable[..., Any], default: str) -> None:
    add_options(add, MethodOptions, "n_resamples", help=f"random draws (default: {default})")

"""The options of every command that scores runs."""

import argparse
from collections.abc import Callable
from typing import Any

from evalkit.cli._common import given
from evalkit.inputs.options import RANK_BY, Reading
from evalkit.scoring.conventions import CONVENTIONS

_SETTINGS = ("convention", "ties", "queries", "duplicates", "precision", "depth", "judged_only", "drop_self", "parent")


def add_measures(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-m",
        "--measure",
        action="append",
        dest="measures",
        metavar="MEASURE",
        help="such as nDCG@10, 'AP(rel=2)' or P.5,10; repeat for more (evalkit measures lists them)",
    )


def add_scoring_options(parser: argparse.ArgumentParser) -> None:
    """Adds -m too. An option that is not given stays None, and the convention decides."""
    add_measures(parser)
    add = parser.add_argument_group("scoring").add_argument
    add("--convention", choices=CONVENTIONS, help="a community's settings (default: the collection's own)")
    add(
        "--ties",
        choices=("id", "file", "best", "worst", "average"),
        help="order of equal scores: by falling document id (default), as in the file, or a bound or the mean",
    )
    add(
        "--queries",
        metavar="judged|shared|FILE",
        help="average over all judged queries (default), those also in the run, or those listed",
    )
    add_duplicates(add)
    add_precision(add)
    add("--depth", type=int, metavar="N", help="use only the first N documents of each ranking")
    add("--judged-only", action="store_const", const=True, help="remove unjudged documents from the rankings")
    add("--drop-self", action=argparse.BooleanOptionalAction, help="remove a document whose id is the query's")
    add("--parent", metavar="SEPARATOR|FILE", help="score documents by their best passage, such as d7#2 with '#'")
    add_reading_options(parser)


def add_duplicates(add: Callable[..., Any]) -> None:
    add("--duplicates", choices=("error", "best"), help="a document retrieved twice: refuse (default) or keep its best")


def add_precision(add: Callable[..., Any]) -> None:
    add("--precision", choices=("float64", "float32"), help="in which scores are compared (default: float64)")


def add_reading_options(parser: argparse.ArgumentParser, *, runs: bool = True, qrels: bool = True) -> None:
    add = parser.add_argument_group("reading (needed only where a file leaves it open)").add_argument
    if runs:
        add("--rank-by", choices=RANK_BY, help="the highest score, the lowest distance or rank, or the file's order")
        add("--run-columns", metavar="ROLE=COLUMN,...", help="such as query=topic,doc=url,score=3; also rank and tag")
    if qrels:
        add(
            "--qrels-columns",
            metavar="ROLE=COLUMN,...",
            help="such as query=1,doc=2,grade=stars or grade=none; also subtopic",
        )
    add("--encoding", metavar="NAME", help="of files that are not UTF-8 or UTF-16, such as cp1252")


def reading_options(args: argparse.Namespace) -> dict[str, Any]:
    """The options that were given, as keywords of `load_run` and `load_qrels`."""
    return given(args, *Reading._fields)


def scoring_options(args: argparse.Namespace) -> dict[str, Any]:
    """The options that were given, as keywords of `Evaluator`."""
    return given(args, *_SETTINGS) | reading_options(args)

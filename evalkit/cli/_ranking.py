"""The options of commands that put runs in order without scoring them."""

import argparse
from typing import Any

from evalkit.cli._common import add_options
from evalkit.cli._scoring import add_reading_options
from evalkit.core.options import among
from evalkit.runs.options import JudgedRankingOptions, OrderOptions


def add_ranking_options(parser: argparse.ArgumentParser, *, qrels: bool = True) -> None:
    add_options(parser.add_argument_group("ranking (as in evalkit score)").add_argument, OrderOptions)
    add_reading_options(parser, qrels=qrels)


def ranking_options(args: argparse.Namespace) -> dict[str, Any]:
    return among(JudgedRankingOptions, vars(args))

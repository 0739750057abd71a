"""Test whether runs differ from a baseline.

The baseline is the first run, or --baseline. A difference is run minus baseline.
The default is the two-sided paired t-test, with Holm's correction over each
measure's comparisons. A query that a run lacks scores 0. The exit status is 1
if a gate fails, or if non-inferiority or equivalence is not shown.
"""

import argparse

from evalkit.cli._common import add_format, add_options, keywords_of
from evalkit.cli._scoring import add_require, add_scoring_options, add_strata_options, print_gated
from evalkit.cli._testing import add_systems, add_test_options, systems
from evalkit.comparing.options import BaselineOptions, ContrastOptions, DirectionOptions
from evalkit.core.options import declared
from evalkit.scoring.settings import SampleOptions
from evalkit.stats.options import HypothesisOptions

GROUP = "Compare systems"
EXAMPLES = """
evalkit compare baseline.txt new.txt qrels.txt -m nDCG@10 --per-query
evalkit compare runs/ qrels.txt --all-pairs --test randomization --format latex
evalkit compare runs/ qrels.txt --baseline main -m nDCG@10 --fail-if-worse 0.01
evalkit compare main.json new.jsonl qrels.txt --baseline main --fail-if-worse AP=0.01 --require 'Latency(p=95)<=200'
evalkit compare big.txt small.txt qrels.txt --alternative non-inferiority --margin 0.02
evalkit compare --scores ap.csv
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s RUN RUN... QRELS [options]\n       %(prog)s --scores FILE [options]"
    add_systems(parser)
    add_options(parser.add_argument, BaselineOptions)
    for name in declared(ContrastOptions):
        repeats = {"action": "append", "type": str} if name == "fail_if_worse" else {}
        add_options(parser.add_argument, ContrastOptions, name, **repeats)
    add_require(parser)
    add_options(parser.add_argument, DirectionOptions)
    add_format(parser)
    add_test_options(parser, HypothesisOptions)
    add_strata_options(parser)
    add_options(parser.add_argument, SampleOptions)
    add_scoring_options(parser)


def run(args: argparse.Namespace) -> int:
    from evalkit.comparing.compare import compare

    return print_gated(compare(**systems(args) | keywords_of(compare, args)), args.format)

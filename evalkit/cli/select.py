"""Pick a ranker on validation queries, or compare rankers over folds.

Each MODEL is trained with several settings. The best on the validation queries
is tested once. With --folds, every model is set and tested on every fold, and
the result is a leaderboard with significance tests. Splits are by query:
--dataset is split 3:1:1, or into --folds N.
"""

import argparse
import os

from evalkit.cli._common import add_format, add_options, add_output, add_seed, given, print_result, spelled
from evalkit.cli._learning import add_parts, add_settings, parts, settings, split_values
from evalkit.cli._scoring import add_measures
from evalkit.core.options import declared
from evalkit.stats.options import MethodOptions
from evalkit.stats.paired import TESTS

GROUP = "Build baselines"
EXAMPLES = """
evalkit select ranksvm listnet lambdamart --train train.txt --valid vali.txt --test-set test.txt --out best.json
evalkit select ranknet --dataset rows.letor --set hidden=0,16 -m AP
evalkit select all --folds MQ2008/ --convention letor
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("models", nargs="*", metavar="MODEL", help="the models, as for evalkit train (default: all)")
    add_settings(parser, several=True)
    add = parser.add_argument_group("comparing over folds").add_argument
    add("--folds", metavar="DIR|N", help="a folder of Fold1..Fold5 or S1..S5, or a number of folds of --dataset")
    add_options(add, MethodOptions, "test", type=_paired_test)
    add_options(add, MethodOptions, *(name for name in declared(MethodOptions) if name != "test"))
    add_parts(parser, tested=True)
    add_measures(parser)
    add_seed(parser)
    add_output(parser, "PATH", "the winning model's file; with --folds, a folder for the runs and qrels")
    add_format(parser)


def run(args: argparse.Namespace) -> None:
    from evalkit.learning.selecting.selection import select

    grid = {name: split_values(text) for name, text in settings(args).items()}
    options = given(args, *select.__kwdefaults__ or (), *declared(MethodOptions))
    result = select(args.models, grid=grid, **options | parts(args))
    print_result(result, args.format)


def _paired_test(word: str) -> str:
    if spelled(word) not in TESTS and os.path.isfile(word):
        raise argparse.ArgumentTypeError("names the paired test; give the file of test queries as --test-set")
    return spelled(word)

"""Train a ranker on a LETOR or SVMlight file.

MODEL is a name, or a name with settings such as 'ranksvm(lambda=0.01)'; --list
shows them all. If in doubt, take auto. With --valid, training stops early on
those queries, and the SVMs and regression choose lambda on them.
"""

import argparse

from evalkit.cli._common import Once, add_format, add_output, add_seed, print_result
from evalkit.cli._learning import add_parts, add_settings, parts, settings
from evalkit.core.errors import InputError

GROUP = "Build baselines"
EXAMPLES = """
evalkit train auto --train train.txt --valid vali.txt --out model.json
evalkit train irsvm --train train.txt --lambda 0.01 --set 'grade_weights=2>0:3' --out model.json
evalkit train --list
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "evalkit train MODEL --train FILE [--valid FILE] --out MODEL_FILE [options]"
    parser.add_argument("model", nargs="?", metavar="MODEL", help="such as auto, ranksvm, listnet or lambdamart")
    parser.add_argument("--list", action="store_true", help="list the models and their settings")
    add_settings(parser)
    add_parts(parser)
    parser.add_argument(
        "-m",
        "--measure",
        action=Once,
        help="what to optimise and validate by (default: nDCG@10, or MeanNDCG for letor)",
    )
    add_seed(parser)
    add_output(parser, "MODEL_FILE", "where to write the model, as JSON")
    add_format(parser)


def run(args: argparse.Namespace) -> None:
    from evalkit.learning.registry import Catalogue, make_ranker
    from evalkit.learning.training import train

    if args.list:
        print_result(Catalogue(), args.format)
        return
    if not (args.model and args.train and args.out):
        raise InputError("give a MODEL, --train FILE and --out MODEL_FILE; --list shows the models")
    if args.out == "-":
        raise InputError("--out names a file, since standard output gets the report")
    shared = {"measure": args.measure, "convention": args.convention, "seed": args.seed}
    ranker = make_ranker(args.model, **shared | settings(args))
    print_result(train(ranker, **parts(args), out=args.out, force=args.force), args.format)

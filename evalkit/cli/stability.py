"""Measure how much one training query can move a ranker.

Retrains with one query left out at a time, and reports the largest change in
the hinge loss of any test pair, the query-level risks and, for the two SVMs,
the bound of Lan, Liu, Qin, Ma and Li (2008).
"""

import argparse

from evalkit.cli._common import Once, add_format, add_seed, given, print_result
from evalkit.cli._learning import add_parts, add_settings, parts, settings

GROUP = "Build baselines"
EXAMPLES = """
evalkit stability --train train.txt --test-set test.txt --lambda 0.001 --plot stability.svg
evalkit stability --dataset S1.txt S2.txt S3.txt S4.txt S5.txt --protocol paper
evalkit stability listnet irsvm --train train.txt --valid vali.txt --test-set test.txt
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("models", nargs="*", metavar="MODEL", help="the models, as for evalkit train (default: ranksvm irsvm)")
    method = parser.add_argument_group("method").add_argument
    method("--protocol", choices=("paper",), help="make the grades binary, and split --dataset 200:500:500, not 3:1:1")
    method("--delta", type=float, help="the chance that the bound fails (default: 0.05)")
    method("-m", "--measure", action=Once, help="the measure to choose lambda by (default: nDCG@10)")
    add_settings(parser)
    add_parts(parser, tested=True)
    add("--trials", type=int, metavar="N", help="how many queries to leave out, in turn (default: 30)")
    add_seed(parser)
    add("--plot", metavar="FILE", help="draw the changes in an .svg, .png or .pdf file; needs the plots extra")
    add("--force", action="store_true", help="replace a plot that exists")
    add_format(parser)


def run(args: argparse.Namespace) -> None:
    from evalkit.learning.stability.analysis import stability

    # The underscore keeps a setting from being taken for one of the options.
    options = given(args, *stability.__kwdefaults__ or (), "measure", "convention") | {
        f"{name}_": text for name, text in settings(args).items()
    }
    print_result(stability(args.models or ("ranksvm", "irsvm"), **options | parts(args)), args.format)

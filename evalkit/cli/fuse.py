"""Fuse several runs into one.

Writes the run to standard output, or to --out. With --tune, the weights are chosen
on judged queries, and each of those is fused with weights chosen without it.
"""

import argparse
from typing import get_args

from evalkit.cli._common import Once, add_format, add_output, add_seed, keywords_of, print_notices, print_report
from evalkit.cli._scoring import add_ranking_options
from evalkit.runs.options import FusionMethod, Norm

GROUP = "Run a track"
EXAMPLES = """
evalkit fuse bm25.txt dense.txt --out hybrid.txt
evalkit fuse bm25.txt dense.txt --method wsum --weights 0.3,0.7 --depth 1000
evalkit fuse runs/ --method wsum --tune qrels.txt -m nDCG@10 --out tuned.txt
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("runs", nargs="+", metavar="RUN", help="files, folders or patterns")
    add(
        "--method",
        type=str.lower,
        choices=get_args(FusionMethod),
        default="rrf",
        help="how to combine the runs (default: rrf)",
    )
    add(
        "--norm",
        type=str.lower,
        choices=get_args(Norm),
        help="how to scale scores before adding them (default: min-max)",
    )
    add("--weights", type=_weights, metavar="W,W,...", help="one for each run, in order")
    add("--k", type=float, help="the constant of rrf (default: 60)")
    add("--depth", type=int, metavar="N", help="write the first N documents of each query (default: all)")
    add("--input-depth", type=int, metavar="N", help="read the first N documents of each ranking (default: all)")
    add("--tag", help="the run's name in its last column (default: the method)")
    add_output(parser, "FILE", "write the run here, in the format that the suffix names")
    tuning = parser.add_argument_group("tuning the weights")
    add = tuning.add_argument
    add("--tune", metavar="QRELS", help="choose the weights on these judgments, and report on them")
    add("-m", "--measure", action=Once, help="the measure to tune for (default: the collection's first, or nDCG@10)")
    add("--folds", type=int, metavar="N", help="split the judged queries into this many parts (default: 5)")
    add_seed(tuning)
    add_format(tuning)
    add_ranking_options(parser)


def run(args: argparse.Namespace) -> None:
    from evalkit.core.errors import InputError
    from evalkit.runs.fusion import fuse

    if args.format != "table" and args.tune is None:
        raise InputError("--format is that of the report on tuning; the suffix of --out sets the run's format")
    args.out = args.out or "-"
    fused = fuse(args.runs, args.method, **keywords_of(fuse, args))
    if fused.tuning is not None:
        print_report(fused.tuning, args)
    print_notices(fused.notices)


def _weights(text: str) -> list[float]:
    try:
        return [float(part) for part in text.replace(",", " ").split()]
    except ValueError:
        raise argparse.ArgumentTypeError("weights are numbers with commas between them, as in 0.3,0.7") from None

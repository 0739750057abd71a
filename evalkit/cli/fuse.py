"""Fuse several runs into one.

Writes the run to standard output, or to --out. With --tune, the weights are chosen
on judged queries, and each of those is fused with weights chosen without it.
"""

import argparse
import sys

from evalkit.cli._common import add_format, add_output, add_seed, print_notices
from evalkit.cli._ranking import add_ranking_options, ranking_options

GROUP = "Run a track"
EXAMPLES = """
evalkit fuse bm25.txt dense.txt --out hybrid.txt
evalkit fuse bm25.txt dense.txt --method wsum --weights 0.3,0.7 --depth 1000
evalkit fuse runs/ --method wsum --tune qrels.txt -m nDCG@10 --out tuned.txt
"""
_KEYWORDS = ("norm", "weights", "k", "depth", "input_depth", "tune", "measure", "folds", "seed", "tag", "force")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("runs", nargs="+", metavar="RUN", help="files, folders or patterns")
    methods, norms = ("rrf", "borda", "combsum", "combmnz", "wsum"), ("min-max", "max", "sum", "zmuv", "rank", "none")
    add("--method", type=str.lower, choices=methods, default="rrf", help="(default: rrf)")
    add("--norm", type=str.lower, choices=norms, help="of the scores that a method adds (default: min-max)")
    add("--weights", type=_weights, metavar="W,W,...", help="one for each run, in order")
    add("--k", type=float, help="the constant of rrf (default: 60)")
    add("--depth", type=int, metavar="N", help="write the first N documents of each query (default: all)")
    add("--input-depth", type=int, metavar="N", help="read the first N documents of each ranking (default: all)")
    add("--tag", help="the run's name in its last column (default: the method)")
    add_output(parser, "FILE", "write the run here, in the format that the suffix names")
    add("--tune", metavar="QRELS", help="choose the weights on these judgments, and report on them")
    add("-m", "--measure", help="to tune for (default: the collection's first, or nDCG@10)")
    add("--folds", type=int, metavar="N", help="into which tuning splits the judged queries (default: 5)")
    add_seed(parser)
    add_format(parser)
    add_ranking_options(parser)


def run(args: argparse.Namespace) -> None:
    from evalkit.core.errors import InputError
    from evalkit.runs.fusion import fuse

    if args.format != "table" and args.tune is None:
        raise InputError("--format is that of the report on tuning; the suffix of --out sets the run's format")
    out, keywords = args.out or "-", {name: getattr(args, name) for name in _KEYWORDS}
    fused = fuse(args.runs, args.method, out=out, **keywords, **ranking_options(args))
    if fused.tuning is not None:
        print(fused.tuning.render(args.format), file=sys.stderr if out == "-" else sys.stdout)
    print_notices(fused.notices)


def _weights(text: str) -> list[float]:
    try:
        return [float(part) for part in text.replace(",", " ").split()]
    except ValueError:
        raise argparse.ArgumentTypeError("weights are numbers with commas between them, as in 0.3,0.7") from None

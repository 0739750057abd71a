"""Write ten baseline runs for a collection, or the runs of a board file.

bm25, ql, rm3, tfidf and rocchio-prf use no judgments. rocchio-centroid, knn, svm, ranksvm and irsvm rerank BM25's
first candidates, each query by a model that never saw its judgments. All are scored against the collection's own qrels.

Given a TOML board file, it writes the runs that the board describes instead, on each of its collections.
"""

import argparse

from evalkit.cli._collection import add_collection, indexing_options, open_collection
from evalkit.cli._common import add_format, add_output, add_seed, given, keywords_of, print_result
from evalkit.core.errors import InputError
from evalkit.core.options import refuse_unused

GROUP = "Build baselines"
EXAMPLES = """
evalkit baselines vaswani --out runs/
evalkit leaderboard runs/ vaswani
evalkit baselines my-folder --ranker bm25 --ranker lambdarank -m nDCG@10 --out runs/
evalkit baselines board.toml
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    help = "write only this baseline, or any model of evalkit train; repeat for more"
    add("--ranker", action="append", dest="rankers", metavar="NAME", help=help)
    add("-m", "--measure", action="append", dest="measures", metavar="MEASURE", help="a measure to print for each run")
    add("--depth", type=int, metavar="N", help="the most documents for each query (default: 1000)")
    add_output(parser, "DIR", "where to write NAME.run for each ranker; a board file names its own")
    add_seed(parser)
    add_format(parser)
    add = parser.add_argument_group("learnt rankers").add_argument
    add("--rerank-depth", type=int, metavar="N", help="how many of BM25's first documents they reorder (default: 100)")
    add("--folds", type=int, metavar="N", help="how many parts the queries are cross-validated in (default: 5)")
    add_collection(parser, has_ql=True)


def run(args: argparse.Namespace) -> None:
    from evalkit.comparing.board_plan import is_board_file
    from evalkit.learning.baselines import baselines

    if is_board_file(args.collection):
        _of_board(args)
        return
    if args.out is None:
        raise InputError("name the folder for the runs with --out")
    collection, _ = open_collection(args)
    names = "rankers", "measures", "depth", "rerank_depth", "folds", "seed", "out", "force", "k1", "b", "mu"
    print_result(baselines(collection, **given(args, *names, "links"), **indexing_options(args)), args.format)


def _of_board(args: argparse.Namespace) -> None:
    from evalkit.learning.board_baselines import board_baselines

    keywords = keywords_of(board_baselines, args)
    others = {"ranker" if name == "rankers" else name: value for name, value in vars(args).items()}
    unused = [name for name in others if name not in (*keywords, "collection", "format")]
    refuse_unused(others, unused, "does not go with a board file, which describes its collections and runs itself")
    print_result(board_baselines(args.collection, **keywords), args.format)

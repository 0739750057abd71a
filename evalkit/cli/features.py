"""Write LETOR rows of features for each query's candidate documents.

The features are cosine, BM25 (whole and by field), window, density, coverage, length, each numeric field, and with
links PageRank, hub and authority. --run adds another system's scores. The file's first line names the features.
Grades come from the collection's qrels, and an unjudged candidate has grade 0.
"""

import argparse

from evalkit.cli._collection import add_collection, indexing_options, open_collection
from evalkit.cli._common import add_output, given, named_values, print_notices

GROUP = "Build baselines"
EXAMPLES = """
evalkit features vaswani --out vaswani.letor
evalkit features documents.csv --queries queries.csv --qrels qrels.txt --links links.tsv --out rows.letor
evalkit features vaswani --candidates dense.run --depth 50 --out rows.letor
evalkit features vaswani --run dense=dense.run --out rows.letor
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--candidates", metavar="RUN", help="take the candidates from a run (default: from BM25)")
    help = "make a run's score the feature NAME; repeat for more"
    parser.add_argument("--run", action="append", default=[], dest="runs", metavar="NAME=FILE", help=help)
    parser.add_argument("--depth", type=int, metavar="N", help="how many candidates for each query (default: 100)")
    add_output(parser, "FILE", "the LETOR file to write, or - for standard output", required=True)
    add_collection(parser, reads_runs=True)


def run(args: argparse.Namespace) -> None:
    from evalkit.inputs.letor_files import write_letor
    from evalkit.inputs.output import check_output
    from evalkit.retrieval.features import features

    collection, inputs = open_collection(args)
    runs = named_values(args.runs, "--run", "NAME=FILE")
    inputs += [args.candidates, *runs.values()]
    check_output(args.out, force=args.force, inputs=inputs)
    rows = features(collection, runs=runs, **given(args, "candidates", "depth", "k1", "b"), **indexing_options(args))
    write_letor(rows, args.out, force=args.force, inputs=inputs)
    print_notices(rows.notices)

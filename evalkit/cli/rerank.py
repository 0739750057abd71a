"""Rank the rows of a LETOR or SVMlight file with a trained model.

The same file serves as the qrels of the run. Tied rows are written in the
file's order, which is the order that --convention letor scores them in. With
--first-stage, the rest of that run follows each query's rows; score the result
against the collection's qrels.
"""

import argparse

from evalkit.cli._common import add_output, keywords_of, print_notices
from evalkit.cli._scoring import add_reading_options

GROUP = "Build baselines"
EXAMPLES = """
evalkit rerank model.json test.txt --out test.run
evalkit score test.run test.txt --convention letor
evalkit rerank model.json rows.letor --first-stage bm25.run --out reranked.run
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL_FILE", help="what evalkit train or select wrote")
    parser.add_argument("file", metavar="FILE", help="the rows to rank; their grades are not used")
    parser.add_argument("--first-stage", metavar="RUN", help="keep this run's other documents below the rows")
    parser.add_argument(
        "--group-sizes",
        metavar="FILE",
        help="the number of rows of each query, if FILE has no qid: (default: FILE.query)",
    )
    add_output(parser, "RUN", "the run to write, or - for standard output", required=True)
    add_reading_options(parser, qrels=False)


def run(args: argparse.Namespace) -> None:
    from evalkit.inputs.letor_files import read_letor
    from evalkit.learning.training import rerank

    rows = read_letor(args.file, group_sizes=args.group_sizes) if args.group_sizes else args.file
    print_notices(rerank(args.model, rows, **keywords_of(rerank, args)).notices)

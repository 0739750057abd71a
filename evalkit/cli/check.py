"""List every problem of a run, with line numbers.

With QRELS, it also finds ids that do not match, and says how much of the run is
unjudged and how far ties can move the score. The exit status is 1 if there is
an error.
"""

import argparse

from evalkit.cli._common import add_format, keywords_of, print_result
from evalkit.cli._scoring import add_scoring_options

GROUP = "Score runs"
EXAMPLES = """
evalkit check run.txt qrels.txt
evalkit check run.txt qrels.txt -m nDCG@10 --cross-check
evalkit check run.txt --topics topics.tsv --max-depth 1000 --docids docids.txt.gz
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run", metavar="RUN", help="a run file, or - for standard input")
    add("qrels", metavar="QRELS", nargs="?", help="a file of judgments, an ir_datasets id, or -")
    add("--cross-check", action="store_true", help="score again with pytrec_eval and report any difference")
    add("--strict", action="store_true", help="fail on warnings too")
    add("--limit", type=int, default=100, metavar="N", help="list at most N problems of each kind (default: 100)")
    add_format(parser)
    add = parser.add_argument_group("rules of a submission").add_argument
    add("--topics", metavar="FILE", help="the queries to answer, as a file of ids or queries, or an ir_datasets id")
    add("--max-depth", type=int, metavar="N", help="the most documents that one query may have")
    add(
        "--docids", metavar="FILE", help="the documents that exist, as a file of ids or documents, or an ir_datasets id"
    )
    add_scoring_options(parser)


def run(args: argparse.Namespace) -> int:
    from evalkit.checking.check import check

    result = check(args.run, args.qrels, args.measures, **keywords_of(check, args))
    print_result(result, args.format)
    return 0 if result.ok else 1

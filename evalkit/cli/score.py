"""Score a run against qrels.

With no -m, prints the collection's official measures, or else nDCG@10, AP, RR,
P@10, R@100, R@1000 and Judged@10. The exit status is 1 if --require fails.
"""

import argparse
from typing import TYPE_CHECKING

from evalkit.cli._common import add_format, add_options
from evalkit.cli._remote import add_server_options, connect, is_remote
from evalkit.cli._scoring import add_require, add_scoring_options, add_strata_options, print_gated
from evalkit.core.options import among, refuse_unused
from evalkit.scoring.settings import IntervalOptions, SampleOptions, ScoreOptions

if TYPE_CHECKING:
    from evalkit.scoring.scores import Summary

GROUP = "Score runs"
EXAMPLES = """
evalkit score run.txt qrels.txt
evalkit score run.txt.gz msmarco-passage/trec-dl-2019 --format json
evalkit score run.txt qrels.txt -m nDCG@10 -m 'AP(rel=2)' --per-query
evalkit score run.txt qrels.txt --ci --groups kinds.csv
evalkit score run.txt qrels.txt --require 'nDCG@10>=0.7'
evalkit score run.txt dev --server 127.0.0.1:50051
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="a run file, or - for standard input")
    parser.add_argument("qrels", metavar="QRELS", help="a file of judgments, an ir_datasets id, or -")
    add_scoring_options(parser)
    parser.add_argument("--per-query", action="store_true", help="print each query's values too")
    add_options(parser.add_argument, IntervalOptions)
    add_require(parser)
    add_format(parser)
    add_strata_options(parser)
    add_options(parser.add_argument_group("sampled judgments").add_argument, SampleOptions)
    add_server_options(parser, "score on this server; QRELS may then be the name of qrels stored there")
    add = parser.add_argument_group("Spark").add_argument
    add("--spark", metavar="MASTER", help="score Parquet or TREC files on this Spark master, such as 'local[*]'")


def run(args: argparse.Namespace) -> int:
    if args.require is None:
        return print_gated(_scores(args), args.format)
    from evalkit.scoring.requirements import gated, read_requirements, with_required

    requirements = read_requirements(args.require)
    args.measures = with_required(args.measures, requirements)
    return print_gated(gated(_scores(args), requirements), args.format)


def _scores(args: argparse.Namespace) -> "Summary":
    options, remote = among(ScoreOptions, vars(args)), is_remote(args)
    if args.spark or remote:
        refuse_unused(vars(args), ["model_qrels"], "is for a sample, which is scored on this machine")
    if args.spark:
        from evalkit.cli._spark import score_on_spark

        return score_on_spark(args)
    if remote:
        with connect(args) as client:
            scores = client.score(args.run, args.qrels, args.measures, **options)
    else:
        from evalkit.scoring.score import score

        scores = score(args.run, args.qrels, args.measures, model_qrels=args.model_qrels, **options)
    scores.shows_queries = args.per_query
    return scores

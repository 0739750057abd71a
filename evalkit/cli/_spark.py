"""`evalkit score --spark`."""

import argparse

from evalkit.cli._scoring import scoring_options
from evalkit.core.errors import InputError
from evalkit.scoring.scores import Summary
from evalkit.spark import score
from evalkit.spark.session import session


def score_on_spark(args: argparse.Namespace) -> Summary:
    if args.server or args.human_qrels or "-" in (args.run, args.qrels):
        raise InputError("--spark does not go with --server, --human-qrels or standard input")
    with session(args.spark):
        summary = score(args.run, args.qrels, args.measures, **scoring_options(args))
        wants_detail = args.ci or args.groups or args.weights
        if not (args.per_query or wants_detail):
            return summary
        scores = summary.collect()
    if wants_detail:
        from evalkit.scoring.detailed import detail

        scores = detail(
            scores, ci=args.ci, confidence_level=args.confidence_level, groups=args.groups, weights=args.weights
        )
    scores.shows_queries = args.per_query
    return scores

"""`evalkit score --spark`."""

import argparse

from evalkit.cli._scoring import scoring_options
from evalkit.core.errors import InputError
from evalkit.core.options import among
from evalkit.scoring.scores import Summary
from evalkit.scoring.settings import ScoreOptions, score_options
from evalkit.spark import score
from evalkit.spark.session import session


def score_on_spark(args: argparse.Namespace) -> Summary:
    scoring = scoring_options(args)
    if args.server or args.human_qrels or "-" in (args.run, args.qrels):
        raise InputError("--spark does not go with --server, --human-qrels or standard input")
    details = {
        name: value for name, value in score_options(among(ScoreOptions, vars(args))).items() if name not in scoring
    }
    with session(args.spark):
        summary = score(args.run, args.qrels, args.measures, **scoring)
        if not (args.per_query or details):
            return summary
        scores = summary.collect()
    if details:
        from evalkit.scoring.detailed_scores import detail

        scores = detail(scores, **details)
    scores.shows_queries = args.per_query
    return scores

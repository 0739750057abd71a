"""Have a model or a person judge a pool.

With --url and --model, a language model behind an OpenAI-compatible API grades
each pair from 0 to 3, and with --call a function does. Their labels are marked
as model-labelled, and answers are cached, so a second run asks only new pairs.
With neither, a judging page opens in the browser. Its labels go to --out, or to
POOL.judged.csv, as they are given, and the same command resumes.
"""

import argparse

from evalkit.cli import _assess, _model
from evalkit.cli._common import add_format, add_options, add_output
from evalkit.core.options import refuse_unused
from evalkit.judging.judge_options import ScaleOptions, TextOptions

GROUP = "Run a track"
EXAMPLES = """
evalkit judge pool.csv --collection beir/scifact --out people.qrels
evalkit judge pool.csv --collection beir/scifact --url http://localhost:11434/v1 --model llama3.2 --out model.qrels
evalkit judge sheet.csv --url https://example.com/v1 --model large --api-key-env MY_KEY --dry-run
evalkit judge sheet.csv --call rerank:score --thresholds -5,0,5 --batch-size 32 --out model.qrels
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("pool", metavar="POOL", help="what evalkit pool wrote, or any table of queries and documents")
    add("--collection", metavar="COLLECTION", help="where the texts are, unless the pool is a sheet that holds them")
    add_options(add, ScaleOptions)
    add_output(parser, "FILE", "write the labels here")
    add_format(parser)
    _assess.configure(parser)
    _model.configure(parser)
    add = parser.add_argument_group("texts").add_argument
    add_options(add, TextOptions, "queries", "query_field", "encoding")
    add_options(add, TextOptions, "fields", action="append", type=str)


def run(args: argparse.Namespace) -> int:
    if args.url is None and args.model is None and args.call is None:
        refuse_unused(vars(args), _model.OPTIONS, "is for a model; name one with --url and --model")
        return _assess.run(args)
    refuse_unused(vars(args), _assess.OPTIONS, "is for the judging page, not for a model")
    return _model.run(args)

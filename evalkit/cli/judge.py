"""Have a model or a person judge a pool."""

import argparse

from evalkit.cli._common import add_options, add_output
from evalkit.core.errors import InputError
from evalkit.core.options import among
from evalkit.judging.judge_options import TextOptions

GROUP = "Run a track"
EXAMPLES = """
evalkit judge pool.csv --collection beir/scifact --url http://localhost:11434/v1 --model llama3.2 --out model.qrels
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("pool", metavar="POOL", help="what evalkit pool wrote, or any table of queries and documents")
    add("--collection", metavar="COLLECTION", help="where the texts are, unless the pool is a sheet that holds them")
    add_output(parser, "QRELS", "write the labels here")
    add = parser.add_argument_group("a model judges").add_argument
    add("--url", metavar="URL", help="of an OpenAI-compatible API, such as http://localhost:11434/v1")
    add("--model", metavar="NAME", help="as that API calls it")
    add = parser.add_argument_group("texts").add_argument
    add_options(add, TextOptions, "queries", "query_field", "encoding")
    add_options(add, TextOptions, "fields", action="append", type=str)


def run(args: argparse.Namespace) -> int:
    return _by_people(args) if args.url is None and args.model is None else _by_model(args)


def _by_people(args: argparse.Namespace) -> int:
    from evalkit.judging.pairs import read_pairs

    pairs = read_pairs(args.pool, args.collection, **among(TextOptions, vars(args)))
    raise InputError(f"{pairs.name}: name a model with --url and --model")


def _by_model(args: argparse.Namespace) -> int:
    raise InputError("a model cannot judge yet")

"""The options of the commands that read a collection."""

import argparse
from typing import Any

from evalkit.cli._common import add_options
from evalkit.cli._scoring import add_reading_options
from evalkit.core.options import among, declared
from evalkit.retrieval.options import BM25Settings, CollectionOptions, Indexing, LikelihoodSettings, Parts


def add_source(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "collection", metavar="COLLECTION", help="an ir_datasets id, a folder, a file of documents, or an index"
    )


def add_indexing(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("indexing").add_argument
    add("--field", action="append", dest="fields", metavar="NAME", help=declared(Indexing)["fields"].help)
    add_options(add, Indexing, "language", "stopwords", "min_length")


def add_collection(parser: argparse.ArgumentParser, *, reads_runs: bool = False, has_ql: bool = False) -> None:
    add_source(parser)
    add_options(parser.add_argument_group("parts of the collection").add_argument, Parts)
    add = parser.add_argument_group("BM25 and query likelihood" if has_ql else "BM25").add_argument
    add_options(add, BM25Settings)
    if has_ql:
        add_options(add, LikelihoodSettings)
    add_indexing(parser)
    add_reading_options(parser, runs=reads_runs)


def indexing_options(args: argparse.Namespace) -> dict[str, Any]:
    return among(Indexing, vars(args))


def open_collection(args: argparse.Namespace) -> tuple[Any, list[Any]]:
    """The collection, and the files that no output may replace."""
    from evalkit.retrieval.collections.collection import load_collection

    collection = load_collection(args.collection, **among(CollectionOptions, vars(args)))
    return collection, [*collection.inputs, args.stopwords]

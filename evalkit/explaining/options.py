"""The options of `explain`, and those with which a leaderboard's page holds rankings."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any, TypedDict

from evalkit.core.options import Option
from evalkit.scoring.settings import EvaluatorOptions


class SnippetOptions(TypedDict, total=False):
    collection: Annotated[
        Any, Option("where the documents' texts are: a file, a folder or an ir_datasets id", "COLLECTION")
    ]
    fields: Annotated[str | Sequence[str] | None, Option("a text to show (default: title and body)", "NAME")]
    language: Annotated[
        str | None, Option("in which to match the query's words (default: the collection's, else english)", "NAME")
    ]


class ViewOptions(TypedDict, total=False):
    query: Annotated[str | int | Iterable[str | int] | None, Option("show this query; repeat for more", "ID")]
    top: Annotated[int | None, Option("with no query named, show this many of the largest losses", "N", 3)]
    show: Annotated[int | None, Option("how many documents of each ranking to show", "N", 10, least=1)]
    topics: Annotated[Any, Option("the queries' texts (default: the collection's)", "FILE")]
    rerank_depth: Annotated[
        int | None, Option("for one run, how many documents a perfect reranker would get (default: all)", "N", least=1)
    ]


class ExplainOptions(ViewOptions, SnippetOptions, EvaluatorOptions, total=False):
    pass


class PageRankingOptions(SnippetOptions, total=False):
    rankings: Annotated[
        int | None,
        Option("put each run's first N documents on the page, which then reveals their grades", "N", least=1),
    ]

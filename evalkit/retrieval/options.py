"""The options that `index`, `search`, `tune`, `features` and `baselines` share."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal, TypedDict

from evalkit.core.options import Option
from evalkit.inputs.options import ReadingOptions, TextReading


class Indexing(TypedDict, total=False):
    fields: Annotated[
        str | Sequence[str] | None,
        Option("a column of text to index; repeat for more (default: title and body)", "NAME"),
    ]
    language: Annotated[
        str | None,
        Option("the stemmer's language, such as german, zh or none (default: the collection's, else english)", "NAME"),
    ]
    stopwords: Annotated[
        str | os.PathLike[str] | Iterable[str] | None,
        Option("a file of words to leave out, or none (default: 33 for English, else none)", "FILE"),
    ]
    min_length: Annotated[int | None, Option("leave out words with fewer characters than this", "N", 2, least=1)]


class Extras(TypedDict, total=False):
    links: Annotated[
        str | Any | None, Option("links between documents, for the features pagerank, hub and authority", "FILE")
    ]
    split: Annotated[str | None, Option("which split of a BEIR folder to use", "NAME", "test")]
    query_field: Annotated[
        str | None, Option("the column or topic field to search with, or several, as in title+description", "NAME")
    ]


class QueriesAndQrels(TypedDict, total=False):
    queries: Annotated[
        str | Any | None, Option("queries or TREC topics, or a collection whose queries and qrels to use", "SOURCE")
    ]
    qrels: Annotated[str | Any | None, Option("judgments, in place of the collection's own", "QRELS")]


class Parts(QueriesAndQrels, Extras, total=False):
    """Each replaces that part of a collection."""


class BM25Settings(TypedDict, total=False):
    k1: Annotated[float | None, Option("how slowly a repeated term saturates", default=1.2)]
    b: Annotated[float | None, Option("how much a document's length counts against it", default=0.75)]


class LikelihoodSettings(TypedDict, total=False):
    mu: Annotated[float | None, Option("how many words of the whole collection smooth each document", default=1000)]


class FeedbackSettings(TypedDict, total=False):
    feedback_docs: Annotated[
        int | None,
        Option("take feedback from each query's first N documents (default: 10, or all judged)", "N", least=1),
    ]
    feedback_terms: Annotated[int | None, Option("how many terms to add (default: 20, or 10 for rm3)", "N")]
    base: Annotated[
        Literal["bm25", "tfidf", "ql"] | None,
        Option("the model of both searches; tfidf is for rocchio-prf, and ql for rm3", default="bm25"),
    ]
    alpha: Annotated[float | None, Option("Rocchio's weight of the query", default=1.0)]
    beta: Annotated[float | None, Option("Rocchio's weight of the relevant documents", default=0.75)]
    gamma: Annotated[float | None, Option("Rocchio's weight against the others", default=0.15)]
    original_weight: Annotated[float | None, Option("RM3's weight of the query", "SHARE", 0.5)]
    max_df: Annotated[
        float | None, Option("RM3 adds no term that is in more than this share of the documents", "SHARE", 0.1)
    ]


class SumSettings(TypedDict, total=False):
    weights: Annotated[
        str | Mapping[str, float] | None,
        Option("a weight for each feature that counts, as in cosine=1,density=0.2", "NAME=W,..."),
    ]
    threshold: Annotated[float | None, Option("keep only the documents that score more than this", "T")]


class RankerSettings(BM25Settings, LikelihoodSettings, FeedbackSettings, SumSettings, total=False):
    """Each ranker refuses those that it does not read."""


class IndexOptions(Indexing, TextReading, total=False):
    """Of `evalkit.build_index`."""


class CollectionOptions(Parts, ReadingOptions, total=False):
    """Of `evalkit.load_collection`."""


class TaskOptions(CollectionOptions, Indexing, total=False):
    """From a collection to an index and its queries."""


class SearchOptions(TaskOptions, RankerSettings, total=False):
    """Of `evalkit.search`."""

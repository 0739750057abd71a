"""Rank a collection's documents for its queries."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from evalkit.core import segments
from evalkit.core.errors import InputError, require_count
from evalkit.core.notices import warns
from evalkit.core.options import among, checked, hint
from evalkit.core.qrels import Qrels
from evalkit.core.run import Run
from evalkit.inputs.load import load_qrels
from evalkit.retrieval.features import feature_rows
from evalkit.retrieval.feedback import Seen, all_judged, grades_of, residual_qrels
from evalkit.retrieval.indexing import Task, open_task, split_options
from evalkit.retrieval.models import BM25, TermModel
from evalkit.retrieval.options import RankerSettings, SearchOptions, TaskOptions
from evalkit.retrieval.postings import Vectors
from evalkit.retrieval.rankers import checked_settings, expansion_of, model_of, ranker_name, refuse_unused_links
from evalkit.retrieval.top import best_documents
from evalkit.retrieval.weighted import above, weight_vector
from evalkit.scoring.order import ranked

DEPTH = 1000
FEEDBACK_DOCS = 10


class SearchRun(Run):
    """A run. After feedback from judgments, `residual_qrels` are what to score it against."""

    residual_qrels: Qrels | None = None


@warns
def search(
    collection: Any, ranker: str = "bm25", *, depth: int = DEPTH, feedback: Any = None, **options: Unpack[SearchOptions]
) -> SearchRun:
    """Rank the documents of a collection for each of its queries. The run is in rank order, and has `.notices`.

    Args:
        collection: Anything that `evalkit.load_collection` takes, an index included.
        ranker: `bm25`, `ql`, `rm3`, `tfidf`, `rocchio-prf` or `weighted-sum`.
        depth: The most documents to a query. One that shares no term with the query is never retrieved.
        feedback: Qrels of documents that the user has seen. These are left out of the run and of its
            `residual_qrels`, and `rm3` and `rocchio-prf` learn from them rather than from their first documents.
        **options: Those of `evalkit.load_collection` and `evalkit.build_index`, and the ranker's settings: `k1` and
            `b`; `mu`; `base`, `feedback_docs` and `feedback_terms`, with RM3's `original_weight` and `max_df` or
            Rocchio's `alpha`, `beta` and `gamma`; `weights` and `threshold`.
    """
    ranker = ranker_name(ranker)
    given = among(RankerSettings, checked(SearchOptions, options))
    settings = checked_settings(ranker, given, ["feedback_docs"] * (feedback is not None))
    refuse_unused_links(ranker, options)
    require_count("the depth", depth)
    found, index_options = split_options(collection, among(TaskOptions, options))
    judgments = None if feedback is None else load_qrels(feedback, **found.reading.options("qrels")).of_documents()
    return rank(open_task(found, index_options), ranker, depth, settings, judgments)


def rank(task: Task, ranker: str, depth: int, settings: Mapping[str, Any], judgments: Qrels | None = None) -> SearchRun:
    task = replace(task, notices=list(task.notices))
    model = model_of(task.index, ranker, settings)
    queries, seen, residual = model.query_weights(task.counts), None, None
    if judgments is not None:
        seen, residual = _given_feedback(task, model, judgments, settings.get("feedback_docs"))
    if expansion := expansion_of(ranker, settings):
        examples = seen or _first_documents(task, model, settings.get("feedback_docs", FEEDBACK_DOCS), None)
        queries = expansion.expand(task.index, queries, examples)
    run = top_run(task, model, queries, depth, seen)
    if ranker == "weighted-sum" and isinstance(model, BM25):
        rows = feature_rows(task, task.finished(run), model)
        scores = np.einsum("ij,j->i", rows.features, weight_vector(settings["weights"], rows.names))
        run, task = ranked(above(rows.to_run(scores), settings.get("threshold"))), replace(task, notices=rows.notices)
    run = task.finished(run)
    result = SearchRun(run.queries, run.offsets, run.docs, run.scores, name=ranker)
    return result.replace(notices=run.notices, residual_qrels=residual)


def top_run(task: Task, model: TermModel, queries: Vectors, depth: int, seen: Seen | None = None) -> Run:
    depth = min(depth, len(task.index))
    depths = np.full(len(task.queries), depth) + (0 if seen is None else segments.sizes_of(seen.offsets))
    hits = best_documents(model, queries, depths)
    if seen is not None:
        hits = hits.keep(~seen.holds(segments.segment_of(hits.offsets), hits.docs))
    return task.ranking(hits, depth)


def _first_documents(task: Task, model: TermModel, count: int, judgments: Qrels | None) -> Seen:
    """The top of the plain ranking: relevant as judged, or all of it where there are no judgments."""
    first = top_run(task, model, model.query_weights(task.counts), count)
    docs = task.index.find(first.docs)
    if judgments is None:
        return Seen(first.offsets, docs, np.ones(len(first), bool), model.evidence(first.scores, first.offsets))
    return Seen(first.offsets, docs, grades_of(first, judgments) > 0)


def _given_feedback(task: Task, model: TermModel, judgments: Qrels, count: int | None) -> tuple[Seen, Qrels | None]:
    """The documents that count as seen, and the qrels without them.

    By default, every document that the feedback judges has been seen. With `feedback_docs`, each query's first
    documents have been seen instead, and an unjudged one counts as not relevant. If the default would leave nothing
    relevant to find, the first {FEEDBACK_DOCS} are taken, with a notice. A query with nothing relevant left is dropped
    from the residual qrels.
    """
    seen = all_judged(task, judgments)
    if count is None and task.qrels is not None and not _covers_a_query(task, residual_qrels(task, task.qrels, seen)):
        count = FEEDBACK_DOCS
        cause = f"{judgments.name} would leave nothing relevant to find"
        task.notices.append(
            f"{cause}, so feedback is from each query's first {count} documents ({hint('feedback_docs')})"
        )
    if count is not None:
        seen = _first_documents(task, model, count, judgments)
    elif task.qrels is None:
        task.notices.append(
            f"there are no residual qrels, since the collection has none; give them with {hint('qrels')}"
        )
        return seen, None
    residual = residual_qrels(task, judgments if task.qrels is None else task.qrels, seen)
    if not len(residual):
        raise InputError(f"no relevant document is left to find after the first {count}; lower {hint('feedback_docs')}")
    return seen, residual


def _covers_a_query(task: Task, residual: Qrels) -> bool:
    """Whether a search could still find something relevant."""
    is_asked = np.isin(residual.queries.tolist(), task.queries.tolist()).repeat(residual.sizes)
    return bool((is_asked & (residual.grades > 0) & (task.index.find(residual.docs) >= 0)).any())

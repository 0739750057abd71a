"""Features of (query, document) pairs, for learning to rank."""

from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Bools, Floats, Ints
from evalkit.core.errors import InputError, counted, require_count, samples
from evalkit.core.feature_rows import FeatureRows
from evalkit.core.id_index import IdIndex
from evalkit.core.notices import warns
from evalkit.core.options import hint
from evalkit.core.parallel import map_ahead
from evalkit.core.progress import progress
from evalkit.core.run import Run
from evalkit.inputs.load import load_run
from evalkit.retrieval.feedback import grades_of
from evalkit.retrieval.indexing import Task, open_task, split_options
from evalkit.retrieval.links import link_scores
from evalkit.retrieval.matches import Matches, find_matches, smallest_windows
from evalkit.retrieval.models import BM25, K1, B, Cosine, TermModel
from evalkit.retrieval.options import TaskOptions
from evalkit.retrieval.run_features import load_named_runs, run_columns
from evalkit.retrieval.top import best_documents
from evalkit.scoring.order import ranked

CANDIDATES = 100
_WORDS_AT_ONCE = 1 << 19


@warns
def features(
    collection: Any,
    *,
    candidates: Any = None,
    runs: Mapping[str, Any] | None = None,
    depth: int = CANDIDATES,
    k1: float = K1,
    b: float = B,
    **options: Unpack[TaskOptions],
) -> FeatureRows:
    """A row of features for each query's candidates, graded by the collection's qrels. An unjudged one has grade 0.

    Args:
        collection: Anything that `evalkit.load_collection` takes.
        candidates: A run that names the candidates; by default BM25 finds them.
        runs: `{name: run}`. Each gives the features `name`, its score, and `name_retrieved`. A candidate that it lacks
            gets the query's lowest score. A run that has only ranks gives `name_rank` in place of `name`.
        depth: The number of candidates for each query.
        k1: Of BM25.
        b: Of BM25.
        **options: Those of `evalkit.load_collection` and `evalkit.build_index`.
    """
    require_count("the depth", depth)
    found, index_options = split_options(collection, options)
    given = None if candidates is None else ranked(load_run(candidates, **found.reading.options("run")), depth=depth)
    others = load_named_runs({} if runs is None else runs, found.reading.options("run"))
    task = open_task(found, index_options)
    task.require_relevant_documents()
    bm25 = BM25(task.index.postings, k1, b)
    if given is None:
        depths = np.full(len(task.queries), depth := min(depth, len(task.index)))
        given = task.ranking(best_documents(bm25, task.counts, depths), depth)
    rows = feature_rows(task, task.finished(given), bm25, others)
    if task.qrels is None:
        rows.notices.append(f"{task.collection.name} has no qrels, so every grade is 0; give them with {hint('qrels')}")
    elif unjudged := len(rows.queries) - len(IdIndex(task.qrels.queries).match(rows.queries)[0]):
        rows.notices.append(f"{counted(unjudged, 'query has', 'queries have')} no judgments, and so only grade 0")
    return rows


def feature_rows(task: Task, candidates: Run, bm25: BM25, runs: Mapping[str, Run] | None = None) -> FeatureRows:
    """The candidates' rows, in their order. Only the grades depend on the qrels."""
    queries, docs = IdIndex(task.queries).find(candidates.queries), task.index.find(candidates.docs)
    for what, ids in ("queries", candidates.queries.take(queries < 0)), ("documents", candidates.docs.take(docs < 0)):
        if len(ids):
            raise InputError(f"{candidates.name} has {what} that {task.collection.name} lacks: {samples(ids)}")
    candidates.refuse_repeats()
    notices, query_of_row = list(candidates.notices), segments.segment_of(candidates.offsets)
    columns = _TextFeatures(task.select(queries), bm25).columns(query_of_row, docs)
    links = task.collection.read_links()
    of_links = {} if links is None else link_scores(task.index, links, notices)
    for name, values in task.index.numbers.items():
        if missing := int(np.isnan(values).sum()):
            notices.append(f"{counted(missing, 'document has', 'documents have')} no {name}; the median stands in")
            values = np.nan_to_num(values, nan=float(np.nanmedian(values)))
        columns[f"field_{name}" if name in columns | of_links or name.isdecimal() else name] = values[docs]
    columns |= {name: values[docs] for name, values in of_links.items()}
    for name, run in (runs or {}).items():
        of_run = run_columns(name, run, candidates, notices)
        if taken := columns.keys() & of_run.keys():
            raise InputError(f"there is a feature {min(taken)} already; give {run.name} another name than {name}")
        columns |= of_run
    rows = FeatureRows.from_arrays(
        np.column_stack(list(columns.values())),
        None if task.qrels is None else grades_of(candidates, task.qrels.of_documents()),
        candidates.queries.take(query_of_row),
        docs=candidates.docs,
        names=list(columns),
        name=task.collection.name,
    )
    return rows.replace(notices=notices)


class _TextFeatures:
    """The features that come from the words of the query and the document.

    Features:
        cosine, bm25: The scores of `tfidf` and `bm25`.
        bm25_FIELD: BM25 on one field, with that field's own lengths and frequencies. It needs several fields.
        window: The fewest consecutive words, stop words included, that hold all the query's terms. If a term is
            missing, it is one more than the longest document's words.
        density: The number of query terms that the document has, divided by the smallest window that holds those. It is
            0 if the document has only one of several terms.
        coverage: The share of the query's distinct terms that the document has.
        length: The document's number of indexed words.
    """

    def __init__(self, task: Task, bm25: BM25) -> None:
        self._task, index = task, task.index
        self._models: dict[str, tuple[TermModel, int | None]] = {"cosine": (Cosine(index.postings), None)}
        self._models["bm25"] = bm25, None
        for number, name in enumerate(index.fields if len(index.fields) > 1 else ()):
            self._models[f"bm25_{name}"] = BM25(index.field_postings(number), bm25.k1, bm25.b), number
        self._query_weights = {name: model.query_weights(task.counts) for name, (model, _) in self._models.items()}
        self._sizes = segments.sizes_of(index.words.offsets[:: len(index.fields)])
        self._no_window = self._sizes.max() + 1

    def columns(self, queries: Ints, docs: Ints) -> dict[str, Floats]:
        spans = [slice(*span) for span in segments.batches(segments.offsets_of(self._sizes[docs] + 1), _WORDS_AT_ONCE)]
        # The first block goes alone, so that what the models compute on first use is computed once.
        first = self._block(queries[spans[0]], docs[spans[0]])
        later = map_ahead(lambda span: self._block(queries[span], docs[span]), spans[1:])
        blocks = [first, *progress(later, "features", len(spans) - 1)]
        return {name: np.concatenate([block[name] for block in blocks], dtype=np.float64) for name in first}

    def _block(self, queries: Ints, docs: Ints) -> dict[str, Any]:
        task = self._task
        matches = find_matches(task.index, task.counts, queries, docs)
        held = _counted(matches, slice(None))
        columns: dict[str, Any] = {}
        for name, (model, field) in self._models.items():
            rows, entries, counts = held if field is None else _counted(matches, matches.fields == field)
            weights = model.document_weights(docs[rows], counts, model.idf(task.counts.terms[entries]))
            columns[name] = np.bincount(rows, weights * self._query_weights[name].values[entries], len(docs))
        matched, asked = np.bincount(held[0], minlength=len(docs)), np.maximum(task.term_counts[queries], 1)
        windows = smallest_windows(matches, len(docs))
        return columns | {
            "window": np.where(matched == asked, windows, self._no_window),
            "density": np.where(matched >= np.minimum(asked, 2), matched / np.maximum(windows, 1), 0),
            "coverage": matched / asked,
            "length": task.index.postings.lengths[docs],
        }


def _counted(matches: Matches, wanted: Bools | slice) -> tuple[Ints, Ints, Ints]:
    """Each distinct (row, query term) among the wanted matches, and how often it occurs."""
    keys, counts = np.unique(matches.rows[wanted] << 32 | matches.entries[wanted], return_counts=True)
    return keys >> 32, keys & 0xFFFFFFFF, counts

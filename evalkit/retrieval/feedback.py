"""Rocchio's relevance feedback: move each query toward its relevant documents and away from the others."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Array, Bools, Floats, Ints
from evalkit.core.errors import InputError
from evalkit.core.id_index import IdIndex
from evalkit.core.options import defaults
from evalkit.core.parallel import map_ahead
from evalkit.core.qrels import Qrels
from evalkit.core.run import Run
from evalkit.retrieval.index import Index
from evalkit.retrieval.indexing import Task
from evalkit.retrieval.models import Cosine
from evalkit.retrieval.options import FeedbackSettings
from evalkit.retrieval.postings import Vectors

_DOCUMENTS_AT_ONCE = 1 << 12

_DEFAULTS = defaults(FeedbackSettings)


class Seen(NamedTuple):
    """The documents that give feedback: query i has `docs[offsets[i]:offsets[i + 1]]`."""

    offsets: Ints
    docs: Ints
    relevant: Bools

    def holds(self, queries: Ints, docs: Ints) -> Bools:
        return np.isin(queries << 32 | docs, segments.segment_of(self.offsets) << 32 | self.docs)


@dataclass(frozen=True)
class Rocchio:
    """alpha x query + beta x the relevant documents' mean - gamma x the others' mean, all as unit vectors."""

    alpha: float = _DEFAULTS["alpha"]
    beta: float = _DEFAULTS["beta"]
    gamma: float = _DEFAULTS["gamma"]
    terms: int = _DEFAULTS["feedback_terms"]

    def __post_init__(self) -> None:
        if not all(0 <= weight < math.inf for weight in (self.alpha, self.beta, self.gamma, self.terms)):
            raise InputError("alpha, beta, gamma and the number of feedback terms must be 0 or more")

    def expand(self, index: Index, queries: Vectors, seen: Seen) -> Vectors:
        """Each query keeps its own terms and gains the `terms` heaviest others. A weight below 0 is dropped."""
        count, unit = len(seen.offsets) - 1, queries.unit()
        spans = segments.batches(seen.offsets, _DOCUMENTS_AT_ONCE)
        parts = map_ahead(lambda span: self._expand_span(index, unit, seen, *span), spans)
        rows, terms, values = map(np.concatenate, zip(*parts, strict=True))
        return Vectors(rows.searchsorted(np.arange(count + 1)), terms, values)

    def _expand_span(self, index: Index, queries: Vectors, seen: Seen, first: int, stop: int) -> tuple[Array, ...]:
        own, offsets = queries.select(np.arange(first, stop)), seen.offsets[first : stop + 1]
        query_of, relevant = segments.segment_of(offsets - offsets[0]), seen.relevant[offsets[0] : offsets[-1]]
        alike = np.bincount(sides := 2 * query_of + relevant)[sides]
        shares = np.where(relevant, self.beta, -self.gamma) / alike
        counts = Vectors.counted(index.tokens_of(seen.docs[offsets[0] : offsets[-1]]))
        documents = Cosine(index.postings).query_weights(counts)
        moved = Vectors.summed(
            stop - first,
            np.concatenate([own.rows, query_of[documents.rows]]),
            np.concatenate([own.terms, documents.terms]),
            np.concatenate([self.alpha * own.values, shares[documents.rows] * documents.values]),
        )
        is_own = np.isin(moved.rows << 32 | moved.terms, own.rows << 32 | own.terms, assume_unique=True)
        order = segments.order_descending(np.where(is_own, -np.inf, moved.values), moved.offsets)
        order = np.arange(len(is_own)) if order is None else order
        is_heavy = segments.positions(moved.offsets)[segments.inverse(order)] < self.terms
        kept = moved.keep((is_own | is_heavy) & (moved.values > 0))
        return kept.rows + first, kept.terms, kept.values


def grades_of(run: Run, qrels: Qrels) -> Floats:
    """The grade of each row of a run; 0 where it is unjudged or negative."""
    queries = IdIndex(qrels.queries).find(run.queries)
    rows, judgments = IdIndex(qrels.docs, qrels.offsets).match(run.docs, queries, run.sizes)
    grades = np.zeros(len(run))
    grades[rows] = np.maximum(qrels.grades[judgments], 0)
    return grades


def all_judged(task: Task, judgments: Qrels) -> Seen:
    """Every document of the collection that these judgments name for the task's queries."""
    queries = IdIndex(task.queries).find(judgments.queries).repeat(judgments.sizes)
    docs = task.index.find(judgments.docs)
    rows = ((queries >= 0) & (docs >= 0)).nonzero()[0]
    if not len(rows):
        raise InputError(f"{judgments.name}: no judgment is of a query and a document of {task.collection.name}")
    rows = rows[queries[rows].argsort(kind="stable")]
    return Seen(queries[rows].searchsorted(np.arange(len(task.queries) + 1)), docs[rows], judgments.grades[rows] > 0)


def residual_qrels(task: Task, qrels: Qrels, seen: Seen) -> Qrels:
    """Without the documents that were seen, nor the queries that then have nothing relevant left to find."""
    queries = IdIndex(task.queries).find(qrels.queries).repeat(qrels.sizes)
    left = qrels.keep(~seen.holds(queries, task.index.find(qrels.docs)))
    has_relevant = np.bincount(segments.segment_of(left.offsets), left.grades > 0, len(left.queries))
    return left.select(has_relevant.nonzero()[0])

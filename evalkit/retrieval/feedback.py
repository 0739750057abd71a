"""Relevance feedback, and Rocchio's: move each query toward its relevant documents and away from the others."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Bools, Floats, Ints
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
from evalkit.retrieval.postings import Vectors, end_to_end

_DOCUMENTS_AT_ONCE = 1 << 12

_DEFAULTS = defaults(FeedbackSettings)


class Seen(NamedTuple):
    """The documents that give feedback: query i has `docs[offsets[i]:offsets[i + 1]]`.

    Those of a first search have `weights`, from their scores.
    """

    offsets: Ints
    docs: Ints
    relevant: Bools
    weights: Floats | None = None

    def span(self, first: int, stop: int) -> "Seen":
        offsets = self.offsets[first : stop + 1]
        rows = slice(offsets[0], offsets[-1])
        weights = None if self.weights is None else self.weights[rows]
        return Seen(offsets - offsets[0], self.docs[rows], self.relevant[rows], weights)

    def holds(self, queries: Ints, docs: Ints) -> Bools:
        return np.isin(queries << 32 | docs, segments.segment_of(self.offsets) << 32 | self.docs)


class Expansion(ABC):
    def expand(self, index: Index, queries: Vectors, seen: Seen) -> Vectors:
        def of_span(span: tuple[int, int]) -> Vectors:
            return self.moved(index, queries.select(np.arange(*span)), seen.span(*span))

        return Vectors(*end_to_end(map_ahead(of_span, segments.batches(seen.offsets, _DOCUMENTS_AT_ONCE))))

    @abstractmethod
    def moved(self, index: Index, queries: Vectors, seen: Seen) -> Vectors:
        """A few queries after their feedback. Every weight is above 0."""


@dataclass(frozen=True)
class Rocchio(Expansion):
    """A second search, with the query moved toward its first documents.

    The new query is `alpha x query + beta x mean of the relevant documents - gamma x mean of the others`. All are unit
    vectors, and the documents' hold TF-IDF weights. The query keeps its own terms, gains the `feedback_terms` heaviest
    others, and drops any weight below 0. The base `tfidf` gives the textbook's vector-space method.
    """

    alpha: float = _DEFAULTS["alpha"]
    beta: float = _DEFAULTS["beta"]
    gamma: float = _DEFAULTS["gamma"]
    feedback_terms: int = 20

    def __post_init__(self) -> None:
        if not all(0 <= weight < math.inf for weight in (self.alpha, self.beta, self.gamma)):
            raise InputError("alpha, beta and gamma must be 0 or more")

    def moved(self, index: Index, queries: Vectors, seen: Seen) -> Vectors:
        own, query_of = queries.unit(), segments.segment_of(seen.offsets)
        alike = np.bincount(sides := 2 * query_of + seen.relevant)[sides]
        shares = np.where(seen.relevant, self.beta, -self.gamma) / alike
        documents = Cosine(index.postings).query_weights(Vectors.counted(index.tokens_of(seen.docs)))
        moved = Vectors.summed(
            len(seen.offsets) - 1,
            np.concatenate([own.rows, query_of[documents.rows]]),
            np.concatenate([own.terms, documents.terms]),
            np.concatenate([self.alpha * own.values, shares[documents.rows] * documents.values]),
        )
        is_own = np.isin(moved.rows << 32 | moved.terms, own.rows << 32 | own.terms, assume_unique=True)
        is_heavy = heaviest(np.where(is_own, -np.inf, moved.values), moved.offsets, self.feedback_terms)
        return moved.keep((is_own | is_heavy) & (moved.values > 0))


def heaviest(values: Floats, offsets: Ints, count: int) -> Bools:
    """Each segment's `count` highest values; of equal ones, the first."""
    order, places = segments.order_descending(values, offsets), segments.positions(offsets)
    return (places if order is None else places[segments.inverse(order)]) < min(count, len(values))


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

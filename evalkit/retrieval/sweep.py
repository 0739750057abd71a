"""Measure many settings of one model. All of them retrieve from the same postings, which are gathered once."""

from collections.abc import Sequence

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Floats, Ints
from evalkit.core.parallel import map_ahead
from evalkit.core.progress import progress
from evalkit.core.run import Run
from evalkit.retrieval.hits import Hits
from evalkit.retrieval.indexing import Task
from evalkit.retrieval.models import TermModel
from evalkit.retrieval.top import rarest_first
from evalkit.scoring.evaluator import Evaluator
from evalkit.scoring.rescoring import Rescorer

_POSTINGS_AT_ONCE = 1 << 17
# Past this many postings to each document that is asked for, a search that skips most of them is quicker.
_POSTINGS_TO_A_HIT = 16
_FEWEST_SETTINGS = 4


def repays(task: Task, settings: int, depth: int) -> bool:
    """Whether a sweep is quicker than a search for each setting."""
    most = _POSTINGS_TO_A_HIT * min(depth, len(task.index)) * len(task.queries)
    return settings >= _FEWEST_SETTINGS and bool(_postings_read(task)[-1] <= most)


def sweep(task: Task, models: Sequence[TermModel], evaluator: Evaluator, depth: int) -> Floats:
    """The evaluator's first measure, as model by query. The scores are the search's, to the last bit.

    The task's queries are judged, in the order of the qrels, and each has a term. The models are BM25's or query
    likelihood's, which weigh a term by its count and the document's length alone.
    """
    by_id = task.index.ids.order(descending=True)
    places = segments.inverse(by_id)

    def measure(span: tuple[int, int]) -> Floats:
        block = _Block(task.select(np.arange(*span)), by_id, places)
        rescorer = Rescorer(evaluator, block.candidates, depth, falling_ids=True)
        return np.array([rescorer.values(block.scores(model)) for model in models])

    spans = segments.batches(_postings_read(task), _POSTINGS_AT_ONCE)
    return np.hstack(list(progress(map_ahead(measure, spans), "tuning", len(spans))))


def _postings_read(task: Task) -> Ints:
    return segments.offsets_of(task.index.postings.frequencies(task.counts.terms))[task.counts.offsets]


class _Block:
    """Every document that has a term of its query, by falling id."""

    def __init__(self, task: Task, by_id: Ints, places: Ints) -> None:
        postings = task.index.postings
        self._queries = queries = rarest_first(postings, task.counts)
        entries, offsets = segments.select(postings.offsets, queries.terms)
        entry_of, docs = segments.segment_of(offsets), postings.docs.take(entries).astype(np.int64)
        pairs, self._candidate = np.unique(queries.rows[entry_of] << 32 | places[docs], return_inverse=True)
        starts = (pairs >> 32).searchsorted(np.arange(len(task.queries) + 1))
        self._hits = Hits(starts, by_id[pairs & 0xFFFFFFFF], np.zeros(len(pairs)))
        self.candidates = Run(task.queries, starts, task.index.ids.take(self._hits.docs), self._hits.scores)
        # A weight is worked out once for each term, factor, count and length.
        words = np.unique(np.column_stack([queries.terms, queries.values]), axis=0, return_inverse=True)[1].ravel()
        counts, lengths = postings.counts.take(entries), postings.lengths[docs]
        shapes = np.unique(lengths << 32 | counts, return_inverse=True)[1]
        _, firsts, self._kind = np.unique(words[entry_of] << 32 | shapes, return_index=True, return_inverse=True)
        self._docs, self._counts, self._entry = docs[firsts], counts[firsts], entry_of[firsts]
        self._factors, self._sums = queries.values[self._entry], queries.sums()

    def scores(self, model: TermModel) -> Floats:
        weights = model.document_weights(self._docs, self._counts, model.idf(self._queries.terms).take(self._entry))
        weights *= self._factors
        sums = np.bincount(self._candidate, weights.take(self._kind))
        hits = self._hits._replace(scores=sums.astype(np.float64, copy=False))
        return model.reported(model.with_priors(hits, self._sums), self._queries).scores

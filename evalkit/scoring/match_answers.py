"""Find the answers that a run's chunks hold, where the qrels mark them by span, by page or by text."""

from functools import cached_property

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Array, Ints
from evalkit.core.errors import InputError, samples
from evalkit.core.grouped import Grouped
from evalkit.core.id_index import IdIndex
from evalkit.core.options import hint
from evalkit.core.qrels import DETAILS_OF, Qrels
from evalkit.core.run import Run
from evalkit.measures import Judgments
from evalkit.measures.answers import Answers, Overlaps, place_answers
from evalkit.scoring.match import SAMPLE_SIZE, Matched
from evalkit.scoring.prepare import first_chunks, without_duplicates
from evalkit.scoring.settings import Settings
from evalkit.scoring.text_overlap import TextAnswers

MAX_POSITION = 10**10


class AnswerMatcher:
    def __init__(self, qrels: Qrels, settings: Settings) -> None:
        self._qrels, self._settings = qrels, settings
        self._finder = TextAnswers(qrels) if qrels.match == "text" else _SpanAnswers(qrels)
        self.answers = Answers(Judgments(qrels.offsets, qrels.grades), self._finder.start, self._finder.end)

    @cached_property
    def indexes(self) -> IdIndex:
        return IdIndex(self._qrels.queries)

    def in_order(self, run: Run) -> Run:
        """The chunks that count, in rank order."""
        settings, match, rows = self._settings, self._qrels.match, len(run)
        if match != "text":
            run = run.replace(details=self._bounds_of(run))
        # Chunks may well share their text or their pages.
        if match == "span":
            run = without_duplicates(run, settings.duplicates)
        merged, run = rows - len(run), first_chunks(run, settings, settings.chunk_depth)
        if settings.parent is not None and match != "text":
            run = run.replace(docs=settings.parent.of(run))
        return run.replace(merged=merged)

    def match(self, run: Run) -> Matched:
        run = self.in_order(run)
        query = self.indexes.find(run.queries)
        overlaps, is_met = self._finder.overlaps(run, query)
        return Matched(
            query,
            run.sizes,
            place_answers(overlaps, self.answers, run.offsets, self._settings.min_overlap),
            [run.queries[index] for index in (query < 0).nonzero()[0][:SAMPLE_SIZE]],
            [] if is_met else [run.docs[row] for row in range(min(len(run), SAMPLE_SIZE))],
            run.merged,
            run.keeps_order,
            overlaps,
            is_met,
        )

    def require_texts(self, name: str, matched: Matched) -> None:
        """Ids that are taken for texts would score 0."""
        if self._qrels.match == "text" and not matched.is_met and matched.retrieved.any():
            raise InputError(
                f"{self._qrels.name} gives its answers as texts, but {name} has only ids, such as "
                f"{samples(matched.sample_docs)}; name its texts with {hint('run_columns', 'text=COLUMN')}, "
                f"or make the run with {hint('keep', 'text')}"
            )

    def _bounds_of(self, run: Run) -> dict[str, Array]:
        qrels, names = self._qrels, DETAILS_OF[self._qrels.match]
        if len(run) and names[0] not in run.details:
            columns = hint("run_columns", ",".join(f"{name}=COLUMN" for name in names))
            fix = f"name them with {columns}, or score whole documents with {hint('match', 'id')}"
            fix += f", or if both sides have texts use {hint('match', 'text')}"
            cause = f"{run.name} has no {' and '.join(names)}"
            raise InputError(f"{qrels.name} marks its answers by {qrels.match}, but {cause}; {fix}")
        return {name: run.details.get(name, run.details.get(names[0], np.zeros(0))) for name in names}


class _SpanAnswers:
    """The answers of one query in one document are a group, and the groups lie end to end on one line."""

    def __init__(self, qrels: Qrels) -> None:
        self._match = qrels.match
        start, end = stretches_of(qrels, qrels.match, least=1)
        order = qrels.docs.order(qrels.offsets)
        is_first = qrels.docs.take(order).changes()
        is_first[qrels.offsets[:-1]] = True
        groups = segments.offsets_at(is_first)
        self._docs = IdIndex(qrels.docs.take(order[groups[:-1]]), groups.searchsorted(qrels.offsets))
        self._bases = segments.offsets_of(np.maximum.reduceat(end[order], groups[:-1]))
        base = self._bases[segments.segment_of(groups)][segments.inverse(order)]
        self.start, self.end = start + base, end + base
        self._order = self.start.argsort()
        self._starts, self._reached = self.start[self._order], np.maximum.accumulate(self.end[self._order])

    def overlaps(self, run: Run, query: Ints) -> tuple[Overlaps, bool]:
        """With whether any chunk is of a document that holds an answer."""
        start, end = stretches_of(run, self._match, least=0)
        rows, group = self._docs.match(run.docs, query, run.sizes)
        base = self._bases[group]
        low, high = start[rows] + base, np.minimum(end[rows] + base, self._bases[group + 1])
        first = self._reached.searchsorted(low, "right")
        counts = np.maximum(self._starts.searchsorted(high) - first, 0)
        judgment = self._order[segments.ranges(first, counts)]
        chunk, low, high = rows.repeat(counts), low.repeat(counts), high.repeat(counts)
        begins, ends = np.maximum(low, self.start[judgment]), np.minimum(high, self.end[judgment])
        pieces = (column[ends > begins] for column in (chunk, judgment, begins, ends, begins - low))
        return Overlaps(end - start, end - start, *pieces), bool(len(rows))


def stretches_of(rows: Grouped, match: str, least: int) -> tuple[Ints, Ints]:
    """Each row's start and end, the end left out. A range of pages includes its last."""
    names = DETAILS_OF[match]
    start, end = (rows.details[name] for name in names)
    for name, column in zip(names, (start, end), strict=True):
        if not (is_fit := (column >= 0) & (column <= MAX_POSITION) & (np.floor(column) == column)).all():
            cause = f"the {name.replace('_', ' ')} is not a whole number from 0 to {MAX_POSITION:,}"
            fix = f"; if these are no {match}s, use {hint('match', 'id')}" * isinstance(rows, Qrels)
            raise rows.refusal(int(is_fit.argmin()), cause + fix)
    lengths = end - start + (match == "page")
    if (is_short := lengths < max(least, match == "page")).any():
        row = int(is_short.argmax())
        cause = "is empty, since its end is left out" if match == "span" and not lengths[row] else "runs backwards"
        raise rows.refusal(row, f"the range from {start[row]:.0f} to {end[row]:.0f} {cause}")
    return start.astype(np.int64), (start + lengths).astype(np.int64)

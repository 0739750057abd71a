"""Find the judged documents of a run that is held in dicts, by looking up those alone."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain, count, islice
from typing import Any

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Floats, Ints
from evalkit.core.ids import Ids, id_text
from evalkit.core.origin import Origin
from evalkit.core.qrels import Qrels
from evalkit.core.run import BLOCK_ROWS
from evalkit.inputs.load import RunDicts
from evalkit.inputs.nested import are_dicts
from evalkit.inputs.objects.dict_keys import has_one_kind_of_ids
from evalkit.inputs.python_values import pack_numbers
from evalkit.inputs.vetoes import Claim, RunCounts, count_numbers, judge_run, total
from evalkit.scoring.match import SAMPLE_SIZE, Matched
from evalkit.scoring.order import ScoreOrder
from evalkit.scoring.prepare import changes_rows
from evalkit.scoring.settings import Settings

# Looking up a judged document costs what ten rows do as columns, which also have a fixed cost of their own.
_ROWS_PER_LOOKUP, _MOST_LOOKUPS = 10, 2000
_STATED, _UNSTATED = Claim(is_stated=True), Claim()


class DictMatcher:
    """The qrels as dicts, made on first use."""

    def __init__(self, qrels: Qrels, settings: Settings) -> None:
        self._qrels, self._settings = qrels, settings

    @cached_property
    def query_numbers(self) -> dict[str, int]:
        return dict(zip(self._qrels.queries.tolist(), count()))

    @cached_property
    def _judged(self) -> list[dict[str | int, int]]:
        """Per query, each document's row in the qrels. An id that reads as a whole number is there as one too."""
        docs, offsets = self._qrels.docs, self._qrels.offsets
        rows = zip(texts := docs.tolist(), count())
        tables: list[dict[str | int, int]] = [dict(islice(rows, size)) for size in self._qrels.sizes.tolist()]
        first = docs.data[docs.starts]
        suspects = ((first - np.uint8(ord("0")) < 10) | (first == ord("-"))) & (docs.lengths < 100)
        for query, row in zip(
            segments.segment_of(offsets)[suspects].tolist(), suspects.nonzero()[0].tolist(), strict=True
        ):
            if (text := texts[row]).removeprefix("-").isdecimal() and str(number := int(text)) == text:
                tables[query][number] = row
        return tables

    def match(self, run: RunDicts) -> tuple[list[Matched], Origin, Sequence[str]] | None:
        """With the origin and the notices, or None if these dicts need the treatment of columns.

        That is preparation, conversion, or an error that names a row. Columns are also quicker where much is judged.
        """
        if changes_rows(self._settings):
            return None
        groups = list((rankings := run.rankings).values())
        scored = bool(groups) and isinstance(groups[0], dict)
        if not scored:
            groups = list(map(_scores_of_list, groups))
        if not groups or not are_dicts(groups):
            return None
        offsets = segments.offsets_of(np.array(list(map(len, groups))))
        expected_judgments = len(self._qrels) / len(self._qrels.queries) * len(groups)
        if expected_judgments > max(_MOST_LOOKUPS, offsets[-1] / _ROWS_PER_LOOKUP):
            return None
        if len({*(names := list(map(id_text, rankings))), ""}) <= len(groups):
            return None
        parts, counts, claim = [], [RunCounts()], _STATED if run.reading.rank_by or not scored else _UNSTATED
        for first, stop in segments.batches(offsets, BLOCK_ROWS):
            block, block_offsets = (
                groups[first:stop],
                offsets[first : stop + 1] - offsets[first] if first else offsets[: stop + 1],
            )
            scores = pack_numbers([docs.values() for docs in block])
            if scores is None or np.count_nonzero(scores != scores):
                return None
            if (part := self._match_block(names[first:stop], block, block_offsets, scores, scored)) is None:
                return None
            parts.append(part)
            if not claim.is_stated:
                counts.append(count_numbers(scores, block_offsets, None, claim))
        verdict = judge_run(run.name, total(counts[1:] or counts), claim)
        if verdict.veto:
            raise verdict.veto
        return parts, run.origin(scored, verdict.may_be_qrels), verdict.notices

    def _match_block(
        self, names: list[str], groups: list[dict[Any, Any]], offsets: Ints, scores: Floats, scored: bool
    ) -> Matched | None:
        numbers = [self.query_numbers.get(name, -1) for name in names]
        found: list[Any] = []
        found_judgments: list[int] = []
        found_scores: list[float] = []
        counts = []
        for number, docs in zip(numbers, groups, strict=True):
            if not has_one_kind_of_ids(docs) or "" in docs:
                return None
            judged = self._judged[number] if number >= 0 else {}
            shared = judged.keys() & docs.keys()
            found += shared
            found_judgments += map(judged.__getitem__, shared)
            found_scores += map(docs.__getitem__, shared)
            counts.append(len(shared))

        order = ScoreOrder(offsets, scores, self._settings.precision if scored else "float64")
        query = np.arange(len(groups)).repeat(counts)
        rows, tied = order.find(query, np.array(found_scores, np.float64))
        latest, places = -1, {}
        for index, at in zip(tied.tolist(), query[tied].tolist(), strict=True):
            if at != latest:
                latest, places = at, dict(zip(groups[at], count(int(offsets[at]))))
            rows[index] = places[found[index]]

        def ids_of(wanted: Ints) -> Ids:
            needed = np.unique(offsets[1:].searchsorted(wanted, "right"))
            keys = list(chain.from_iterable(map(groups.__getitem__, needed.tolist())))
            among = segments.select(offsets, needed)[0].searchsorted(wanted)
            if len(among) > len(keys) // 3:
                return Ids.from_strings(keys).take(among)
            return Ids.from_strings(list(map(keys.__getitem__, among.tolist())))

        by_id = self._settings.ties != "file" and len(tied) > 0
        placements = order.place(rows, np.array(found_judgments, np.int64), ids_of if by_id else None)
        return Matched(
            np.array(numbers),
            segments.sizes_of(offsets),
            placements if scored else placements._replace(score=np.full(len(rows), np.nan)),
            [name for name, number in zip(names, numbers, strict=True) if number < 0][:SAMPLE_SIZE],
            [] if found else list(map(id_text, islice(chain.from_iterable(groups), SAMPLE_SIZE))),
        )


def _scores_of_list(docs: Any) -> dict[Any, int] | None:
    if not isinstance(docs, list | tuple) or not set(map(type, docs)) <= {str}:
        return None
    scores = dict(zip(docs, count(0, -1)))
    return scores if len(scores) == len(docs) else None

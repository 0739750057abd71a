"""A run as the parts of a stream, and back."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from evalkit.core import segments
from evalkit.core.errors import InputError, shown
from evalkit.core.ids import Ids
from evalkit.core.run import Run
from evalkit.inputs.python_values import pack_numbers
from evalkit.remote.wire.rows import pack_rows, plain_numbers, plain_rows, unpack_details, unpack_rows
from evalkit.v1 import data_pb2 as pb

FORMS = ("rankings", "packed", "file")
# Under the 4 MiB that gRPC clients accept by default.
PART_BYTES = 3 << 20
# Up to here, columns cost the server more than they save.
_FEW_ROWS = 1_000
# The most that a row or a query takes beside its id.
_ROW_BYTES = 20


def parts_of(block: Run, *, plain: bool = False) -> Iterator[pb.Run]:
    """Some whole queries of a run, cut to size. Values that only stand for an order always travel packed."""
    for rows, is_whole in _cut(block, True):
        part = _plain_part(rows) if plain and rows.scored and not rows.details else packed_part(rows)
        part.whole_queries = is_whole
        yield part


def packed_part(rows: Run) -> pb.Run:
    part = pb.Run(order_only=not rows.scored, keeps_order=rows.keeps_order)
    pack_rows(rows, part.packed)
    return part


def put_dicts(rankings: Mapping[Any, Any], part: pb.Run) -> bool:
    """Put ordinary dicts or lists of text ids straight into `part`, or say that they must be checked or cut first."""
    groups = list(rankings.values())
    if set(map(type, groups)) not in ({dict}, {list}) or (rows := sum(map(len, groups))) > PART_BYTES // _ROW_BYTES:
        return False
    try:
        room = PART_BYTES - _ROW_BYTES * (rows + len(groups)) - len("".join(rankings))
        if rows + len(groups) > _FEW_ROWS:
            scored = list(map(dict.values, groups)) if type(groups[0]) is dict else None
            return put_packed(rankings, groups, scored, part, room)
        if all(put_ranking(query, docs, part.rankings.add()) for query, docs in rankings.items()):
            return True
    except (TypeError, ValueError, OverflowError):
        pass
    part.Clear()
    return False


def put_ranking(query: Any, docs: Any, message: pb.Ranking) -> bool:
    """As `put_dicts`, for one query. If it fails, `message` is left half filled."""
    # Protobuf would take bytes for text.
    if not isinstance(query, str) or type(docs) not in (dict, list) or type(next(iter(docs), "")) is not str:
        return False
    try:
        message.query_id = query
        message.doc_ids.extend(list(docs))
        if type(docs) is dict:
            message.scores.extend(list(docs.values()))
    except (TypeError, ValueError, OverflowError):
        return False
    return True


def side_by_side(rankings: Sequence[pb.Ranking]) -> Iterator[tuple[list[int], Run]]:
    """Unrelated rankings as a run of those with scores and a run of those without, each with its rankings' places.

    A query that comes twice stays two rankings. Nothing is checked, but a ranking that fits no run is left out.
    """
    docs, scores = [each.doc_ids[:] for each in rankings], [np.asarray(each.scores, np.float64) for each in rankings]
    queries = [each.query_id for each in rankings]
    fits = [place for place, ids in enumerate(docs) if ids and len(scores[place]) in (0, len(ids))]
    texts = {place: "\0".join(docs[place]) for place in fits}
    fits = [place for place in fits if texts[place].count("\0") < len(docs[place]) and "\0" not in queries[place]]
    for scored in (True, False):
        if places := [place for place in fits if bool(len(scores[place])) == scored]:
            offsets = segments.offsets_of(np.array([len(docs[place]) for place in places]))
            ids = "\0".join([*map(texts.__getitem__, places), ""]).encode()
            values = np.concatenate([scores[place] for place in places]) if scored else -np.arange(float(offsets[-1]))
            names = Ids.from_strings([queries[place] for place in places])
            run = Run(names, offsets, Ids.from_terminated(np.frombuffer(ids, np.uint8)), values)
            yield places, run.replace(scored=scored)


def as_dicts(part: pb.Run, has_scores: bool) -> dict[str, Any] | None:
    """A small run as Python's own types, unless they would hide a repeat or a missing score."""
    rankings: dict[str, Any] = {}
    for ranking in part.rankings:
        docs, scores = ranking.doc_ids[:], ranking.scores[:]
        rankings[ranking.query_id] = listed = dict(zip(docs, scores, strict=False)) if has_scores else docs
        if len(listed) != len(docs) or len(scores) != len(docs) * has_scores:
            return None
    return rankings if len(rankings) == len(part.rankings) > 0 else None


def ordering_of(part: pb.Run) -> str | None:
    """What ranks the rows, if there are any: their "scores", values that stand for an "order", or the "list"."""
    for ranking in part.rankings:
        if ranking.doc_ids:
            return "scores" if ranking.scores else "list"
    return _packed_ordering(bool(part.packed.values), part) if any(part.packed.counts) else None


def run_of(part: pb.Run, name: str, ordering: str | None, number: int = 0) -> Run:
    """Part `number` of a run whose first rows had this `ordering`."""
    if part.HasField("packed"):
        queries, offsets, docs, values, lines = unpack_rows(part.packed)
        if len(docs) and ordering != _packed_ordering(values is not None, part):
            raise InputError(f"{name}: the parts differ in whether they have scores")
    else:
        for ranking in part.rankings:
            if len(ranking.scores) != len(ranking.doc_ids) * (ordering == "scores"):
                found = f"{len(ranking.doc_ids):,} doc_ids and {len(ranking.scores):,} scores"
                rule = "give a score for every document of the run, or for none"
                raise InputError(f"{name}, query {shown(ranking.query_id)}: {found}; {rule}")
        (queries, offsets, docs), lines = plain_rows(part.rankings), None
        values = plain_numbers([ranking.scores for ranking in part.rankings]) if ordering == "scores" else None
    if values is None:
        # Falls from part to part too, since a query's list may go on in a later one.
        values = (-(number << 29) - np.arange(len(docs))).astype(np.float64)
    details = unpack_details(part.packed, len(docs))
    run = Run.from_groups(queries, offsets, docs, values, lines=lines, name=name, details=details)
    return run.replace(scored=ordering in ("scores", None), keeps_order=part.keeps_order)


def put_packed(
    queries: Collection[str],
    docs: Sequence[Collection[str]],
    scores: Sequence[Collection[Any]] | None,
    part: pb.Run,
    room: float = math.inf,
) -> bool:
    """Put each query's ids and scores into `part` as columns, unless one is faulty or the ids need more `room`."""
    values, packed = pack_numbers(scores) if scores else np.zeros(0), part.packed
    ids = "\0".join([*map("\0".join, filter(None, docs)), ""]).encode()
    is_nul = np.frombuffer(ids, np.uint8) == 0
    if values is None or len(ids) > room or np.count_nonzero(is_nul) != sum(map(len, docs)):
        return False
    # Reading them as a table names the row that is wrong.
    if np.isnan(values).any() or "" in queries or is_nul[:1].any() or (is_nul[1:] & is_nul[:-1]).any():
        return False
    packed.query_ids.extend(queries)
    packed.counts.extend(map(len, docs))
    packed.doc_ids.data, packed.values = ids, values.astype("<f8", copy=False).tobytes()
    return True


def _packed_ordering(has_values: bool, part: pb.Run) -> str:
    return "list" if not has_values else "order" if part.order_only else "scores"


def _cut(rows: Run, is_whole: bool) -> Iterator[tuple[Run, bool]]:
    count = len(rows.queries)
    size = rows.docs.lengths.sum() + rows.queries.lengths.sum() + _ROW_BYTES * (len(rows) + count)
    size += 8 * len(rows) * len(rows.details) + 4 * sum(map(len, rows.details.get("text", ())))
    if size <= PART_BYTES or len(rows) == count == 1:
        yield rows, is_whole
    elif count > 1:
        yield from _cut(rows.span(0, count // 2), is_whole)
        yield from _cut(rows.span(count // 2, count), is_whole)
    else:
        for start, stop in ((0, len(rows) // 2), (len(rows) // 2, len(rows))):
            yield from _cut(rows.take(slice(start, stop), np.array([0, stop - start])), False)


def _plain_part(rows: Run) -> pb.Run:
    part = pb.Run(keeps_order=rows.keeps_order)
    docs, scores, offsets = rows.docs.tolist(), rows.scores.tolist(), rows.offsets.tolist()
    for query, start, stop in zip(rows.queries.tolist(), offsets, offsets[1:], strict=False):
        part.rankings.add(query_id=query, doc_ids=docs[start:stop], scores=scores[start:stop])
    return part

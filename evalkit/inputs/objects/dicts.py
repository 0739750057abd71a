"""Runs and qrels as Python dicts."""

import struct
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Floats
from evalkit.core.errors import InputError, shown
from evalkit.core.grouped import Grouped
from evalkit.core.ids import Ids
from evalkit.core.qrels import Qrels
from evalkit.core.run import Run

G = TypeVar("G", bound=Grouped)

# Below this, a call for each group costs more than copying its numbers.
_SHORT_GROUP = 30


class RunDicts:
    """`{query: {doc: score}}` or `{query: [doc, ...]}`, left as it is: scoring looks up only the judged documents."""

    name = "run"

    def __init__(self, rankings: Mapping[Any, Any]) -> None:
        self.rankings = rankings
        self.notices: list[str] = []

    def unchecked_scores(self) -> Iterable[Iterable[float]]:
        return (docs.values() if isinstance(docs, Mapping) else () for docs in self.rankings.values())

    def load(self) -> Run:
        if not self.rankings:
            raise InputError("the run is empty")
        if are_dicts(self.rankings.values()):
            return _from_dicts(Run, self.rankings)
        docs, scores, scored = zip(*map(_ranking_columns, self.rankings, self.rankings.values()), strict=True)
        return _grouped(Run, self.rankings, docs, lambda: scores).replace(scored=all(scored))


def are_records(docs: Any) -> bool:
    """Whether a list holds records or pairs, and not plain ids."""
    return isinstance(docs, list) and bool(docs) and isinstance(docs[0], dict | tuple | list)


def qrels_from_dicts(judged: Mapping[Any, Any]) -> Qrels:
    """From `{query: {doc: grade}}`, or from each query's relevant documents as a set or a list.

    `{query: {group: {doc: grade}}}` has subtopics or judgment groups.
    """
    first = next((docs for docs in judged.values() if isinstance(docs, Mapping) and docs), {})
    if isinstance(next(iter(first.values()), None), Mapping):
        return _qrels_with_groups(judged)
    if are_dicts(judged.values()):
        return _from_dicts(Qrels, judged)
    for query, docs in judged.items():
        if not isinstance(docs, Collection) or isinstance(docs, str | bytes) or _is_series(docs):
            raise InputError(f"qrels, query {shown(str(query))}: expected {{document: grade}} or a set of documents")
    columns = list(map(_judgment_columns, judged.values()))
    return _grouped(Qrels, judged, [docs for docs, _ in columns], lambda: (grades for _, grades in columns))


def _qrels_with_groups(judged: Mapping[Any, Any]) -> Qrels:
    try:
        rows = [
            (query, *row, group) for query in judged for group in judged[query] for row in judged[query][group].items()
        ]
    except (AttributeError, TypeError):
        raise InputError("qrels: some queries are {group: {document: grade}} and others are not") from None
    queries, docs, grades, groups = ([row[column] for row in rows] for column in range(4))
    if (values := pack_numbers([grades])) is None:
        raise InputError("qrels: a grade is not a number")
    return Qrels.from_grouped_rows(Ids.from_strings(queries), Ids.from_strings(docs), values, Ids.from_strings(groups))


def pack_numbers(groups: Iterable[Collection[Any]]) -> Floats | None:
    """All the numbers end to end, or None if one is not a number. Unlike NumPy, `struct` refuses text and None."""
    first = next(others := iter(groups), ())
    groups = [[*first, *chain.from_iterable(others)]] if len(first) < _SHORT_GROUP else chain([first], others)
    try:
        return np.frombuffer(b"".join([struct.pack(f"{len(numbers)}d", *numbers) for numbers in groups]))
    except (struct.error, OverflowError):
        return None


def are_dicts(groups: Iterable[Any]) -> bool:
    """Asks once for each type: with millions of short queries, asking for each would be most of the work."""
    return all(issubclass(kind, dict) for kind in set(map(type, groups)))


def _from_dicts(kind: type[G], by_query: Mapping[Any, dict[Any, Any]]) -> G:
    groups = list(by_query.values())
    # A list of the views would set off the garbage collector, which then takes most of the time.
    return _grouped(kind, by_query, groups, lambda: (docs.values() for docs in groups))


def _is_series(docs: Any) -> bool:
    return not isinstance(docs, Mapping) and hasattr(docs, "items")


def _are_pairs(items: Collection[Any]) -> bool:
    return all(isinstance(item, tuple | list) and len(item) == 2 for item in items)


def _judgment_columns(judged: Any) -> tuple[Collection[Any], Collection[Any]]:
    if isinstance(judged, Mapping):
        return judged, judged.values()
    if _are_pairs(judged):
        return [doc for doc, _ in judged], [grade for _, grade in judged]
    docs = _unpadded(judged)
    return docs, [1] * len(docs)


def _ranking_columns(query: Any, ranking: Any) -> tuple[Collection[Any], Collection[Any], bool]:
    """A ranking's documents and scores, and whether the scores are real."""
    if isinstance(ranking, Mapping):
        return ranking, ranking.values(), True
    if _is_series(ranking):
        raise InputError(f"run, query {shown(str(query))}: a Series is ambiguous; pass .to_dict() or .tolist()")
    if not isinstance(ranking, Sequence | np.ndarray) or isinstance(ranking, str | bytes):
        expected = "{document: score} or a list of documents, best first"
        raise InputError(f"run, query {shown(str(query))}: expected {expected}, not {type(ranking).__name__}")
    if _are_pairs(ranking):
        return [doc for doc, _ in ranking], [score for _, score in ranking], True
    docs = _unpadded(ranking)
    return docs, range(0, -len(docs), -1), False


def _unpadded(docs: Any) -> Any:
    """An array as a list. As in the top-k matrix whose row it may be, -1 is padding."""
    if not isinstance(docs, np.ndarray):
        return docs
    return (docs[docs != -1] if docs.dtype.kind == "i" and docs.ndim == 1 else docs).tolist()


def _grouped(
    kind: type[G],
    queries: Collection[Any],
    docs: Sequence[Collection[Any]],
    numbers: Callable[[], Iterable[Collection[Any]]],
) -> G:
    offsets = segments.offsets_of(np.fromiter(map(len, docs), np.int64, len(docs)))
    values = pack_numbers(numbers())
    if values is None:
        # `from_groups` names the first NaN.
        values = np.array([np.nan if pack_numbers([[value]]) is None else 0.0 for value in chain(*numbers())])
    try:
        query_ids, doc_ids = Ids.from_strings(queries), Ids.from_strings(list(chain.from_iterable(docs)))
    except InputError as error:
        raise type(error)(f"{kind.__name__.lower()}: {error}") from None
    return kind.from_groups(query_ids, offsets, doc_ids, values)

"""Runs and qrels in which each query lists its documents: as ids, as (id, number) pairs or as records."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Floats, Ints
from evalkit.core.errors import InputError
from evalkit.core.ids import Ids
from evalkit.core.qrels import Qrels
from evalkit.core.run import BLOCK_ROWS, Run
from evalkit.core.stream import Piece, RunStream
from evalkit.inputs.guards.direction import FEWEST_RISES, FEWEST_RISES_IN_OBJECTS, UnrankedValues, as_ordered_by
from evalkit.inputs.guards.systems import OneSystem, refuse_second_lists
from evalkit.inputs.objects.dicts import pack_numbers
from evalkit.inputs.options import Reading
from evalkit.inputs.roles import Roles, is_inner_choice, lists_relevant, named_roles
from evalkit.inputs.tabular import ordering_column

# A query's id and its list, in Python. A tuple stands for the members of a JSON object.
Listing = tuple[Any, Sequence[Any]]


class Lists(NamedTuple):
    """Some lists end to end. `meaning` says what a run's `numbers` are: each a `score`, a `distance` or a `rank`."""

    name: str
    queries: Ids
    offsets: Ints
    docs: Ids
    numbers: Floats | None
    meaning: str

    def to_run(self) -> Run:
        values = segments.positions(self.offsets).astype(np.float64) + 1 if self.numbers is None else self.numbers
        run = Run.from_groups(self.queries, self.offsets, self.docs, values, name=self.name)
        # Lists with nothing in them must not take the scores from the rest of a run.
        return as_ordered_by(run, "file" if self.numbers is None else self.meaning) if len(run) else run

    def to_qrels(self) -> Qrels:
        grades = np.ones(len(self.docs)) if self.numbers is None else self.numbers
        return Qrels.from_groups(self.queries, self.offsets, self.docs, grades, name=self.name)


def read_lists(
    name: str,
    blocks: Callable[[], Iterable[Callable[[], Lists]]],
    kind: str,
    reading: Reading,
    meaning: str = "score",
    fewest_rises: int = FEWEST_RISES,
) -> RunStream | Qrels:
    """`blocks()` starts at the beginning each time, and calling a block parses it."""
    if kind == "qrels":
        if not (parts := [block().to_qrels() for block in blocks()]):
            raise InputError(f"{name}: the qrels are empty")
        return Qrels.concatenate(parts)
    queries: dict[int, Ids] = {}

    def parse(number: int, block: Callable[[], Lists]) -> Run:
        lists = block()
        queries[number] = lists.queries
        if lists.meaning == "distance" and isinstance(run, UnrankedValues):
            run.meaning = "distance"  # Only the records' keys show it.
        return lists.to_run()

    def pieces() -> Iterator[Piece]:
        return (partial(parse, *numbered) for numbered in enumerate(blocks()))

    run: RunStream = (
        RunStream(name, pieces) if reading.rank_by else UnrankedValues(name, pieces, [], meaning, fewest_rises)
    )
    return OneSystem(run, lambda: refuse_second_lists(name, [queries[number] for number in sorted(queries)]))


def read_listings(
    name: str, listings: Callable[[], Iterable[Listing]], kind: str, reading: Reading
) -> RunStream | Qrels:
    def blocks() -> Iterator[Callable[[], Lists]]:
        return (partial(_lists, name, batch, kind, reading) for batch in _batches(listings()))

    are_objects = kind == "run" and isinstance(next((docs for _, docs in listings()), None), tuple)
    return read_lists(name, blocks, kind, reading, "score", FEWEST_RISES_IN_OBJECTS if are_objects else FEWEST_RISES)


def record_columns(
    keys: Sequence[str], kind: str, name: str, reading: Reading, outer: Sequence[str] = ()
) -> tuple[str, str | None, str]:
    """In records such as a search engine's hits: the key of the id, that of any number, and what the number means.

    A column that the user has chosen may be among the `outer` ones, of the table that holds the records: first that of
    the lists, and then those of their numbers.
    """
    chosen = {role: column for role, column in reading.columns(kind).items() if is_inner_choice(role, column, outer)}
    # Records need no grade where the grades stand beside them, or where their list is called the relevant ones.
    needs_grade = len(outer) < 2 and not any(map(lists_relevant, outer))
    roles = named_roles(keys, kind, chosen, name, within_query=True, needs_grade=needs_grade)
    return roles.doc, *number_column(name, roles, kind, reading)


def number_column(name: str, roles: Roles, kind: str, reading: Reading) -> tuple[str | None, str]:
    """The column with the documents' numbers and what they mean. Lists have an order of their own, and need none."""
    if kind == "qrels" or not (roles.value or roles.rank):
        return roles.value, "score"
    return ordering_column(name, roles, reading.rank_by)


def _batches(listings: Iterable[Listing]) -> Iterator[list[Listing]]:
    batch, rows = [], 0
    for listing in listings:
        batch.append(listing)
        if (rows := rows + len(listing[1]) + 1) >= BLOCK_ROWS:
            yield batch
            batch, rows = [], 0
    yield batch


def _lists(name: str, batch: list[Listing], kind: str, reading: Reading) -> Lists:
    items = list(chain.from_iterable(docs for _, docs in batch))
    offsets = segments.offsets_of(np.array([len(docs) for _, docs in batch], np.int64))
    forms, docs, numbers, meaning = set(map(type, items)), items, None, reading.rank_by or "score"
    try:
        if forms and all(issubclass(form, dict) for form in forms):
            doc, number, meaning = record_columns(list(dict.fromkeys(chain.from_iterable(items))), kind, name, reading)
            docs, numbers = [item.get(doc) for item in items], [item.get(number) for item in items] if number else None
        elif all(issubclass(form, tuple | list) for form in forms) and set(map(len, items)) <= {2}:
            docs = [doc for doc, _ in items]
            numbers = None if kind == "run" and meaning == "file" else [number for _, number in items]
        queries, doc_ids = Ids.from_strings([query for query, _ in batch]), Ids.from_strings(docs)
    except InputError as error:
        raise type(error)(f"{name}: {str(error).removeprefix(name + ': ')}") from None
    if not (doc_ids.lengths.all() and queries.lengths.all()):
        raise InputError(f"{name}: an id is empty")
    return Lists(name, queries, offsets, doc_ids, None if numbers is None else _as_numbers(numbers), meaning)


def _as_numbers(numbers: list[Any]) -> Floats:
    """NaN for what is no number. JSON often has numbers in quotes."""

    def from_text(value: Any) -> float:
        try:
            return np.nan if "_" in str(value) or not str(value).isascii() else float(value)
        except (TypeError, ValueError, OverflowError):
            return np.nan

    values = pack_numbers([numbers])
    return np.fromiter(map(from_text, numbers), np.float64, len(numbers)) if values is None else values

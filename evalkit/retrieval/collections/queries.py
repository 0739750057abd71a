"""A collection's queries: their ids, and the text to search with."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from evalkit.core.arrays import Bools, Ints
from evalkit.core.arrow_buffers import from_numpy, is_empty
from evalkit.core.errors import InputError, samples
from evalkit.core.ids import Ids
from evalkit.core.options import hint
from evalkit.inputs.column_names import key, named_column, require_column
from evalkit.inputs.table_reader import InputTable
from evalkit.inputs.topics import TopicTable
from evalkit.retrieval.collections.sources import check_ids, has_spaces, id_column, open_queries

_TOPIC_TEXTS = ("title", "query", "text", "content", "question", "description")


class Queries(NamedTuple):
    """`texts` is an Arrow array of large strings."""

    ids: Ids
    texts: Any
    notices: Sequence[str] = ()

    def take(self, rows: Ints) -> "Queries":
        return Queries(self.ids.take(rows), self.texts.take(from_numpy(rows)), self.notices)


def read_queries(source: Any, field: str | None = None) -> Queries:
    """`field` names the column of the text, or several with `+` between them.

    Of two columns with no header, the first is the id, unless it alone holds spaces. Several such columns of text are
    joined, with a notice.

    The text of a TREC topic is the first of {_TOPIC_TEXTS} that the file has. With none of these, all fields are
    joined, with a notice. A topic that lacks the chosen field and has another of these is refused.
    """
    import pyarrow
    import pyarrow.compute as pc

    table = open_queries(source, field)
    if len(table.names) < 2:
        raise InputError(f"{table.name}: a query is an id and a text, with a tab between them or under a header")
    id_name = id_column(table, "query_id", "query_text", bool(field)) if table.has_header else _unnamed_id(table, field)
    others = [name for name in table.names if name != id_name]
    if field:
        wanted = [field] if key(field) in map(key, others) else field.split("+")
        names = [named_column(others, name, table.name) for name in wanted]
    else:
        names = _usual_texts(table, others)
    rows = table.read([id_name, *names])
    check_ids(ids := rows.ids(id_name), rows, "query", table.has_header)
    texts = {name: rows.text(name, allow_empty=True).cast(pyarrow.large_string()) for name in names}
    used = [name for name in names if not is_empty(texts[name]).all()] or names[:1]
    if len(used) == 1 and isinstance(table, TopicTable) and not field:
        _require_texts(table, is_empty(texts[used[0]]), used[0])
    if len(used) == 1:
        return Queries(ids, texts[used[0]].combine_chunks())
    if table.separator not in ("", "\t") and not field:
        fix = f"choose the text with {hint('query_field', used[0])}"
        raise InputError(f"{table.name}: a query is an id and a text; {fix}")
    joined = pc.binary_join_element_wise(*map(texts.get, used), pyarrow.scalar(" ", pyarrow.large_string()))
    notice = f"{table.name}: the text joins the fields {samples(used, 8)}; choose with {hint('query_field')}"
    return Queries(ids, joined.combine_chunks(), [] if field else [notice])


def _require_texts(table: TopicTable, lacks: Bools, name: str) -> None:
    """Topics of several years may keep their text in different fields."""
    for other in (each for each in _TOPIC_TEXTS if each != name and each in table.names and lacks.any()):
        rows = table.read([other])
        if (has_other := lacks & ~is_empty(rows.text(other, allow_empty=True))).any():
            fix = f"use {hint('query_field', f'{name}+{other}')}, or {hint('query_field', name)}"
            raise rows.error(int(has_other.argmax()), f"the topic has no {name}, but has a {other}; {fix}")


def _unnamed_id(table: InputTable, field: str | None) -> str:
    """The first column, unless it is named as the text, or is the only one of two that holds spaces."""
    first, second = table.names[:2]
    if field:
        return second if field == first else first
    return second if len(table.names) == 2 and has_spaces(table, [first, second]) == {first} else first


def _usual_texts(table: InputTable, names: list[str]) -> list[str]:
    if len(names) == 1 or not table.has_header:
        return names
    if not isinstance(table, TopicTable):
        return [require_column(names, "query_text", table.name, hint("query_field"))]
    for usual in _TOPIC_TEXTS:
        # A field may start with its language, as in <E-title>.
        if len(found := [name for name in names if name.rpartition("-")[2] == usual]) > 1:
            raise InputError(f"{table.name}: has {samples(found)}; choose one, as in {hint('query_field', found[0])}")
        if found:
            return found
    return names

"""From a system's response to the results in a query's line, by the names and paths that files are read by.

| Response | How it is read |
|---|---|
| Elasticsearch, OpenSearch or Solr | As it is. |
| Vespa | A hit's id is its field `id` or `doc_id`, or else its full id. |
| A list of ids, `(id, score)` pairs, records or objects | In its order, also under a key such as `data.items`. |
| A function's `{id: score}` or data frame | By its ranks, or else the highest score, or else the lowest distance. |
| LangChain's `Document` | With `start_index`, as a span of the metadata's `doc_id`, `id` or `source`. |
| LlamaIndex's nodes | With `start_char_idx`, as a span of the source document. |
| A list of texts | With `--keep text`. |
| Anything else | By the paths in `--run-columns`. |

If a function's scores keep rising, as distances do, `--rank-by` must say what they are. A list that is `null`, as Go
writes an empty one, found nothing.
"""

import math
from collections.abc import Mapping
from itertools import pairwise
from numbers import Integral, Real
from typing import Any

from evalkit.core.errors import InputError, joined, samples, shown
from evalkit.core.ids import id_text
from evalkit.core.options import hint
from evalkit.inputs.column_names import among, usual_names
from evalkit.inputs.nested import is_missing, keys_among
from evalkit.inputs.options import Reading
from evalkit.inputs.roles.in_response import usual_paths
from evalkit.inputs.vetoes import MANY_STEPS
from evalkit.live.envelopes import ABSENT, Listed, find_list, value_at
from evalkit.live.objects import Unordered, plain

_PLACES = ("start", "end", "first_page", "last_page")
_OBEYED = ("doc", "score", "rank", "title", "text", "error", *_PLACES)
_USUAL = {"score": "score", "distance": "distance", "rank": "rank", "title": "title", "text": "chunk_text"}
_HOLDERS = usual_names("document_fields")


class UpsideDownError(InputError):
    """It spoils the whole run, and not only one query."""


class ResponseReader:
    """`paths` has the path of each role that was found so far. A response that does not fit raises `InputError`."""

    def __init__(self, options: Mapping[str, Any], is_json: bool) -> None:
        self.chosen = Reading(run_columns=options.get("run_columns")).columns("run")
        if unused := [role for role in self.chosen if role not in _OBEYED]:
            raise InputError(
                f"a response has no use for {unused[0]}; {hint('run_columns')} takes {joined(_OBEYED, 'or')}"
            )
        keep = options.get("keep", ())
        self.kept = {name.strip() for name in (keep.split(",") if isinstance(keep, str) else keep)}
        if self.kept - {"title", "text"}:
            raise InputError(f"{hint('keep')} takes title, text or both, as in {hint('keep', 'title,text')}")
        self.kept |= self.chosen.keys() & {"title", "text"}
        self._rank_by = options.get("rank_by") or ("rank" if "rank" in self.chosen else None)
        self._depth, self._is_json = options.get("depth"), is_json
        self.identity = [sorted(self.chosen.items()), sorted(self.kept), self._rank_by, self._depth]
        self.paths: dict[str, str] = {}
        self._rises = self._falls = 0

    def results(self, response: Any) -> list[dict[str, Any]]:
        listed = find_list(response, self.chosen.get("doc") or self.chosen.get("text"), self._is_json)
        if not (items := _unwrapped(listed.items)):
            return []
        cells = self._cells(listed, items)
        order = self._order(cells, isinstance(listed.items, Unordered)) or range(len(items))
        # As in a top-k matrix, the whole number -1 is padding.
        docs = cells.get("doc")
        order = [row for row in order if not (docs and isinstance(docs[row], Integral) and docs[row] == -1)]
        cells = {role: [column[row] for row in order[: self._depth]] for role, column in cells.items()}
        columns: dict[str, list[Any]] = {"doc_id": cells["doc"]} if docs else {}
        if "score" in cells and all(_is_number(each) and math.isfinite(each) for each in cells["score"]):
            columns["score"] = list(map(float, cells["score"]))
        for role in ("title", "text"):
            if role in cells and (role in self.kept or (role == "text" and not docs)):
                columns[role] = list(map(_text, cells[role]))
        columns |= _places(cells)
        for role in (role for role in _PLACES if self.chosen.get(role, "none") != "none"):
            if order and all(each is None for each in columns.get(role, ())):
                raise InputError(f"{shown(self.chosen[role])} needs whole numbers from 0, and a start needs an end")
        rows = zip(*columns.values(), strict=True)
        return [{name: cell for name, cell in zip(columns, row, strict=True) if cell is not None} for row in rows]

    def _cells(self, listed: Listed, items: list[Any]) -> dict[str, list[Any]]:
        """A value of each role for each result."""
        is_text = "text" in self.kept and "doc" not in self.chosen and not listed.holder.keys() & {"ids"}
        is_text |= bool(among([listed.path.rpartition(".")[2]], "retrieved_texts"))
        records = [_record(item, is_text) for item in items]
        names = keys_among(records)
        for holder in (name for name in _HOLDERS if name in names):
            names += [f"{holder}.{name}" for name in keys_among([plain(each.get(holder)) for each in records])]
        paths = dict(usual_paths(tuple(names), tuple(self.chosen), listed.doc))
        wanted = {"doc", "score", *self.kept, *_PLACES, self._rank_by} | ({"text"} if "doc" not in paths else set())
        wanted |= {"rank", "distance"} if isinstance(listed.items, Unordered) else set()
        wanted |= {"text"} if "start" in paths or "start" in self.chosen else set()
        cells = {role: _column(records, path) for role, path in paths.items() if role in wanted - self.chosen.keys()}
        for role, usual in _USUAL.items():
            lists = [*among(listed.holder, usual), *["documents"] * (role == "text" and "ids" in listed.holder)]
            if role not in cells and lists and (beside := _beside(listed, lists[0], len(items))):
                cells[role] = beside
        for role, path in self.chosen.items():
            if path == "none" or role == "error":
                cells.pop(role, None)
            elif path == listed.path and role in cells.keys() | paths.keys():
                cells[role] = _column(records, paths[role])
            elif not (path == listed.path and role == "doc"):
                paths[role] = path.removeprefix(f"{listed.path}.").replace("*", "score")
                if found := self._chosen(role, paths[role], records, listed, names):
                    cells[role] = found
        self._require_roles(cells, paths, names)
        return cells

    def _chosen(self, role: str, path: str, records: list[Any], listed: Listed, names: list[str]) -> list[Any] | None:
        parts = [path] if path in names or role != "doc" else path.replace(f"+{listed.path}.", "+").split("+")
        # A field may be named without the object that holds it.
        found = [next((it for it in names if part in (it, it.partition(".")[2])), part) for part in parts]
        if all(any(value_at(record, part) is not ABSENT for record in records) for part in found):
            first, *others = (_column(records, part) for part in found)
            for other in others:
                first = [f"{_id(a)}#{'' if b is None else _id(b)}" for a, b in zip(first, other, strict=True)]
            return first
        if (beside := _beside(listed, path.rpartition(".")[2], len(records))) or role == "title":
            return beside
        raise InputError(f"no result has {shown(path)}; they have {samples(names, 20)}")

    def _require_roles(self, cells: dict[str, list[Any]], paths: dict[str, str], names: list[str]) -> None:
        if "doc" not in cells and "text" not in cells:
            raise InputError(f"no id among {samples(names, 20)}; name it with {hint('run_columns', 'doc=KEY')}")
        if ("text" in self.kept or "doc" not in cells) and all(each is None for each in cells.get("text", [])):
            raise InputError(f"no text among {samples(names, 20)}; name it with {hint('run_columns', 'text=KEY')}")
        if "doc" not in cells and None in cells["text"]:
            raise InputError("a result has neither an id nor a text")
        doc = paths.get("doc", "") if "doc" in cells else ""
        # Ids of two kinds would not meet the same qrels.
        if self.paths.setdefault("doc", doc) != doc:
            kinds = joined(shown(each or "no id") for each in (self.paths["doc"], doc))
            raise InputError(f"responses differ in their ids: {kinds}; choose with {hint('run_columns', 'doc=KEY')}")
        if doc:
            cells["doc"] = [each if isinstance(each, Integral) and each == -1 else _id(each) for each in cells["doc"]]
        self.paths |= {role: paths.get(role, role) for role in cells}

    def _order(self, cells: dict[str, list[Any]], is_unordered: bool) -> list[int] | None:
        """None for the order as given."""
        usual = (role for role in ("rank", "score", "distance") if role in cells and is_unordered)
        if (role := self._rank_by or next(usual, "file")) == "file":
            return None
        numbers = cells.get(role) or (cells.get("score") if role == "distance" else None)
        if not numbers or not all(map(_is_number, numbers)):
            raise InputError(f"not every result has a {role} to rank by; {hint('rank_by', 'file')} keeps their order")
        if role == "score" and not self._rank_by:
            self._rises += sum(a < b for a, b in pairwise(numbers))
            self._falls += sum(a > b for a, b in pairwise(numbers))
            if self._rises >= max(MANY_STEPS, 19 * self._falls):
                fix = f"use {hint('rank_by', 'distance')} if the lowest is best, or else {hint('rank_by', 'score')}"
                raise UpsideDownError(f"the scores rise down the rankings, like distances; {fix}")
        return sorted(range(len(numbers)), key=numbers.__getitem__, reverse=role == "score")


def _unwrapped(items: list[Any]) -> list[Any]:
    """A store that takes many queries at once gives one list within a list, and FAISS its scores beside that."""
    lists = [each for each in map(plain, items[:3]) if isinstance(each, list)]
    if len(items) == len(lists) == 2 and all(len(each) == 1 and isinstance(each[0], list) for each in lists):
        floats = [each[0] for each in lists if all(isinstance(it, float) for it in each[0])]
        if len(floats) == 1:
            ids = next(each[0] for each in lists if each[0] is not floats[0])
            return list(map(list, zip(ids, floats[0], strict=False)))
    is_one = len(items) == len(lists) == 1 and not isinstance(items[0], tuple)
    if is_one and (len(lists[0]) != 2 or len(set(map(type, lists[0]))) == 1):
        if len(lists[0]) == 2 and isinstance(plain(lists[0][0]), Integral):
            raise InputError("two whole numbers in a list could be two ids, or an id and its score; return a flat list")
        return lists[0]
    return items


def _record(item: Any, is_text: bool) -> dict[Any, Any]:
    """An id, a text, a record, or one of those with a score."""
    if isinstance(item := plain(item), dict):
        return item if item.get("id", "") is not None else {name: it for name, it in item.items() if name != "id"}
    if not isinstance(item, list):
        return {"text" if is_text and isinstance(item, str) else "id": item}
    if len(item) == 2:
        first, second = map(plain, item)
        is_swapped = isinstance(first, float) or not isinstance(second, Real)
        doc, score = (second, first) if is_swapped else (first, second)
        if isinstance(score, Real) and not isinstance(doc, list):
            return _record(doc, is_text) | {"score": score}
    raise InputError(f"a result is an id, an (id, score) pair or a record, not {shown(repr(item))}")


def _column(records: list[dict[Any, Any]], path: str) -> list[Any]:
    return [_cell(record[path] if path in record else value_at(record, path)) for record in records]


def _cell(value: Any) -> Any:
    """Solr and Elasticsearch give a field as a list, even of one value."""
    if value is ABSENT or is_missing(value):
        return None
    value = plain(value)
    return value[0] if isinstance(value, list) and len(value) == 1 else value


def _beside(listed: Listed, name: str, count: int) -> list[Any] | None:
    """A list beside the results' own, with a value for each."""
    values = plain(listed.holder.get(name))
    if isinstance(values, list) and len(values) == 1 and isinstance(plain(values[0]), list):
        values = plain(values[0])
    return list(map(_cell, values)) if isinstance(values, list) and len(values) == count else None


def _places(cells: dict[str, list[Any]]) -> dict[str, list[Any]]:
    """LangChain gives no end, and -1 for a start that it could not find."""
    places = {role: list(map(_offset, cells[role])) for role in _PLACES if role in cells and "doc" in cells}
    if starts := places.pop("start", None):
        gaps = [None] * len(starts)
        rows = zip(starts, places.get("end", gaps), cells.get("text", gaps), strict=True)
        ends = [
            None if start is None else start + len(text) if end is None and isinstance(text, str) else end
            for start, end, text in rows
        ]
        return (
            {"start": [None if end is None else start for start, end in zip(starts, ends, strict=True)]}
            | places
            | {"end": ends}
        )
    return {role: column for role, column in places.items() if role != "end"}


def _offset(value: Any) -> int | None:
    """Some stores give every number back as a float, or as text."""
    if isinstance(value, str):
        return int(value) if value.isdecimal() else None
    return int(value) if _is_number(value) and value >= 0 and value % 1 == 0 else None


def _id(value: Any) -> str:
    if value is None or not (text := id_text(value)) or "\0" in text:
        raise InputError("a result has no id")
    return text


def _text(value: Any) -> str | None:
    return None if value is None else " ".join(map(str, value)) if isinstance(value, list) else str(value)


def _is_number(value: Any) -> bool:
    return type(value) is float or (isinstance(value, Real) and not isinstance(value, bool))

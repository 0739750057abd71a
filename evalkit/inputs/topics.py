"""TREC topics, as a table with a column `id` and one for each field.

SGML     <top> <num> Number: 051 <title> Topic: ... <desc> Description: ... </top>, with or without closing tags
XML      <topic number="1"> <query>...</query> </topic>; the number may be an element, and the text may have none
lines    51:text, or 20001:1:text with a priority
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from evalkit.core.errors import InputError, shown
from evalkit.core.ids import Ids
from evalkit.inputs.files import InputFile
from evalkit.inputs.lines import line_blocks, not_utf8
from evalkit.inputs.markup import elements, plain, records
from evalkit.inputs.table import InputTable, Rows

_IS_MARKUP = re.compile(rb"\A\s*<|^<top>", re.MULTILINE)
_DECLARED = re.compile(rb"""\s*<\?xml[^>]*encoding=["']((?i:iso-8859-[1-9]|windows-125[0-8]))["']""")
_RECORD = re.compile(r"<(top|topic|query)(?:\s[^<>]*)?>", re.IGNORECASE)
_LINE = re.compile(r"([\w.-]*\d) *:(.*)")
_ID_FIELDS = ("num", "number", "qid", "id", "identifier")
_FULL_NAMES = {"desc": "description", "narr": "narrative", "smry": "summary", "con": "concepts", "dom": "domain"}
_LABEL = re.compile(r"^(?:(?:Number|Topic|Description|Narrative|Summary|Domain|\w+\(s\)) ?:|Narrative\s*\n)")
# NIST's qrels drop the zeros, and the prefixes of the Microblog, Web, Arabic, Chinese and Spanish tracks.
_NUMBERED = re.compile(r"(?:MB|NP|TD|WT04-|wt09-|AR|CH|SP)?0*(\d+)")

_Topics = list[tuple[int, dict[str, str]]]


class TopicTable(InputTable):
    def __init__(self, name: str, topics: _Topics) -> None:
        super().__init__(name, list(dict.fromkeys(field for _, fields in topics for field in ("id", *fields))))
        self._topics = topics

    def pieces(self, columns: Sequence[str]) -> Iterator[Callable[[], Rows]]:
        yield partial(self._rows, columns)

    def _rows(self, columns: Sequence[str]) -> Rows:
        import pyarrow

        # Only the fields that are read need to be UTF-8: the ids of a file in Latin-1 serve as they are.
        for line, fields in self._topics:
            if any(re.search("[\udc80-\udcff]", fields.get(name, "")) for name in columns):
                raise InputError(f"{self.name}, line {line}: {not_utf8()}")
        cells = {name: [fields.get(name, "") for _, fields in self._topics] for name in columns}
        arrays = {name: pyarrow.chunked_array([Ids.from_strings(each).to_arrow()]) for name, each in cells.items()}
        return Rows(self.name, arrays, np.array([line for line, _ in self._topics]))


def open_topics(file: InputFile, *, may_be_ids: bool = False) -> TopicTable | None:
    """None if the file is no topic file. With `may_be_ids`, lines that could each be one id with a colon are none."""
    head = file.head()
    first_line = b"".join(head.lstrip().splitlines()[:1]).decode(errors="replace")
    if _IS_MARKUP.search(head):
        if declared := _DECLARED.match(head):
            file.assume_encoding(declared[1].decode())
        topics = _marked_up(_text(file), file.name)
    elif _LINE.match(first_line) and "\t" not in first_line:
        topics = _lines(_text(file), file.name, may_be_ids)
    else:
        return None
    return TopicTable(file.name, topics) if topics else None


def _text(file: InputFile) -> str:
    return b"".join(block for block, _ in line_blocks(file)).replace(b"\0", b" ").decode(errors="surrogateescape")


def _marked_up(text: str, name: str) -> _Topics:
    text = re.sub(r"(?s)<!--.*?(?:-->|\Z)", lambda comment: "\n" * comment[0].count("\n"), text)
    if not (first := _RECORD.search(text)):
        return []
    topics = []
    for line, fields, content in records(text, first[1], name):
        parts = list(elements(content))
        if not parts or not content.lstrip().startswith("<"):
            parts = [("text", content)]
        for tag, markup in parts:
            field = _FULL_NAMES.get(tag, tag)
            if field in _ID_FIELDS and field in fields:
                raise InputError(f"{name}, line {line}: the topic has more than one <{tag}>")
            fields[field] = " ".join([*fields.get(field, "").split(), *_LABEL.sub("", plain(markup)).split()])
        if not (number := next(filter(None, [fields.pop(field, "") for field in _ID_FIELDS]), "")):
            raise InputError(f"{name}, line {line}: the topic has no number")
        # Records called `query` are NTCIR's, whose qrels keep the zeros.
        topics.append((line, fields | {"id": number if first[1].lower() == "query" else _as_in_qrels(number)}))
    return topics


def _lines(text: str, name: str, may_be_ids: bool) -> _Topics:
    lines = {number: line.strip() for number, line in enumerate(text.split("\n"), 1) if line.strip()}
    found = {number: parts for number, line in lines.items() if (parts := _LINE.fullmatch(line))}
    # In CSV, a colon before the first comma is part of an id.
    if all(re.match(r"\S+?[,;]", line) for line in lines.values()):
        return []
    if may_be_ids:
        has_words = any(re.search(r"[^\W\d]", parts[2]) for parts in found.values())
        has_spaces = any(" " in line for line in lines.values())
        if not (has_words and (has_spaces or len({parts[1] for parts in found.values()}) == len(lines))):
            return []
    if others := lines.keys() - found.keys():
        raise InputError(
            f"{name}, line {min(others)}: expected id:text as in the first line, not {shown(lines[min(others)])}"
        )
    start = 2 * all(re.match("[1-4]:", parts[2]) for parts in found.values())
    return [(number, {"id": _as_in_qrels(parts[1]), "text": parts[2][start:]}) for number, parts in found.items()]


def refuse_respelled(listed: set[str], held: set[str], name: str) -> None:
    """Topics are numbered as in NIST's qrels, so a query that keeps its zeros or its prefix would be left out."""
    absent = listed - held
    for query in sorted(held - listed) if absent else ():
        if (number := _as_in_qrels(query)) in absent:
            fix = "list the ids as they are spelled there, one to a line"
            raise InputError(f"the listed query {shown(number)} is {shown(query)} in {name}; {fix}")


def _as_in_qrels(number: str) -> str:
    return found[1] if (found := _NUMBERED.fullmatch(number)) else number

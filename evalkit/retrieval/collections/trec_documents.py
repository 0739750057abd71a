"""Documents in TREC's SGML, a block of whole ones at a time.

A document is `<DOC> <DOCNO> id </DOCNO> <TEXT> ... </TEXT> </DOC>`. Tags, comments and scripts are dropped, and
entities are decoded. All of a web page after its `DOCHDR` is text, and so is all of a document with no `TEXT`. Any
other element is indexed only if it is named as a field.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from evalkit.core.errors import InputError
from evalkit.inputs.files import InputFile
from evalkit.inputs.lines import decoded, line_blocks
from evalkit.inputs.markup import elements, plain, records
from evalkit.inputs.table import InputTable, Rows

_START = re.compile(rb"^\s*(?:<[^<>]*>\s*)*?<(doc)(?:\s[^<>]*)?>", re.IGNORECASE | re.MULTILINE)
# The elements that Anserini and ir_datasets index, and the title of FBIS.
_COLUMN_OF = {
    "docno": "docno",
    **dict.fromkeys(("title", "headline", "hl", "head", "ttl", "ti"), "title"),
    **dict.fromkeys(("text", "lp", "leadpara", "dd", "date"), "text"),
}
_PAGE = re.compile(r"</DOCHDR>", re.IGNORECASE)
_OWN_IDS = re.compile(r"<(DOC(?:NO|ID|OLDNO))>[^<>]*</\1>", re.IGNORECASE)


class TrecDocuments(InputTable):
    """`fields` name more elements to make columns of. `unread` gathers those that hold text which is in no column.

    `absent` has the fields that no document has had so far.
    """

    def __init__(self, file: InputFile, tag: str, fields: Sequence[str]) -> None:
        own = {name.lower(): name.lower() for name in fields}
        super().__init__(file.name, list(dict.fromkeys(["docno", "title", "text", *own])))
        self._file, self._tag, self._column_of = file, tag, _COLUMN_OF | own
        self._wanted, self._is_chosen = frozenset(self._column_of), bool(fields)
        self.unread: set[str] = set()
        self.absent = own.keys() - {"title", "text"}

    def pieces(self, columns: Sequence[str]) -> Iterator[Callable[[], Rows]]:
        for block, line in line_blocks(self._file, whole_rows=self._whole_documents):
            yield partial(self._parse, columns, block, line)

    def _whole_documents(self, block: bytes) -> int:
        end = block.rfind(closing := f"</{self._tag}>".encode())
        return 0 if end < 0 else end + len(closing)

    def _parse(self, columns: Sequence[str], block: bytes, first_line: int) -> Rows:
        import pyarrow

        lines, documents = [], []
        for line, attributes, content in records(
            decoded(block, self.name, first_line), self._tag, self.name, first_line
        ):
            parts = self._parts(content)
            if len(numbers := parts["docno"] or [attributes.get("id", "")]) > 1 or not numbers[0]:
                raise InputError(f"{self.name}, line {line}: a document needs one <DOCNO>")
            lines.append(line)
            documents.append(parts | {"docno": numbers})
        cells = {
            name: pyarrow.chunked_array([["\n".join(each[name]) for each in documents]], pyarrow.string())
            for name in columns
        }
        return Rows(self.name, cells, np.array(lines, np.int64))

    def _parts(self, content: str) -> dict[str, list[str]]:
        *header, body = _PAGE.split(content, 1)
        parts: dict[str, list[str]] = {name: [] for name in self.names}
        found = list(elements(header[0] if header and not self._is_chosen else content, self._wanted))
        # A web page, or any document with no <TEXT>, is all text.
        is_whole = bool(header) or all(tag != "text" for tag, _ in found)
        for tag, markup in found:
            if column := self._column_of.get(tag):
                parts[column].append(plain(markup))
                self.absent.discard(tag)
            elif not is_whole and tag not in self.unread and plain(markup):
                self.unread.add(tag)
        if is_whole:
            parts["text"] = [plain(_OWN_IDS.sub("", body))]
            parts["title"] *= self._is_chosen
        return parts


def open_trec_documents(file: InputFile, fields: Sequence[str]) -> TrecDocuments | None:
    found = file.head().lstrip().startswith(b"<") and _START.search(file.head())
    return TrecDocuments(file, found[1].decode(), fields) if found else None

"""Rows on their way into a file, and the text that formats make of them."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, BinaryIO, NamedTuple, TypeVar

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Array, Floats, Ints
from evalkit.core.arrow_buffers import from_numpy, text_offsets
from evalkit.core.escaping import csv_cell
from evalkit.core.ids import Ids
from evalkit.core.parallel import map_ahead

T = TypeVar("T")

_PIECE_ROWS = 1 << 18

# What every format holds as it is, as in a URL; some of it only past the start of an id.
_PLAIN_WITHIN = b"#-=+@'"
_PLAIN = bytes(code for code in range(128) if chr(code).isalnum()) + b"_.:/?&%~!$()*" + _PLAIN_WITHIN
_IS_ODD = bytes(code not in _PLAIN for code in range(256))
# What starts a formula in a spreadsheet. A sign before plain letters, as in a video's id, runs nothing.
_FORMULA = r"(?s)'+[=+\-@]|[=@]|[+-].*[^\w.\-]"


class Block(NamedTuple):
    """Whole queries, none of them empty. A run has a `tag`; qrels may have the labels that `Qrels` has."""

    queries: Ids
    offsets: Ints
    docs: Ids
    values: Floats
    tag: str | None = None
    groups: Ids | None = None
    subgroups: Ids | None = None
    first_rank: int = 1
    spans: Mapping[str, Array] = {}
    judged_by: Ids | None = None
    strata: Ids | None = None

    @property
    def ranks(self) -> Ints:
        ranks = segments.positions(self.offsets) + 1
        ranks[: self.offsets[1]] += self.first_rank - 1
        return ranks

    def pieces(self) -> Iterator["Block"]:
        """For formats with a line to each row: a run cut within its rankings, since one of them may be very long."""
        if self.tag is None or self.spans:
            yield self
            return
        for start in range(0, len(self.values), _PIECE_ROWS):
            first, rows = int(self.offsets.searchsorted(start, "right")) - 1, slice(start, start + _PIECE_ROWS)
            queries, offsets = (
                self.queries.take(slice(first, None)),
                (self.offsets[first:] - start).clip(0, _PIECE_ROWS),
            )
            rank = start - int(self.offsets[first]) + 1
            yield Block(queries, offsets, self.docs.take(rows), self.values[rows], self.tag, first_rank=rank)

    def query_column(self, spell: Callable[[str], str] | None = None) -> Any:
        return spelled(self.queries, spell).take(from_numpy(segments.segment_of(self.offsets)))

    def columns(self, spell: Callable[[str], str] | None = None) -> dict[str, Any]:
        """Under the names of ir_measures. Ids are Arrow strings, and numbers NumPy's."""
        ids = {"query_id": self.query_column(spell), "doc_id": spelled(self.docs, spell), **self.spans}
        if self.tag is not None:
            return ids | {"rank": self.ranks, "score": self.values}
        groups = {} if self.groups is None else {"subtopic_id": spelled(self.groups, spell)}
        marks = {} if self.judged_by is None else {"judged_by": _marks(self.judged_by, spell)}
        strata = {} if self.strata is None else {"stratum": _marks(self.strata, spell)}
        return ids | {"relevance": self.values} | groups | marks | strata


def _marks(marks: Ids, spell: Callable[[str], str] | None) -> Any:
    """There are few distinct ones."""
    codes, firsts = marks.factorize()
    return spelled(marks.take(firsts), spell).take(from_numpy(codes))


def unusual_rows(ids: Ids) -> Ints:
    """The few ids that may need quotes or be barred, so that the others are never looked at one by one."""
    data, offsets = ids.packed()
    is_unusual = (ids.lengths == 0) | np.isin(ids.data[ids.starts], list(_PLAIN_WITHIN))
    is_odd = np.frombuffer(data.tobytes().translate(_IS_ODD), bool)
    is_unusual[offsets.searchsorted(is_odd.nonzero()[0], "right") - 1] = True
    return np.flatnonzero(is_unusual)


def spelled(ids: Ids, spell: Callable[[str], str] | None) -> Any:
    if spell is None or not len(rows := unusual_rows(ids)):
        return ids.to_arrow()
    import pyarrow

    texts = ids.tolist()
    for row in rows.tolist():
        texts[row] = spell(texts[row])
    return pyarrow.array(texts, pyarrow.large_string())


def as_text(column: str | Array | Any) -> Any:
    """Numbers get the fewest digits that read back exactly."""
    if isinstance(column, str):
        return Ids.from_strings([column]).to_arrow()[0]
    return from_numpy(column).cast("large_string") if isinstance(column, np.ndarray) else column


def joined(parts: Sequence[Any], separator: str = "") -> Any:
    import pyarrow.compute

    return pyarrow.compute.binary_join_element_wise(*map(as_text, parts), as_text(separator))


def joined_within(texts: Any, offsets: Ints, separator: str) -> Any:
    """One text for each segment."""
    import pyarrow.compute

    lists = pyarrow.LargeListArray.from_arrays(from_numpy(offsets), texts)
    return pyarrow.compute.binary_join(lists, as_text(separator))


def write_text(file: BinaryIO, blocks: Iterable[T], text_of: Callable[[T], Any]) -> None:
    for text in map_ahead(text_of, blocks):
        offsets = text_offsets(text)
        file.write(memoryview(text.buffers()[2])[offsets[0] : offsets[-1]])


def lines(columns: Iterable[Any], separator: str) -> Any:
    *others, last = columns
    return joined([*others, last + "\n" if isinstance(last, str) else joined([last, "\n"])], separator)


def write_separated(
    file: BinaryIO, blocks: Sequence[Block], separator: str, choose: Callable[[dict[str, Any]], dict[str, Any]] = dict
) -> None:
    """A table with a header, of the columns that `choose` takes."""

    def spell(text: str) -> str:
        return csv_cell("'" + text if re.match(_FORMULA, text) else text, separator)

    file.write(separator.join(choose(blocks[0].columns())).encode() + b"\n")
    write_text(file, blocks, lambda block: lines(choose(block.columns(spell)).values(), separator))

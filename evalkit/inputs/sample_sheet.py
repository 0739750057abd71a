"""A sheet of sampled pairs that carries its own design.

The design is JSON, compressed and cut into a piece for each row. A cell of `SAMPLE_DESIGN` reads
`v1.ROW.ROWS.PIECE`, so the rows may be sorted, and one that is lost is missed.
"""

import json
import re
import zlib
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Floats, Ints
from evalkit.core.errors import InputError, LimitError, counted, samples, shown
from evalkit.core.ids import Ids
from evalkit.core.model_marks import is_marked, marks_among
from evalkit.core.options import hint
from evalkit.core.qrels import Qrels
from evalkit.inputs.column_names import SAMPLE_DESIGN, find_column
from evalkit.inputs.numbers import is_number
from evalkit.inputs.rows.table_qrels import grades_of
from evalkit.inputs.sheet_slips import stray_grade_notices
from evalkit.inputs.table import InputTable, Rows

VERSION = 1
MOST_POOLED = 1_000_000
# Where other runs rank a pooled document, down to here, is a clue to its grade.
CLUE_DEPTH = 100
# A spreadsheet cuts a cell at 32,767 characters.
# Of zlib. Its usual level takes several times as long on these lists of small numbers.
_LEVEL = 3
_LONGEST_PIECE = 32_000
_MOST_DESIGN_BYTES = 1 << 29
_CELL = re.compile(r"v(\d{1,9})\.(\d{1,9})\.(\d{1,9})\.([\w=-]*)", re.ASCII)
# Each skipped row widens the intervals, and past this share they would say nothing.
_MOST_SKIPPED = 0.1


class Design:
    """A pool, and how a sample of it was drawn.

    Attributes:
        pool: every pair, with the grade 0.
        ranks: three rows that say which pair, by which run, at which rank.
        drawn: the pairs of the sheet's rows. The first `settled` came in earlier rounds, the rest in random order.
        earlier: each pair's chance to have been drawn in those rounds.
        latest: its chance in the last round, if it had not been.
    """

    def __init__(
        self, pool: Qrels, depth: int, ranks: Ints, drawn: Ints, settled: int, earlier: Floats, latest: Floats
    ) -> None:
        self.pool, self.depth, self.ranks, self.drawn, self.settled = pool, depth, ranks, drawn, settled
        self.earlier, self.latest = earlier, latest

    def cells(self) -> list[str]:
        pair, run, rank = self.ranks[:, self.ranks[0].argsort(kind="stable")]
        numbers = {"sizes": self.pool.sizes, "votes": np.bincount(pair), "runs": run, "ranks": rank}
        document = {
            **{name: column.tolist() for name, column in (numbers | {"drawn": self.drawn}).items()},
            "queries": self.pool.queries.tolist(),
            "docs": self.pool.docs.tolist(),
            **{name: [float(f"{each:.4g}") for each in getattr(self, name)] for name in ("earlier", "latest")},
            "depth": self.depth,
            "settled": self.settled,
        }
        text = urlsafe_b64encode(zlib.compress(json.dumps(document, separators=(",", ":")).encode(), _LEVEL)).decode()
        rows = len(self.drawn)
        if (size := -(-len(text) // rows)) > _LONGEST_PIECE:
            least = len(text) // _LONGEST_PIECE + 1
            raise LimitError(f"a sheet needs {least:,} rows or more to carry a pool of {len(self.pool):,} documents")
        return [f"v{VERSION}.{row + 1}.{rows}.{text[row * size : (row + 1) * size]}" for row in range(rows)]

    @classmethod
    def from_text(cls, text: str, name: str) -> "Design":
        try:
            unpacker = zlib.decompressobj()
            found = json.loads(unpacker.decompress(urlsafe_b64decode(text), _MOST_DESIGN_BYTES))
            offsets, docs = segments.offsets_of(np.array(found["sizes"], np.int64)), Ids.from_strings(found["docs"])
            pool = Qrels.from_groups(Ids.from_strings(found["queries"]), offsets, docs, np.zeros(len(docs)), name=name)
            ranks = np.array([np.arange(len(docs)).repeat(found["votes"]), found["runs"], found["ranks"]], np.int64)
            chances = np.array([found["earlier"], found["latest"]], np.float64).reshape(2, len(docs))
            drawn = np.arange(len(docs))[found["drawn"]]
            if unpacker.eof and offsets[-1] == len(docs):
                return cls(pool, int(found["depth"]), ranks, drawn, int(found["settled"]), *chances)
        except (ValueError, LookupError, TypeError, OverflowError, RecursionError, zlib.error):
            pass
        raise InputError(f"{name}: the column {SAMPLE_DESIGN} was changed; copy it back from the sheet as it was drawn")


class SampleSheet:
    """The sample as far as it was judged. Blank rows at its end were never reached, which leaves a smaller sample.

    Attributes:
        order: the table's rows, as they were drawn.
        rows: the pairs that were reached.
        grades: theirs, which are NaN where a row was skipped.
        chances: for each pair of the pool, to be among them.
    """

    def __init__(self, table: InputTable, words: Mapping[str, float]) -> None:
        judged_by = find_column(table.names, "judged_by", table.name)
        cells = table.read(["query", "doc", "grade", SAMPLE_DESIGN, *filter(None, [judged_by])])
        order, text = _pieces(cells)
        self.name, self.table, self.order, self._cells, self._words = table.name, table, order, cells, words
        self.design = design = Design.from_text(text, self.name)
        if len(design.drawn) != len(order):
            raise InputError(f"{self.name}: the column {SAMPLE_DESIGN} is that of a sheet of another length")
        self._require_own_pairs(cells, order)
        grades = grades_of(cells, cells.names[2], words)[order]
        marks = marks_among(cells.optional_ids(cells.names[4])) if judged_by else None
        if marks is not None and len(rows := order[is_marked(marks)[order] & ~np.isnan(grades)]):
            cause = "this grade is model-labelled, and a sample needs people's; empty it"
            raise cells.error(int(rows.min()), f"{cause}, and give a model's labels as {hint('model_qrels')}")
        reached = max(int(np.flatnonzero(~np.isnan(grades)).max(initial=-1)) + 1, design.settled)
        self.rows, self.grades, self._lines = design.drawn[:reached], grades[:reached], cells.row_numbers[order]
        self._unreached = len(grades) - reached
        share = (reached - design.settled) / max(len(grades) - design.settled, 1)
        self.chances = design.earlier + (1 - design.earlier) * design.latest * share

    @cached_property
    def skipped(self) -> Ints:
        return np.flatnonzero(np.isnan(self.grades))

    def written_grades(self) -> Floats:
        """With words as numbers, but no number changed: a later round is read with the same `words` once more."""
        words = {word: grade for word, grade in self._words.items() if not is_number(word)}
        return grades_of(self._cells, self._cells.names[2], words)[self.order[: len(self.rows)]]

    def notices(self) -> list[str]:
        """Of odd grades and blank rows. Too many blanks are refused."""
        notices = stray_grade_notices(self.name, self.grades)
        if self._unreached:
            rows = counted(self._unreached, "row is", "rows are")
            notices.append(f"{self.name}: the last {rows} blank, so the sample is the first {len(self.rows):,}")
        if len(self.skipped):
            lines = samples(map(str, np.sort(self._lines[self.skipped])[:4]))
            rows = f"{counted(len(self.skipped), 'row was', 'rows were')} skipped (line {lines})"
            if len(self.skipped) > _MOST_SKIPPED * len(self.rows):
                raise InputError(
                    f"{self.name}: {rows}, and what people skip may differ from what they judge; fill them in, "
                    "with the lowest grade for what cannot be read. Only the rows that were drawn last may stay blank"
                )
            notices.append(f"{self.name}: {rows}; intervals allow for any grade there, so fill them in to narrow those")
        return notices

    def _require_own_pairs(self, cells: Rows, order: Ints) -> None:
        """A spreadsheet may respell an id, but another of the pool's shows that columns were sorted apart."""
        pool, drawn = self.design.pool, self.design.drawn
        queries = pool.row_queries().take(drawn)
        for column, own, every in ("query", queries, pool.queries), ("doc", pool.docs.take(drawn), pool.docs):
            known, found = set(every.tolist()), cells.text(column, allow_empty=True).to_pylist()
            for row, expected in zip(order.tolist(), own.tolist(), strict=True):
                if (cell := found[row].strip()) != expected and cell in known:
                    cause = f"the {column} is {shown(cell)}, but {SAMPLE_DESIGN} is that of {shown(expected)}"
                    raise cells.error(row, f"{cause}; sort whole rows only")


def _pieces(cells: Rows) -> tuple[Ints, str]:
    """The rows in the order that they were drawn, and the design's text."""
    found: dict[int, tuple[int, Any]] = {}
    for row, cell in enumerate(cells.text(SAMPLE_DESIGN, allow_empty=True).to_pylist()):
        if not (match := _CELL.fullmatch(cell.strip())):
            raise cells.error(row, f"this row was not drawn, or its {SAMPLE_DESIGN} was changed")
        if int(match[1]) != VERSION:
            raise cells.error(row, f"the sample has version {match[1]}, and this evalkit reads {VERSION}; upgrade it")
        if (first := found.setdefault(int(match[2]), (row, match))[0]) != row:
            raise cells.error(row, f"this row is also {cells.place(first)}; give each pair one grade")
    count = int(next(iter(found.values()))[1][3])
    if len(found) < count:
        lost = counted(count - len(found), "row is", "rows are")
        raise InputError(f"{cells.name}: {lost} missing of the {count:,} that were drawn; put them back, even if blank")
    rows, matches = zip(*(found[number] for number in sorted(found)), strict=True)
    return np.array(rows), "".join(match[4] for match in matches)

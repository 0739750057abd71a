"""Qrels from the columns of any table."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Floats
from evalkit.core.errors import InputError, counted, shown
from evalkit.core.ids import Ids
from evalkit.core.model_marks import MOST_GRADES, Mark, is_marked, marks_among, repeated
from evalkit.core.notices import Shareable
from evalkit.core.options import hint
from evalkit.core.parallel import map_ahead
from evalkit.core.qrels import DETAILS_OF, Qrels
from evalkit.inputs.column_names import key
from evalkit.inputs.numbers import is_number
from evalkit.inputs.options import Reading
from evalkit.inputs.roles import Roles
from evalkit.inputs.rows import flattening
from evalkit.inputs.rows.details import read_details
from evalkit.inputs.rows.id_columns import doc_ids, query_ids
from evalkit.inputs.sheet_slips import SHEET_COLUMNS, refuse_rounded_ids, stray_grade_notices
from evalkit.inputs.table import CellError, InputTable, Rows

_NTCIR_LEVELS = {f"l{level}": float(level) for level in range(10)}


def flat(table: InputTable, roles: Roles, reading: Reading) -> InputTable:
    """With a row to each judgment."""
    if reading.grades and not roles.value:
        raise InputError(f"{table.name}: has no grades, so {hint('grades')} cannot apply")
    return flattening.flat(table, roles, needs_all=not (roles.value or reading.columns("qrels")))


def settle_match(name: str, roles: Roles, reading: Reading, is_vouched: bool = False) -> tuple[str, Roles]:
    """How results will meet these judgments, and the roles with just the details that this needs."""
    paths, chosen = roles.details.rows, reading.columns("qrels")
    has_pages = paths.get("first_page") != paths.get("last_page")
    usual = "span" if "start" in paths else "page" if has_pages else "text" if roles.has_only_texts else "id"
    named = [match for match, needs in DETAILS_OF.items() if any(chosen.get(it, "none") != "none" for it in needs)]
    match = reading.match or next(iter(named), "id" if is_vouched else usual)
    if match == "text" and "text" not in paths and (is_vouched or "doc" in chosen or _may_be_texts(roles)):
        paths = {"text": roles.doc[0]}
    if missing := [role for role in DETAILS_OF[match] if role not in paths]:
        fix = hint("qrels_columns", ",".join(f"{role}=COLUMN" for role in missing))
        raise InputError(f"{name}: has no {match}s to match by; name them with {fix}")
    details = roles.details._replace(rows={role: paths[role] for role in DETAILS_OF[match]})
    # A text is the same answer whichever document it stands in.
    doc = (paths["text"],) if match == "text" else roles.doc
    return match, roles._replace(doc=doc, details=details, group=roles.group if match == "id" else None)


def _may_be_texts(roles: Roles) -> bool:
    """Whether the documents' column may hold texts: it is not called an id, and no span or page lies within it."""
    is_id = key(roles.doc[0].rpartition(".")[2]).endswith(("id", "ids", "docno", "docnos"))
    return not (is_id or {"start", "first_page"} & roles.details.rows.keys())


def table_qrels(table: InputTable, roles: Roles, words: Mapping[str, float]) -> Qrels:
    """The rows as they stand, repeats and conflicts included, from a table with a row to each judgment."""

    def parse(piece: Callable[[], Rows]) -> tuple[Qrels, int]:
        part, empty = rows_qrels(piece(), roles, words, table.is_vouched)
        part = part.compact()
        part.docs.hashes()  # The check and the index need them, and here the ids are in this core's cache.
        return part, empty

    if not (parts := list(map_ahead(parse, table.pieces(roles.paths)))):
        raise InputError(f"{table.name}: the qrels are empty")
    notices = [*table.notices, *empty_grades_notices(table.name, sum(empty for _, empty in parts))]
    qrels = Qrels.concatenate([part for part, _ in parts])
    return qrels.replace(notices=notices + (stray_grade_notices(table.name, qrels.grades) if _is_sheet(roles) else []))


def _is_sheet(roles: Roles) -> bool:
    return (*roles.query, *roles.doc, roles.value) == tuple(SHEET_COLUMNS)


def empty_grades_notices(name: str, count: int) -> list[str]:
    rows = counted(count, "row has no grade and is", "rows have no grade and are")
    return [Shareable(f"{name}: {rows} unjudged")] if count else []


def rows_qrels(rows: Rows, roles: Roles, words: Mapping[str, float], is_vouched: bool = False) -> tuple[Qrels, int]:
    """The rows that have a grade, and how many have none."""
    grades = np.ones(len(rows)) if roles.value is None else grades_of(rows, roles.value, words)
    count = len(grades)
    is_graded = ~np.isnan(grades) if count and np.isnan(grades.min()) else None
    if is_graded is not None:
        rows, grades = rows.take(is_graded.nonzero()[0]), grades[is_graded]
    if _is_sheet(roles) and not is_vouched:
        refuse_rounded_ids(rows)
    docs, (queries, offsets) = doc_ids(rows, roles.doc, roles.has_only_texts), query_ids(rows, roles.query)
    marks = _marks(rows, roles.judged_by, words) if roles.judged_by else None
    fields: dict[str, Any] = {"lines": rows.lines, "name": rows.name, "judged_by": marks}
    fields["strata"] = rows.optional_ids(roles.stratum) if roles.stratum else None
    if roles.group:
        labels = (_groups(rows, column) for column in (roles.group, roles.subgroup) if column)
        per_row = queries.take(segments.segment_of(offsets))
        qrels = Qrels.from_grouped_rows(per_row, docs, grades, *labels, **fields)
    else:
        details = read_details(rows, roles.details.rows)
        qrels = Qrels.from_groups(queries, offsets, docs, grades, details=details, **fields)
    return qrels, count - len(grades)


def _groups(rows: Rows, column: str) -> Ids:
    """A model's mark stands where TREC's qrels otherwise have 0, and names no group."""
    groups = rows.ids(column, what="the group")
    if (marks := marks_among(groups)) is None:
        return groups
    return Ids.concatenate([groups, repeated("0", 1)]).take(np.where(is_marked(marks), len(groups), range(len(groups))))


def _marks(rows: Rows, column: str, words: Mapping[str, float]) -> Ids | None:
    """Grades that are changed on reading are on another scale than the one that a mark names."""
    marks = marks_among(rows.optional_ids(column)) if rows.may_hold("=") else None
    if marks is None or not words:
        return marks

    def rescaled(mark: Mark) -> Mark:
        if mark.scale is None or not 0 < mark.scale[1] - mark.scale[0] <= MOST_GRADES:
            return mark._replace(scale=None)
        grades = regraded(np.arange(mark.scale[0], mark.scale[1] + 1.0), words)
        return mark._replace(scale=None if (grades % 1).any() else (int(grades.min()), int(grades.max())))

    codes, firsts = marks.factorize()
    return Ids.from_strings([text and str(rescaled(Mark.read(text))) for text in marks.take(firsts)]).take(codes)


def grades_of(rows: Rows, column: str, words: Mapping[str, float]) -> Floats:
    """NaN where a cell is empty. A cell that is one of the `words`, or one of NTCIR's levels, has its grade."""
    if not words:
        with suppress(CellError):
            return rows.numbers(column, allow_missing=True, what="the grade")
    import pyarrow.compute as pc

    known = _NTCIR_LEVELS | dict(words)
    distinct = pc.utf8_trim_whitespace(rows.text(column, allow_empty=True)).combine_chunks().dictionary_encode()
    named = np.array([known.get(word.casefold(), np.nan) for word in distinct.dictionary.to_pylist()])
    grades: Floats = named[distinct.indices.to_numpy()]
    if len(others := np.isnan(grades).nonzero()[0]):
        unnamed = rows.take(others)
        try:
            grades[others] = regraded(unnamed.numbers(column, allow_missing=True, what="the grade"), words)
        except CellError as error:
            word = distinct[int(others[error.rows[0]])].as_py()
            fix = f"; give each word its grade, as in {hint('grades', f'{shown(word)}=1')}" * word[:1].isalpha()
            causes = dict(zip(others[error.rows].tolist(), error.rows, strict=True))
            cause_of = error.cause_of
            raise CellError(f"{error}{fix}", list(causes), lambda row: cause_of(causes[row])) from None
    return grades


def regraded(grades: Floats, words: Mapping[str, float]) -> Floats:
    """A word may be a number, as in `4=3`."""
    changed = grades
    for word, grade in words.items():
        if is_number(word) and "," not in word:
            changed = np.where(grades == float(word), grade, changed)
    return changed

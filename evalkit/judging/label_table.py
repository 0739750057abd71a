"""A table of labels as a row for each label, whether it has that shape or a column for each assessor."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow

from evalkit.core.arrays import Ints
from evalkit.core.errors import InputError, samples, shown
from evalkit.core.options import hint, refuse_unused
from evalkit.inputs.column_names import SAMPLE_DESIGN, find_column, key, named_column, usual_names
from evalkit.inputs.table_reader import InputTable, open_table
from evalkit.online.log import Log, column_for, optional_column_for
from evalkit.online.metrics import listed

_NO_ASSESSORS = ("score", "distance", "rank", "iteration", "subtopic", "time", "title", "text", "query", "doc")


class LabelTable(NamedTuple):
    """`item`, `query` and `label` name columns of `log`. `assessors` has each row's place in `names`.

    Where there is no `item`, each row of the source is one. `is_guessed` says that nothing named the assessors.
    """

    log: Log
    item: str | None
    query: str | None
    label: str
    assessors: Ints
    names: list[str]
    is_guessed: bool = False
    is_sample: bool = False


def open_labels(source: Any, options: Mapping[str, Any]) -> LabelTable:
    """With neither an assessor column nor a label column, the table has a column for each assessor."""
    assessor, item, label, chosen = map(options.get, ("assessor", "item", "label", "assessor_columns"))
    chosen = [name.strip() for name in chosen.split(",")] if isinstance(chosen, str) else list(map(str, chosen or ()))
    expected = [*listed(assessor), *listed(item), *listed(label), *chosen]
    expected += usual_names("assessor", "query", "doc", "grade")
    sheet = open_table(source, expect=expected, name="the labels", encoding=options.get("encoding"))
    if "assessor_columns" in options:
        refuse_unused(options, ("assessor", "label"), "is for a table with a row per label")
        return _column_each(sheet, item, [named_column(sheet.names, name, sheet.name) for name in chosen])
    if (assessor := optional_column_for(sheet, "assessor", assessor)) is not None:
        return _row_each(sheet, assessor, item, label)
    if label is not None:
        raise _no_assessor(sheet.name, sheet.names)
    return _column_each(sheet, item, None, isinstance(source, list | tuple))


def require_one_scale(table: LabelTable, codes: Ints) -> None:
    """A column of notes or times is no assessor: half of each one's labels must be ones that others give.

    Nor is a column that never changes, beside two that do.
    """
    counts = np.zeros((len(table.names), codes.max() + 1), np.int64)
    np.add.at(counts, (table.assessors, codes), 1)
    is_odd = 2 * (counts * (counts == counts.sum(axis=0))).sum(axis=1) > counts.sum(axis=1)
    if is_odd.any():
        cause = f"most values of {shown(table.names[is_odd.argmax()])} are in no other column"
        raise _no_assessor(table.log.name, table.names, f", and {cause}")
    is_constant = (np.count_nonzero(counts, axis=1) == 1) & (counts.sum(axis=1) > 1)
    if is_constant.any() and np.count_nonzero(~is_constant) > 1:
        cause = f"{shown(table.names[is_constant.argmax()])} has only one value"
        raise _no_assessor(table.log.name, table.names, f", and {cause}")


def _row_each(sheet: InputTable, assessor: str, item: str | None, label: str | None) -> LabelTable:
    rest = [name for name in sheet.names if name != assessor]
    item = column_for(sheet, "item", item) if item else find_column(rest, "doc", sheet.name, hint("item"))
    label = column_for(sheet, "label", label) if label else find_column(rest, "grade", sheet.name, hint("label"))
    if item is None or label is None:
        role = "item" if item is None else "label"
        raise InputError(f"{sheet.name}: no {role} column among {samples(sheet.names, 10)}; name it with {hint(role)}")
    if len({assessor, item, label}) < 3:
        named = f"{hint('assessor')}, {hint('item')} and {hint('label')}"
        raise InputError(f"{sheet.name}: name three different columns with {named}")
    query = find_column([name for name in rest if name not in (item, label)], "query", sheet.name)
    log = Log(sheet, [assessor, item, *listed(query)], [label])
    codes, names = log.coded(assessor, None)
    return LabelTable(log, item, query, label, codes.astype(np.int64), names, is_sample=SAMPLE_DESIGN in sheet.names)


def _column_each(
    sheet: InputTable, item: str | None, chosen: list[str] | None, are_records: bool = False
) -> LabelTable:
    # pandas writes its index as a column with no name.
    rest = [name for name in sheet.names if name and not name.startswith("Unnamed: ") and name not in (chosen or ())]
    if item is None:
        item = find_column(rest, "doc", sheet.name, hint("item")) or find_column(rest, "id", sheet.name, hint("item"))
    else:
        item = column_for(sheet, "item", item)
    query = find_column([name for name in rest if name != item], "query", sheet.name)
    keys = [*listed(item), *listed(query)]
    others = set(map(key, [*keys, *usual_names(*_NO_ASSESSORS)]))
    names = [name for name in rest if key(name) not in others] if chosen is None else chosen
    if chosen is None and (len(names) < 2 or find_column(rest, "grade", sheet.name, hint("label"))):
        raise _no_assessor(sheet.name, sheet.names)
    if chosen is None and item is None and are_records:
        cause = "each dict may hold one item's labels or one assessor's"
        raise InputError(
            f"{sheet.name}: {cause}; name the assessors with {hint('assessor_columns')}, or give each a list"
        )
    if len({*names, *keys}) < max(len(names), 2) + len(keys):
        raise InputError(f"{hint('assessor_columns')} names two columns or more, each once, and not the item's")
    log, label = Log(sheet, keys, names), "a label"
    if chosen is None:
        log.notices.append(f"took the columns {samples(names, 10)} for assessors")
    cells = [log.text(name, allow_empty=True).cast(pyarrow.large_string()) for name in names]
    count, log.columns = len(log), {name: log.columns[name] for name in keys}
    log.select(np.tile(np.arange(count), len(names)))
    log.columns = {**log.columns, label: pyarrow.chunked_array([chunk for each in cells for chunk in each.chunks])}
    return LabelTable(log, item, query, label, np.arange(len(names)).repeat(count), names, chosen is None)


def _no_assessor(source: str, columns: Sequence[str], also: str = "") -> InputError:
    return InputError(
        f"{source}: no assessor column among {samples(columns, 10)}{also}; name it with {hint('assessor')}, or name a "
        f"column for each assessor with {hint('assessor_columns')}, or give a qrels file for each"
    )

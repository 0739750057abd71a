"""The features that come from columns of the documents.

A column is a feature if its filled cells are all numbers, all dates, or all true or false. It keeps its name, or
becomes `field_NAME` if that is taken. A date becomes days since 1970, so that newer is larger. A missing value becomes
the column's median, with a notice.
"""

from collections.abc import Iterable
from typing import Any

from evalkit.core.arrays import Floats
from evalkit.core.errors import InputError
from evalkit.inputs.dates import holds_dates, read_days
from evalkit.inputs.numbers import count_kinds
from evalkit.inputs.table_reader import InputTable, Rows


class NumericFields:
    """Gathers the columns `names` block by block, and lets go of one as soon as it shows itself to be text.

    `nested` has those that are neither, such as lists and images.
    """

    def __init__(self, table: InputTable, names: Iterable[str]) -> None:
        self._table = table
        self._parts: dict[str, list[Rows]] = {name: [] for name in sorted(names)}
        self.nested: set[str] = set()

    @property
    def names(self) -> list[str]:
        return list(self._parts)

    def add(self, rows: Rows) -> None:
        for name in self.names:
            if not _is_plain(column := rows.column(name)):
                self.nested.add(name)
            if name not in self.nested and (_is_numeric(rows, name) or holds_dates(rows, name)):
                self._parts[name].append(Rows(rows.name, {name: column}, rows.lines, decimal=rows.decimal))
            else:
                del self._parts[name]

    def values(self, notices: list[str]) -> dict[str, Floats]:
        """A missing value is NaN. A column that falls just short gets a notice, not an error: a search needs none."""
        numbers = {}
        for name, parts in self._parts.items():
            try:
                rows = self._table.join(parts)
                numbers[name] = (
                    read_days(rows, name) if holds_dates(rows, name) else rows.numbers(name, allow_missing=True)
                )
            except InputError as error:
                notices.append(f"{error}; the field is no feature")
        return numbers


def _is_plain(column: Any) -> bool:
    import pyarrow

    return not pyarrow.types.is_nested(column.type) and "binary" not in str(column.type)


def _is_numeric(rows: Rows, name: str) -> bool:
    """A few words do not rule a column out here, so that `values` can name them."""
    import pyarrow.compute as pc

    numbers, words = count_kinds(rows.column(name))
    if words and words >= numbers:
        truths = pc.match_substring_regex(rows.text(name, allow_empty=True), "(?i)^(true|false)$")
        return bool(2 * pc.sum(truths).as_py() > words)
    return True

"""The options that say where assessors' labels are."""

from collections.abc import Sequence
from typing import Annotated, TypedDict

from evalkit.core.options import Option
from evalkit.inputs.options import QrelsReading


class LabelColumns(TypedDict, total=False):
    assessor: Annotated[str | None, Option("a table's column of who judged", "COLUMN")]
    item: Annotated[str | None, Option("its column of what was judged", "COLUMN")]
    label: Annotated[str | None, Option("its column of grades or words", "COLUMN")]
    assessor_columns: Annotated[
        str | Sequence[str] | None, Option("in a table with a column for each assessor, those to use", "COLUMN,...")
    ]


class LabelOptions(LabelColumns, QrelsReading, total=False):
    """Columns with usual names need not be named."""

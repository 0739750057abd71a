"""The ids to assign, from a file. An id that is changed on the way would get another arm than in the live service."""

import re
from typing import Any

from evalkit.core.errors import InputError, shown
from evalkit.core.options import hint
from evalkit.inputs.column_names import find_column, key, require_column, usual_names
from evalkit.inputs.file_types import container_of
from evalkit.inputs.files import as_input_file
from evalkit.inputs.table_reader import open_table
from evalkit.inputs.whole_text import read_text
from evalkit.online.spoiled_ids import ROUNDED_ID

_FROM_FLOAT = re.compile(f"(?m)^(?:[0-9]+[.,]0|{ROUNDED_ID})$")


def read_units(source: Any, column: str | None) -> list[str]:
    """The ids in a file.

    A file of ids is a table with a column such as `user_id` or `id`, or else has one id on each line. An id that was
    saved as a number, such as `1001.0`, is refused, since it would hash differently. In CSV and TSV output, an id that
    a spreadsheet would run as a formula starts with an apostrophe: `-abc` does, but `-17` does not. JSON has every id
    as it is.
    """
    file, usual = as_input_file(source), usual_names("unit", "id")
    sheet = open_table(file, expect=usual if column is None else [column], header=None if column is None else True)
    if column is None and (container_of(file) != "text" or set(map(key, usual)) & set(map(key, sheet.names))):
        column = find_column(sheet.names, "id", sheet.name, hint("unit"))
        column = find_column(sheet.names, "unit", sheet.name, hint("unit")) or column
        column = column or require_column(sheet.names, "unit", sheet.name, hint("unit"))
    if column is not None:
        ids = sheet.read([column]).ids(column).tolist()
    else:
        text = read_text(file)
        if mark := re.search('[\t,;"]', text):
            line = text.count("\n", 0, mark.start()) + 1
            raise InputError(
                f"{file.name}, line {line}: not one bare id; give a table a header and name its {hint('unit')}"
            )
        ids = list(filter(None, map(str.strip, text.split("\n"))))
    whole = "\n".join(ids)
    if ("." in whole or "," in whole) and (spoiled := _FROM_FLOAT.search(whole)):
        raise InputError(f"{file.name}: the id {shown(spoiled[0])} was saved as a number; export the ids as text")
    return ids

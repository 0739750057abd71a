"""What goes wrong where people type grades into a spreadsheet."""

import numpy as np

from evalkit.core.arrays import Floats
from evalkit.core.errors import counted, samples, shown
from evalkit.inputs.table import Rows

# The columns of the sheets that `pool` writes.
SHEET_COLUMNS = {role: role for role in ("query", "doc", "grade")}
_USUAL_TOP, _MOST_STRAY = 5, 0.02


def stray_grade_notices(name: str, grades: Floats) -> list[str]:
    """Of a few grades of two digits on a scale of one, as when a key is struck twice."""
    stray = grades[grades > _USUAL_TOP]
    if not 0 < len(stray) <= _MOST_STRAY * len(grades) or stray.min() < 10:
        return []
    rows, found = counted(len(stray), "row has", "rows have"), samples(f"{each:g}" for each in np.unique(stray))
    return [f"{name}: {rows} a grade far above the others, which counts as it stands but may be a typo: {found}"]


def refuse_rounded_ids(rows: Rows) -> None:
    if rows.may_hold("+"):
        import pyarrow.compute as pc

        for column in "query", "doc":
            cells = rows.text(column, allow_empty=True)
            if (row := pc.index(pc.match_substring_regex(cells, r"^\d([.,]\d+)?E\+\d\d$"), True).as_py()) >= 0:
                cause = f"the {column} {shown(cells[row].as_py())} is a long id that a spreadsheet has rounded"
                raise rows.error(row, f"{cause}; copy the column back from the sheet as it was written, as text")

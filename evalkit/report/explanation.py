"""An explanation as one self-contained page."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from evalkit.core.arrays import Floats
from evalkit.core.escaping import printable
from evalkit.core.notices import for_page
from evalkit.core.result_table import Table
from evalkit.report.html import render_page, without_folders
from evalkit.report.rankings import rankings_data

if TYPE_CHECKING:
    from evalkit.explaining.cases import Rankings

_SCRIPTS = ("address", "charts", "numbers", "tables", "rankings", "explanation")


def explanation_page(
    summary: Mapping[str, Any],
    overview: Sequence[Table | str],
    rankings: "Rankings",
    columns: Mapping[str, Floats],
    notices: Sequence[str],
) -> str:
    """`columns` have a value for each of the cases. The first of `overview` is the finding."""
    names = [run["run"] for run in summary["runs"]]
    data = {
        "runs": list(map(printable, names)),
        "measure": printable(summary["measure"]),
        "sign": -1 if summary["lower_is_better"] else 1,
        "queries": [printable(case.query) for case in rankings.cases],
        "texts": [case.text for case in rankings.cases],
        "columns": {name: values.tolist() for name, values in columns.items()},
        "rankings": rankings_data([rankings]),
    }
    return render_page(
        "explanation.html",
        title=" against ".join(reversed(names)) if len(names) > 1 else f"What {names[0]} found and missed",
        scripts=[f"{name}.js" for name in _SCRIPTS],
        summary=summary,
        overview=[
            each if isinstance(each, str) else _with_capitals(each, [*names, summary["measure"]]) for each in overview
        ],
        data=data,
        qrels=os.path.basename(os.path.normpath(summary["qrels"])),
        notices=for_page(notices),
        public=without_folders,
    )


def _with_capitals(table: Table, names: Sequence[str]) -> Table:
    """The `names` of the runs and the measure stay as they are."""
    heading, *rows = (
        [cell.capitalize() if isinstance(cell, str) and cell not in names else cell for cell in row]
        for row in (table.columns, *table.rows)
    )
    return Table(list(map(str, heading)), rows)

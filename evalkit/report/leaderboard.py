"""A leaderboard as one self-contained page."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from markupsafe import Markup

from evalkit.core.escaping import printable
from evalkit.inputs.output import PathLike
from evalkit.report.files import board_files, check_board_files
from evalkit.report.html import render_page, write_page
from evalkit.report.leaderboard_plots import save_plots

if TYPE_CHECKING:
    from evalkit.boards.board import Leaderboard

# Per-query values take about 7 bytes each. Further measures are embedded while the total stays within the first
# number, and the first measure alone up to the second.
ROOMY_VALUES, MAX_VALUES = 500_000, 5_000_000
_FOLDERS = re.compile(r"(?<![^\s'])(?:/|[A-Za-z]:\\)[^:,]*[/\\]")


def publish(
    board: "Leaderboard",
    folder: PathLike,
    *,
    plots: str | None = None,
    force: bool = False,
    inputs: Iterable[object] = (),
) -> Path:
    """Write `index.html`, and with a `plots` format the plots, in `folder`. Returns the page's path."""
    inputs = list(inputs)
    check_board_files(folder, plots, force=force, inputs=inputs)
    files, page = board_files(folder, plots), leaderboard_page(board)
    if plots is not None:
        save_plots(board, files, force=force)
    write_page(files["page"], page, force=force)
    return files["page"]


def leaderboard_page(board: "Leaderboard") -> str:
    data = _script_data(board)
    ends = [end for row in board.rows for end in row.get("ci", ())]
    low, high = min(ends, default=0), max(ends, default=0)
    top = [row.get("tied_with_leader", False) for row in board.rows]
    return render_page(
        "leaderboard.html",
        title=board.title,
        scripts=["charts.js", "standings.js", "matrix.js", "pair.js"],
        board=board,
        data=data,
        top_has_gaps=top != sorted(top, reverse=True),
        breakable=_breakable,
        percent=lambda value: f"{100 * (value - low) / (high - low or 1):.1f}%",
        # The folders of the machine that made a page are nothing to its readers.
        public=lambda message: _FOLDERS.sub("", message),
    )


def _breakable(name: str) -> Markup:
    """Escaped, and free to wrap between its parts."""
    return Markup("<wbr>").join(re.split(r"(?<=[_/.])", printable(name)))


def _script_data(board: "Leaderboard") -> dict[str, Any]:
    size = len(board.rows) * len(board.queries)
    labels = (
        list(board.values)[: max(ROOMY_VALUES // size, 1)] if len(board.rows) > 1 and 0 < size <= MAX_VALUES else []
    )
    return {
        "label": "mean " * bool(board.collections) + "".join(board.measures[:1]),
        "runs": [
            {key: row.get(key) for key in ("rank", "ci", "rank_ci", "tied_with_leader")}
            | {"name": printable(row["run"]), "score": row["summary"][board.measures[0]]}
            for row in board.rows
        ],
        "queries": [printable(query) for query in board.queries] if labels else [],
        "texts": [board.texts.get(query, "") for query in board.queries] if labels and board.texts else None,
        "values": [[label, _compact(board.values[label])] for label in labels],
        "curves": [
            {name: curve | {"y": _compact(curve["y"])} for name, curve in curves.items()} for curves in board.curves
        ],
        "tests": None if board.p_adjusted is None else _tests(board.p_adjusted, board.outcomes),
    }


def _compact(values: Any) -> list[Any]:
    return list(np.nan_to_num(np.round(values, 6)).tolist())


def _tests(p_adjusted: Any, outcomes: Any) -> dict[str, Any]:
    """For each run, its pairs with the runs above it. An outcome is "+" where it is better and "-" where worse."""
    return {
        "p": [[float(f"{p:.3g}") if p > 1e-5 else 0 for p in row[:at]] for at, row in enumerate(p_adjusted.tolist())],
        "outcomes": ["".join("=+-"[outcome] for outcome in row[:at]) for at, row in enumerate(outcomes.tolist())],
    }

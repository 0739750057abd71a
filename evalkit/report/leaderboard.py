"""A leaderboard as one self-contained page."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from markupsafe import Markup

from evalkit.core.errors import InputError
from evalkit.core.escaping import printable
from evalkit.core.notices import Shareable, for_page
from evalkit.inputs.output import PathLike
from evalkit.report.files import board_files, check_board_files, rewriting_board
from evalkit.report.html import render_page, without_folders, write_page
from evalkit.report.leaderboard_plots import save_plots
from evalkit.report.rankings import rankings_data

if TYPE_CHECKING:
    from evalkit.boards.board import Leaderboard

# A query's value or a pair's test takes about 7 bytes. Further measures are embedded while the total stays within the
# first number, and the first measure's values alone up to the second.
ROOMY_VALUES, MAX_VALUES = 500_000, 5_000_000
_LINE = re.compile(r"[^:]*, line ([\d,]+):")
SCRIPTS = ("address", "charts", "readout", "numbers", "tables", "rankings", "board", "standings", "matrix", "pair")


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
    with rewriting_board(folder, board.notices, force=force):
        if plots is not None:
            save_plots(board, files, force=force)
        write_page(files["page"], page, force=force)
    return files["page"]


def leaderboard_page(board: "Leaderboard") -> str:
    return render_page("leaderboard.html", scripts=[f"{name}.js" for name in SCRIPTS], **page_context(board))


def page_context(board: "Leaderboard") -> dict[str, Any]:
    """What `leaderboard.html` is filled with, here and on the server's live board."""
    data = _script_data(board)
    ends = [end for row in board.rows for end in row.get("ci", ())]
    low, high = min(ends, default=0), max(ends, default=0)
    top = [row.get("tied_with_leader", False) for row in board.rows]
    extra_depth, pool_flags = board.pool_flags()
    return dict(  # noqa: C408
        title=board.title,
        board=board,
        data=data,
        notices=for_page(board.notices),
        failures=[(each["run"], _public_cause(each["cause"])) for each in board.failures],
        has_numbered_queries=not all(_is_named(board, query) for query in board.queries),
        top_has_gaps=top != sorted(top, reverse=True),
        pool_flags=pool_flags,
        extra_depth=extra_depth,
        breakable=_breakable,
        percent=lambda value: f"{100 * (value - low) / (high - low or 1):.1f}%",
        public=without_folders,
    )


def _breakable(name: str) -> Markup:
    """Escaped, and free to wrap between its parts."""
    return Markup("<wbr>").join(re.split(r"(?<=[_/.])", printable(name)))


def _public_cause(cause: str) -> str:
    """An error may quote the run or the qrels, so a page gives only its line."""
    if isinstance(cause, Shareable):
        return cause.in_page
    line = _LINE.match(cause)
    return f"it could not be scored{f' (line {line[1]})' if line else ''}; the command that made this page says why"


def _is_named(board: "Leaderboard", query: str) -> bool:
    """A query's id can be a person's address, or what a person typed."""
    return board.shows_query_ids or query in board.texts


def _query_names(board: "Leaderboard") -> list[str]:
    sizes = {f"{name} ": size for name, size in board.collections.items()} or {"": len(board.queries)}
    places = (f"{collection}#{place + 1}" for collection, size in sizes.items() for place in range(size))
    pairs = zip(board.queries, places, strict=True)
    return [printable(query if _is_named(board, query) else place) for query, place in pairs]


def _script_data(board: "Leaderboard") -> dict[str, Any]:
    runs = len(board.rows)
    size = runs * len(board.queries)
    has_values = runs > 1 and 0 < size <= MAX_VALUES
    room = ROOMY_VALUES // (size + runs * (runs - 1) // 2) if has_values else 0
    labels = list(board.values)[:room] or board.measures[:1]
    return {
        "runs": [
            {key: row.get(key) for key in ("rank", "ci", "rank_ci", "tied_with_leader")}
            | {"name": printable(row["run"])}
            for row in board.rows
        ],
        "measures": [
            _measure(board, label) | {"values": _compact(board.values[label]) if has_values else None}
            for label in labels
        ],
        "collections": _collections(board),
        "queries": _query_names(board) if has_values else [],
        "texts": [board.texts.get(query, "") for query in board.queries] if has_values and board.texts else None,
        "rankings": rankings_data(board.rankings) if board.rankings and has_values else None,
        "curves": [
            {name: curve | {"y": _compact(curve["y"])} for name, curve in curves.items()} for curves in board.curves
        ],
    }


def _collections(board: "Leaderboard") -> list[dict[str, Any]]:
    """The first measure's scores and tests on each collection."""
    found, label = board.collection_tests(), "".join(board.measures[:1])
    return [
        {"name": printable(name), "scores": [row["collections"][name][label] for row in board.rows]}
        | {"tests": _tests(each.p_adjusted, each.leans)}
        for name, each in (found.tests.items() if found else ())
    ]


def _measure(board: "Leaderboard", label: str) -> dict[str, Any]:
    measure = {
        "label": printable(label),
        "title": "mean " * bool(board.collections) + printable(label),
        # A percentile is of all the queries, and each has a plain value.
        "by_query": printable(label.partition("(")[0] if label in board.percentiles else label),
        "unjudged": [row.get("coverage", {}).get(label) for row in board.rows],
        "sign": board.sign_of(label),
        "scores": np.nan_to_num([row["summary"][label] for row in board.rows]).tolist(),
    }
    if label == board.measures[0] and board.outcomes is not None:
        return measure | {
            "tests": _tests(board.p_adjusted, board.sign * board.outcomes),
            "method": board.statistics["description"],
        }
    try:
        tests = board.pair_tests(label)
    except InputError as error:
        return measure | {"untested": str(error)}
    return measure | {
        "tests": _tests(tests.p_adjusted, tests.leans),
        "method": tests.tests.description,
        "cautions": tests.tests.notices,
    }


def _compact(values: Any) -> list[Any]:
    return list(np.nan_to_num(np.round(values, 6)).tolist())


def _tests(p_adjusted: Any, leans: Any) -> dict[str, Any]:
    """For each run, its pairs with the runs above it. It leans "+" where it is significantly higher, or "-"."""
    return {
        "p": [[float(f"{p:.3g}") if p > 1e-5 else 0 for p in row[:at]] for at, row in enumerate(p_adjusted.tolist())],
        "leans": ["".join("=+-"[lean] for lean in row[:at]) for at, row in enumerate(leans.tolist())],
    }

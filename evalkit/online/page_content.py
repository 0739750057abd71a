"""All that an experiment's page is given. A page is passed on, so nothing reaches it that is not named here.

The page names the file, columns, arms and periods, and holds no other id or value from the log's rows. A check gives a
line number instead. A notice that quotes cells does so in full only in the command's output and in Python.

Green and red appear only where a direction was stated. The charts over time have a panel for each metric and arm, up to
24 at once. They show the cumulative effect and the effect within each period, or a switchback's periods. A value and
its interval can be read by pointer, by touch, with the slider's arrow keys or in a table. The chosen metric, arm and
period are in the page's address, so a link opens the same view.

A period does not set a chart's axis if it has under a twentieth of the usual size, or an interval over five times the
usual width. An arrow marks what runs off the axis.
"""

import math
import os
from collections.abc import Sequence
from typing import Any

from evalkit.core.cell_text import p_cell
from evalkit.core.notices import Shareable, for_page
from evalkit.core.result_table import Styled
from evalkit.online.experiment_text import has_lifts, interval_words, is_partial, open_ended, outcome, places
from evalkit.online.verdicts import Finding

_POINT_KEYS = ("start", "units", "difference", "cumulative_units", "cumulative_difference", "value", "rows")


def page_content(result: dict[str, Any], findings: Sequence[Finding], source: str) -> dict[str, Any]:
    """From the result's JSON form."""
    method, by_metric, points = result["method"], dict[str, list[Any]](), dict[tuple[str, str], list[Any]]()
    for row in result["metrics"]:
        by_metric.setdefault(row["metric"], []).append(row)
    for point in result["over_time"]:
        ends = {key: open_ended(point[key], method["alternative"]) for key in ("ci", "cumulative_ci") if key in point}
        shown = {key: point[key] for key in _POINT_KEYS if key in point}
        points.setdefault((point["metric"], point["arm"]), []).append(shown | ends)
    return {
        "design": result["design"],
        # The folders are nothing to a reader.
        "file": os.path.basename(source) if os.path.isfile(source) else "",
        "passed": result["passed"],
        "checks": [{"status": check["status"], "text": _check_text(check)} for check in result["checks"]],
        "notices": for_page(result["notices"]),
        "findings": [finding._asdict() for finding in findings],
        "arms": result["arms"],
        "method": method,
        "metrics": [_metric(name, rows, result) for name, rows in by_metric.items()],
        "starts": list(dict.fromkeys(point["start"] for point in result["over_time"])),
        "series": [{"metric": metric, "arm": arm, "points": each} for (metric, arm), each in points.items()],
    }


def _check_text(check: dict[str, Any]) -> str:
    if isinstance(check["text"], Shareable):
        return check["text"].in_page
    return f"The check of {check['name'].replace('_', ' ')} may quote the data, so only the command prints it."


def _metric(name: str, rows: Sequence[dict[str, Any]], result: dict[str, Any]) -> dict[str, Any]:
    alternative, sizes = result["method"]["alternative"], {arm["arm"]: arm["units"] for arm in result["arms"]}
    # Over a control at or near 0, there is no lift or it has no interval.
    is_relative = has_lifts(result["design"]) and all(
        math.isnan(row["difference"])
        or (math.isfinite(row["relative_lift"]) and math.isnan(row["ci"][0]) == math.isnan(row["relative_ci"][0]))
        for row in rows
    )
    value, ci = ("relative_lift", "relative_ci") if is_relative else ("difference", "ci")
    return {
        "name": name,
        "better": rows[0]["better"],
        "is_relative": is_relative,
        "rows": [
            {key: row[key] for key in ("arm", "control", "units", "control_units", "no_p_reason")}
            | {
                "outcome": outcome(row),
                "side": row["verdict"],
                "places": places(row),
                "is_partial": is_partial(row, sizes),
            }
            | {"value": row[value], "ci": open_ended(row[ci], alternative), "texts": _texts(row, alternative)}
            for row in rows
        ],
    }


def _texts(row: dict[str, Any], alternative: str) -> dict[str, str]:
    digits = f"z,.{places(row)}f"
    specs = {"control_value": digits, "value": digits, "difference": "+" + digits, "relative_lift": "+z,.2%"}
    texts = {key: format(row[key], spec) if math.isfinite(row[key]) else "" for key, spec in specs.items()}
    for key, of in (("ci", "difference"), ("relative_ci", "relative_lift")):
        texts[key] = interval_words(row[key], alternative, specs[of])
    for key in ("p", "p_adjusted"):
        texts[key] = cell.text or "" if isinstance(cell := p_cell(row[key]), Styled) else ""
    return {key: text.replace("-", "\N{MINUS SIGN}") for key, text in texts.items()}

"""The HTML report of an A/B test, a switchback or a user study."""

import json
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from markupsafe import Markup

from evalkit.core.result_table import Table
from evalkit.core.results import to_json
from evalkit.inputs.output import PathLike
from evalkit.report.html import render_page, write_page

if TYPE_CHECKING:
    from evalkit.online.experiment import Experiment

_TITLES = {"abtest": "A/B test", "switchback": "Switchback", "within": "User study", "between": "User study"}


def write_experiment(
    experiment: "Experiment", table: Table, path: PathLike, *, force: bool = False, inputs: Sequence[object] = ()
) -> None:
    document = experiment.to_dict()
    # A page that is passed on should not tell how the author's folders are named.
    file = os.path.basename(experiment.source) if os.path.isfile(experiment.source) else ""
    document["notices"] = [notice.replace(experiment.source, file) if file else notice for notice in experiment.notices]
    page = render_page(
        "experiment.html",
        title=_TITLES[experiment.design] + (f": {file}" if file else ""),
        scripts=["charts.js", "experiment.js"],
        data=json.loads(to_json(document)),
        table=Markup(table.render("html")),
        level=f"{100 * experiment.method['confidence_level']:.10g}%",
    )
    write_page(path, page, force=force, inputs=inputs)

"""The plot of a stability study."""

from collections.abc import Iterable, Mapping
from typing import Any

from evalkit.inputs.output import PathLike
from evalkit.report.plots import figure


def plot_stability(
    models: Mapping[str, Mapping[str, Any]], path: PathLike, *, force: bool = False, inputs: Iterable[object] = ()
) -> None:
    with figure(path, (9, 3.4), force=force, inputs=inputs) as drawing:
        changes, *panels = drawing.subplots(1, 3, width_ratios=(3, 1, 1))
        for name, model in models.items():
            trials = range(1, len(model["changes"]) + 1)
            (line,) = changes.plot(trials, model["changes"], "o", markersize=4, label=name)
            changes.axhline(model["mean_change"], color=line.get_color(), linewidth=1)
            changes.axhline(model["noise_floor"], color=line.get_color(), linewidth=1, linestyle=":")
            for panel, measure in zip(panels, ("NDCG", "P"), strict=True):
                panel.plot(range(1, 6), [model["measures"][f"{measure}@{k}"] for k in range(1, 6)], "o-", markersize=3)
                panel.set(xlabel="k", ylabel=f"test {measure}@k", xticks=range(1, 6))
        changes.set(xlabel="trial (solid: mean, dotted: noise floor)", ylabel="largest change in hinge loss")
        changes.locator_params(axis="x", integer=True)
        drawing.legend(loc="outside upper left", ncols=min(len(models), 4))

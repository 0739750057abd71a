"""What `stability` found, as tables, sentences and a plot."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from evalkit.core.options import hint
from evalkit.core.result_table import Cell, Styled, Table
from evalkit.core.results import Result
from evalkit.inputs.output import PathLike

ASSUMPTIONS = (
    "The linear kernel, C = 1/sqrt(lambda) and eps = sigma/sqrt(r delta) (Chebyshev) are evalkit's choices, "
    "not the paper's."
)


@dataclass(repr=False)
class Stability(Result):
    """What leaving out training queries did to each model. The attributes are also the keys of the JSON.

    Attributes:
        models: By name, each model's `settings`, `changes`, `mean_change`, `max_change`, `noise_floor`, `certified`,
            `measures`, `risk`, `kappa` and `bound`. The risk is by loss, for `train` and `test`. The bound has
            `status`, `value`, `tau`, `B` and `C`. NDCG has gain 2^grade - 1 and discount 1/log2(rank + 1), whatever the
            convention.
        left_out: The query that each trial left out. It is the same for all models.
        queries: The number of queries in each part.
        pairs: The `mean` and `deviation` of the training queries' numbers of pairs, and the number of `test` pairs.
        delta: The chance that a bound fails. The JSON also states the bounds' `assumptions`.
    """

    models: dict[str, dict[str, Any]]
    left_out: list[str]
    queries: dict[str, int]
    pairs: dict[str, float]
    delta: float
    notices: list[str]

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"assumptions": ASSUMPTIONS}

    def to_table(self) -> Table:
        columns = zip(self.left_out, *(model["changes"] for model in self.models.values()), strict=True)
        rows = [[number, query, *map(_figure, changes)] for number, (query, *changes) in enumerate(columns, 1)]
        return Table(["trial", "left out", *self.models], rows)

    def sections(self) -> list[Table | str]:
        about = (
            f"Largest change in the hinge loss of {self.pairs['test']:,} test pairs when one of "
            f"r = {self.queries['train']:,} training queries is left out. "
            f"Pairs per query: mean {self.pairs['mean']:.1f}, deviation {self.pairs['deviation']:.1f}."
        )
        columns = [_figures(model) for model in self.models.values()]
        names = dict.fromkeys(name for column in columns for name in column)
        summary = Table(["", *self.models], [[name, *(column.get(name) for column in columns)] for name in names])
        return [about, self.to_table(), summary, *self._remarks()]

    def plot(self, path: PathLike, *, force: bool = False, inputs: Iterable[object] = ()) -> None:
        """Draw each trial's change, and the test measures, in an .svg, .png or .pdf file."""
        from evalkit.report.stability import plot_stability

        plot_stability(self.models, path, force=force, inputs=inputs)

    def _remarks(self) -> list[str]:
        remarks = []
        for name, model in self.models.items():
            if (bound := model["bound"]) and bound["status"] == "void":
                remarks.append(f"{name}: the bound is void, since eps is not below the mean number of pairs.")
            elif bound and bound["status"] == "vacuous":
                remarks.append(f"{name}: the bound is vacuous, since no loss can exceed B = {bound['B']:.4g} anyway.")
            elif bound and bound["value"] >= 1:
                remarks.append(f"{name}: the bound is no better than the risk of scoring all documents alike, 1.")
            if not model["certified"]:
                remarks.append(
                    f"{name} does not train on the hinge, so its changes depend on the scale of its scores. "
                    "Its noise floor is the change that another seed makes."
                )
            if model["noise_floor"] > model["mean_change"] / 10:
                remarks.append(f"{name}: the noise floor is too high for the changes to be trusted.")
        if len({model["settings"]["lambda"] for model in self.models.values() if model["certified"]}) > 1:
            fix = f"{hint('lambda_')} gives them the same"
            remarks.append(f"The SVMs differ in lambda, which alone changes stability; {fix}.")
        if any(model["bound"] for model in self.models.values()):
            remarks.append(f"Bounds are on the expected pairwise risk, at delta = {self.delta:g}. {ASSUMPTIONS}")
        return remarks


def _figures(model: dict[str, Any]) -> dict[str, Cell]:
    figures = {"lambda": model["settings"].get("lambda")}
    figures |= {name.replace("_", " "): model[name] for name in ("mean_change", "max_change", "noise_floor")}
    cells: dict[str, Cell] = {name: _figure(value) for name, value in figures.items()} | model["measures"]
    cells |= {f"{loss} risk, {part}": value for loss, parts in model["risk"].items() for part, value in parts.items()}
    if bound := model["bound"]:
        figures = {"kappa": model["kappa"], "B": bound["B"], "tau": bound["tau"], "risk bound": bound["value"]}
        cells |= {name: _figure(value) for name, value in figures.items()}
    return cells


def _figure(value: float | None) -> Cell:
    """Four significant digits: changes span many powers of ten."""
    return None if value is None else Styled(value, f"{value:.4g}")

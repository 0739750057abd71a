"""Train a model from files or arrays, and rerank with it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Unpack

from evalkit.core.errors import InputError, counted, import_extra
from evalkit.core.feature_rows import FeatureRows
from evalkit.core.options import checked, hint, refuse_unused
from evalkit.core.result_table import Styled, Table
from evalkit.core.results import Result
from evalkit.core.run import Run
from evalkit.inputs.letor_files import input_files, load_letor
from evalkit.inputs.options import RunReading
from evalkit.inputs.output import PathLike, check_output
from evalkit.inputs.source_types import RunSource
from evalkit.learning.model_file import require_storable
from evalkit.learning.model_loading import load_model
from evalkit.learning.options import RankerSettings
from evalkit.learning.preparation import canonical
from evalkit.learning.ranker import Ranker
from evalkit.learning.registry import make_ranker
from evalkit.learning.target import Judge
from evalkit.measures import Measure

_WEIGHTS_SHOWN = 20


@dataclass(repr=False)
class Training(Result):
    """A fitted `model`, with its measure on the `valid` queries if there were any.

    The JSON has `model`, `settings`, `features`, `queries`, `rows`, `measure`, `valid` and `notices`. Depending on the
    model, it also has `weights` by feature, `chosen`, `pairs`, `objective`, `gap`, `members` or `feature`.
    """

    model: Ranker
    valid: float | None
    notices: list[str]

    def to_dict(self) -> dict[str, Any]:
        model = self.model
        about = {"model": model.name, "settings": model.settings, "features": len(model.names), **model.details}
        about |= {} if model.linear_weights is None else {"weights": model.linear_weights}
        return about | {"measure": model.target.label, "valid": self.valid, "notices": self.notices}

    def to_table(self) -> Table:
        weights = [(f"weight of {name}", weight) for name, weight in (self.model.linear_weights or {}).items()]
        return Table(["item", "value"], [*self._facts(), *weights])

    def sections(self) -> Sequence[Table | str]:
        facts = Table(["item", "value"], self._facts())
        if (weights := self.model.linear_weights) is None:
            return [facts]
        largest = sorted(weights.items(), key=lambda pair: -abs(pair[1]))[:_WEIGHTS_SHOWN]
        table = Table(["feature", "weight"], [(name, Styled(weight, f"{weight:.4g}")) for name, weight in largest])
        scaled = f"the features after {self.model.scale} scaling, so their sizes can be compared"
        text = f"The weights apply to {'the features as they stand' if self.model.scale == 'none' else scaled}."
        if more := len(weights) - len(largest):
            text += f" JSON and CSV also have the {counted(more, 'smaller one')}."
        return [facts, table, text]

    def _facts(self) -> list[tuple[str, str]]:
        facts = {"model": repr(self.model), "features": len(self.model.names), **self.model.details}
        facts |= facts.pop("chosen", {})
        if self.valid is not None:
            facts[f"validation {self.model.target.label}"] = f"{self.valid:.4f}"
        return [(name, _text(value)) for name, value in facts.items()]


def train(
    model: str | Ranker,
    train: Any,
    valid: Any = None,
    *,
    out: PathLike | None = None,
    force: bool = False,
    **settings: Unpack[RankerSettings],
) -> Training:
    """Fit a model and, with `out`, save it. The result's `.model` is the fitted ranker.

    Args:
        model: a name such as "ranksvm", or with settings, "ranksvm(lambda=0.01)".
        train: a LETOR file, `FeatureRows`, or a tuple (features, grades, queries).
        valid: other queries in the same form, on which to stop early and to choose lambda.
        **settings: the model's, such as `lambda_`, `measure` and `seed`.
    """
    ranker, inputs = make_ranker(model, **settings), input_files(train, valid)
    check_ready(ranker, out, force, inputs)
    rows, held_out = load_letor(train), None if valid is None else load_letor(valid, "valid")
    ranker.fit(rows, valid=held_out)
    if out is not None:
        ranker.save(out, force=force, inputs=inputs)
    return Training(ranker, None if held_out is None else validation_value(ranker, held_out), ranker.notices)


def rerank(
    model: PathLike | Ranker,
    rows: Any,
    *,
    first_stage: RunSource | None = None,
    out: PathLike | None = None,
    force: bool = False,
    **options: Unpack[RunReading],
) -> Run:
    """The run that a model, or a model file, makes of a LETOR file. In `out`, tied rows keep that file's order.

    Args:
        first_stage: the run that the rows' documents came from. Its other documents follow them, in its order.
        **options: how to read that run.
    """
    reading, inputs = checked(RunReading, options), [*input_files(model, rows), first_stage]
    if first_stage is None:
        refuse_unused(reading, reading, f"is for reading the run of {hint('first_stage')}")
    if out is not None:
        check_output(out, force=force, inputs=inputs)
    ranker, loaded = model if isinstance(model, Ranker) else load_model(model), load_letor(rows)
    known = len(ranker.notices)
    run = ranker.rerank(loaded)
    run = run.replace(notices=[*loaded.notices, *ranker.notices[known:], *run.notices])
    if first_stage is not None:
        from evalkit.runs.tail import load_first_stage, with_tail

        if len(run) < len(loaded):
            raise InputError(f"{hint('first_stage')} would bring back the documents that the model's threshold drops")
        run = with_tail(run, load_first_stage(first_stage, reading))
    if out is not None:
        from evalkit.runs.write import tag_for, write_run

        write_run(run, out, tag=tag_for(ranker.name, out), ties="file", force=force, inputs=inputs)
    return run


def check_ready(ranker: Ranker, out: PathLike | None, force: bool, inputs: list[Any]) -> None:
    """Refuse before training what would fail after it."""
    if ranker.extra:
        import_extra(ranker.extra, ranker.extra)
    if out is not None:
        require_storable(ranker)
        check_output(out, force=force, inputs=inputs)


def validation_value(ranker: Ranker, valid: FeatureRows, measure: Measure | None = None) -> float:
    """With ties in the neutral order of training, since a file's own order may follow the grades."""
    rows, measure = canonical(valid), measure or ranker.target
    return measure.summarise(Judge(measure, rows).values(ranker.predict(rows)))


def _text(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else " ".join(value) if isinstance(value, list) else str(value)

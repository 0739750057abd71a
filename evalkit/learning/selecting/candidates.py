"""The models and settings that a selection tries, and the trial of them on validation queries."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from evalkit.core.errors import InputError, import_extra, shown
from evalkit.core.feature_rows import FeatureRows
from evalkit.learning.grids import combinations
from evalkit.learning.ranker import Ranker
from evalkit.learning.registry import all_rankers, make_ranker, parse_model, setting_name
from evalkit.learning.training import check_ready, validation_value
from evalkit.measures import Measure


class Candidates(NamedTuple):
    """The unfitted rankers of each model as it was named. An `optional` one came with `all`, and may drop out."""

    by_model: dict[str, list[Ranker]]
    optional: set[str]
    notices: list[str]


class Trial(NamedTuple):
    model: str
    ranker: Ranker
    valid: float

    def to_dict(self) -> dict[str, Any]:
        return {"model": self.model, "settings": self.ranker.settled().settings, "valid": self.valid}


def candidates_of(
    models: str | Ranker | Sequence[str | Ranker], grid: Mapping[str, Any], shared: Mapping[str, Any]
) -> Candidates:
    """Each model with every combination of its own grid, overlaid by those settings of `grid` that it has."""
    named = [models] if isinstance(models, str | Ranker) else list(models)
    grid = {setting_name(name): list(each) if isinstance(each, list | tuple) else [each] for name, each in grid.items()}
    found, used = Candidates({}, set(), []), set[str]()
    for model in _expanded(named, found):
        kind, fixed = parse_model(model)
        own = {name: values for name, values in grid.items() if name in make_ranker(model).settings}
        used |= own.keys() - fixed.keys()
        tried = {setting_name(name): values for name, values in kind.grid.items()} | own
        tried = {name: values for name, values in tried.items() if name not in fixed}
        rankers = found.by_model[str(model).strip()] = [
            make_ranker(model, **{**shared, **each}) for each in combinations(tried)
        ]
        check_ready(rankers[0], None, False, [])
    if unused := grid.keys() - used:
        raise InputError(f"none of these models has the setting {shown(min(unused))} to vary")
    return found


def try_model(found: Candidates, model: str, train: FeatureRows, valid: FeatureRows, measure: Measure) -> list[Trial]:
    """The model's candidates, fitted, the best first. None if it is optional and cannot learn these rows."""
    try:
        fitted = [each.with_settings().fit(train, valid=valid) for each in found.by_model[model]]
    except InputError as error:
        if model not in found.optional:
            raise
        found.notices.append(f"{model} is left out: {error}")
        return []
    found.notices.extend(notice for each in fitted for notice in each.notices)
    return best_first([Trial(model, each, validation_value(each, valid, measure)) for each in fitted], measure)


def best_first(trials: list[Trial], measure: Measure) -> list[Trial]:
    return sorted(trials, key=lambda trial: trial.valid, reverse=not measure.definition.lower_is_better)


def _expanded(named: list[str | Ranker], found: Candidates) -> list[str | Ranker]:
    models = [model for model in named if model != "all"]
    for name, kind in all_rankers().items() if len(models) < len(named) or not named else ():
        try:
            if kind.extra:
                import_extra(kind.extra, kind.extra)
        except InputError as error:
            found.notices.append(f"{name} is left out: {error}")
            continue
        if kind.learns and name not in models:
            models.append(name)
            found.optional.add(name)
    return models

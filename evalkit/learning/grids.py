"""From the values to try for each setting to the settings of each trial."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any, TypeAlias

import numpy as np

from evalkit.core.errors import InputError, LimitError, shown

MAX_TRIALS = 10_000

Grid: TypeAlias = Mapping[str, Any] | Sequence[Mapping[str, Any]]


def combinations(grid: Grid) -> list[dict[str, Any]]:
    """Every combination of `{name: values}`, the last name changing fastest; or those of several grids in turn."""
    grids = [grid] if isinstance(grid, Mapping) else grid
    if not isinstance(grids, Sequence) or not all(isinstance(each, Mapping) for each in grids):
        raise InputError("a grid is {name: [value, ...]}, or a list of those")
    listed = [{name: _values(name, values) for name, values in each.items()} for each in grids]
    if (count := sum(math.prod(map(len, each.values())) for each in listed)) > MAX_TRIALS:
        raise LimitError(f"{count:,} combinations of settings, past the limit of {MAX_TRIALS:,}")
    return [dict(zip(each, values, strict=True)) for each in listed for values in product(*each.values())]


def label(settings: Mapping[str, Any]) -> str:
    """As in `k1=0.9,b=0.4`."""
    return ",".join(f"{name}={_text(value)}" for name, value in settings.items()) or "defaults"


def _values(name: str, given: Any) -> list[Any]:
    is_several = isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping)
    if isinstance(given, set | frozenset):
        raise InputError(f"the values of {shown(str(name))} need an order, which settles ties; give a list")
    if not (values := list(given) if is_several else [given]):
        raise InputError(f"the setting {shown(str(name))} has no value to try")
    return [value.item() if isinstance(value, np.generic) else value for value in values]


def _text(value: Any) -> str:
    return f"{value:.12g}" if isinstance(value, float) else str(getattr(value, "__name__", value))

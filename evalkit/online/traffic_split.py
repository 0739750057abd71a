"""The planned split of traffic among arms."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from evalkit.core.errors import InputError, samples, shown
from evalkit.core.options import hint

Split: TypeAlias = str | Sequence[str] | Mapping[str, float]

_WEIGHT = re.compile(r"\s*(\d*\.?\d+(?:e[-+]?\d+)?)\s*%?")


def parse_split(split: Split) -> dict[str, float]:
    """Each arm's weight, in order, from `{"a": 90, "b": 10}`, `["a=90", "b=10"]`, `"a=90,b=10"` or bare names."""
    if isinstance(split, Mapping):
        pairs = [(str(name), str(weight)) for name, weight in split.items()]
    else:
        items = [split] if isinstance(split, str) else [str(item) for item in split]
        items = items[0].split(",") if len(items) == 1 else items
        if len({"=" in item for item in items}) > 1:
            raise InputError(f"give every arm a weight, or none: {samples(items)}")
        if _look_like_weights(items):
            raise InputError(f"{samples(items)} could be names or weights; give each arm both, as in control=90 new=10")
        pairs = [(item.rpartition("=")[0], item.rpartition("=")[2]) if "=" in item else (item, "1") for item in items]
    weights = {name.strip(): _weight(name, text) for name, text in pairs}
    if len(set(map(str.casefold, weights))) < len(pairs) or "" in weights:
        raise InputError(f"each arm needs a name of its own: {samples(name for name, _ in pairs)}")
    if len(weights) < 2:
        raise InputError("a split needs at least two arms, as in control=90 treatment=10")
    return weights


def planned_shares(split: Split | None, arms: Sequence[str]) -> dict[str, float]:
    """The share of each of `arms`, and then of any other planned arm. Equal if there is no plan."""
    if split is None:
        return dict.fromkeys(arms, 1 / len(arms))
    spellings = {arm.casefold(): arm for arm in arms}
    weights = {spellings.get(name.casefold(), name): weight for name, weight in parse_split(split).items()}
    if unplanned := [arm for arm in arms if arm not in weights]:
        example = " ".join(f"{shown(arm)}=N" for arm in arms[:3])
        raise InputError(
            f"the planned split has no arm {samples(unplanned)}; name each arm with {hint('split')}, as in {example}"
        )
    return {arm: weights[arm] / sum(weights.values()) for arm in [*arms, *weights]}


def _look_like_weights(items: Sequence[str]) -> bool:
    """Arms may be called 0 and 1, or 30 and 40; but 90 and 10, taken as names, would split the traffic equally."""
    numbers = [float(number[1]) for item in items if (number := _WEIGHT.fullmatch(item))]
    if len(numbers) < len(items) or not all(numbers):
        return False
    return round(sum(numbers), 1) in (1, 100) or numbers != sorted(set(numbers))


def _weight(name: str, text: str) -> float:
    number = _WEIGHT.fullmatch(text)
    if not number or not 0 < float(number[1]) < math.inf:
        raise InputError(f"the weight of arm {shown(name)} must be a number above 0, not {shown(text)}")
    return float(number[1])

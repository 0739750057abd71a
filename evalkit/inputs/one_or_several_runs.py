"""Tell one run from several, where a function takes either. Both may be dicts or lists."""

from collections.abc import Iterator, Mapping
from numbers import Real
from typing import Any

import numpy as np

from evalkit.inputs.column_names import key, usual_names


def as_runs(source: Any) -> Any:
    """What `name_runs` takes. Several runs hold runs, where one run holds rankings or rows."""
    source = list(source) if isinstance(source, Iterator) else source
    if not isinstance(source, Mapping | list | tuple) or _is_pair_of_matrices(source):
        return [source]
    members = source.values() if isinstance(source, Mapping) else source
    first = next((each for each in members if not (isinstance(each, Mapping | list | tuple) and not each)), None)
    return source if _is_run(first) else [source]


def _is_pair_of_matrices(source: Any) -> bool:
    """Scores and ids, as a vector index returns them."""
    is_pair = len(source) == 2 and all(isinstance(each, np.ndarray) for each in source)
    return is_pair and (source[0].dtype.kind == "f") != (source[1].dtype.kind == "f")


def _is_run(member: Any) -> bool:
    if isinstance(member, Mapping):
        return not any(isinstance(value, str | Real) for value in member.values())
    if not isinstance(member, list | tuple):
        return member is not None and not (isinstance(member, np.ndarray) and member.ndim == 1)
    # A run's rows name their query, and a ranking's entries do not.
    if isinstance(row := member[0], Mapping):
        return not set(map(key, usual_names("query"))).isdisjoint(key(str(name)) for name in row)
    return isinstance(row, list | tuple | np.ndarray) and not (len(row) == 2 and isinstance(row[1], Real))

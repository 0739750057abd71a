"""Line up groups and weights with the queries that were scored."""

import os
from collections.abc import Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Floats, Ints
from evalkit.core.errors import InputError, counted, samples
from evalkit.core.options import hint
from evalkit.inputs.files import InputFile, as_input_file
from evalkit.stats.means import shares_of

UNGROUPED = "(no group)"
# Below this many equally weighted queries, intervals are too rough to go unremarked.
_FEW_EFFECTIVE_QUERIES = 20


class Strata(NamedTuple):
    """`groups` holds each group's places among the queries. A query may be in several groups."""

    groups: dict[str, Ints]
    weights: Floats | None
    notices: list[str]

    def weights_of(self, members: Ints | slice) -> Floats | None:
        return None if self.weights is None else self.weights[members]


def stratify(queries: Sequence[str], groups: Any = None, weights: Any = None) -> Strata:
    notices: list[str] = []
    places = {} if groups is None and weights is None else {query: place for place, query in enumerate(queries)}
    return Strata(
        {} if groups is None else _groups(groups, places, notices),
        None if weights is None else _weights(weights, places, notices),
        notices,
    )


def means_of(values: Floats, weights: Floats | None = None) -> Floats:
    """The mean of a vector or of each column; NaN where nothing has weight."""
    if weights is None:
        # In query order, to give a score's every digit.
        return np.asarray(np.add.accumulate(values)[-1] / len(values))
    if not weights.any():
        return np.full(values.shape[1:], np.nan)
    return np.asarray(np.add.accumulate((values.T * shares_of(weights, len(values))).T)[-1])


def _name(source: Any, default: str) -> str:
    return as_input_file(source).name if isinstance(source, str | os.PathLike | InputFile) else default


def _groups(source: Any, places: dict[str, int], notices: list[str]) -> dict[str, Ints]:
    from evalkit.inputs.groups_and_weights import read_groups

    listed, name = read_groups(source), _name(source, "groups")
    found = {group: np.fromiter(map(places.get, members, repeat(-1)), np.int64) for group, members in listed.items()}
    if not any(map(len, found.values())) or any((members < 0).any() for members in found.values()):
        _check_overlap([query for members in listed.values() for query in members], places, name, notices)
    # In tables, "all" stands for all queries.
    groups = {
        "group=all" if group == "all" else group: segments.distinct(known)
        for group, members in found.items()
        if len(known := members[members >= 0])
    }
    rest = np.flatnonzero(np.bincount(np.concatenate(list(groups.values())), minlength=len(places)) == 0)
    if len(rest):
        groups[UNGROUPED] = np.union1d(rest, groups.get(UNGROUPED, rest))
        notices.append(f"{name}: {counted(len(rest), 'query is', 'queries are')} in no group")
    return groups


def _weights(source: Any, places: dict[str, int], notices: list[str]) -> Floats:
    from evalkit.inputs.groups_and_weights import read_weights

    name = _name(source, "weights")
    if isinstance(source, np.ndarray | list | tuple) and not any(hasattr(item, "items") for item in source[:1]):
        weights = shares_of(source, len(places))
    else:
        listed = read_weights(source)
        _check_overlap(list(listed), places, name, notices)
        if missing := [query for query in places if query not in listed]:
            raise InputError(
                f"{name}: {counted(len(missing), 'scored query has', 'scored queries have')} no weight: "
                f"{samples(missing)}; give each a weight, which may be 0, or choose the queries with {hint('queries')}"
            )
        weights = np.array([listed[query] for query in places])
    if not weights.any():
        raise InputError(f"{name}: every scored query has a weight of 0")
    effective = 1 / float(np.square(shares_of(weights, len(weights))).sum())
    if effective < min(_FEW_EFFECTIVE_QUERIES, len(weights) / 2):
        notices.append(f"a few queries carry most of the weight: the mean is like one over {effective:.1f} queries")
    return weights


def _check_overlap(listed: list[str], places: dict[str, int], name: str, notices: list[str]) -> None:
    distinct = dict.fromkeys(listed)
    unknown = [query for query in distinct if query not in places]
    if len(unknown) == len(distinct):
        raise InputError(f"{name}: lists no scored query; it has {samples(unknown) or 'none'}, not {samples(places)}")
    if unknown:
        notices.append(f"{name}: {counted(len(unknown), 'query is', 'queries are')} not scored: {samples(unknown)}")

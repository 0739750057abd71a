"""Interleaved lists for all the queries of two runs."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, Unpack

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Ints
from evalkit.core.errors import InputError, LimitError, counted, samples
from evalkit.core.id_index import IdIndex
from evalkit.core.notices import warns
from evalkit.core.options import checked
from evalkit.core.parallel import map_ahead
from evalkit.core.result_table import ColumnRows
from evalkit.core.run import Run
from evalkit.inputs.load import load_run
from evalkit.inputs.options import RunReading
from evalkit.inputs.run_names import name_runs
from evalkit.inputs.vetoes import among_runs
from evalkit.online.interleaving.team_draft import draft
from evalkit.online.listing import Listing
from evalkit.scoring.order import ranked
from evalkit.scoring.prepare import without_duplicates
from evalkit.scoring.settings import Duplicates

MOST_ROWS = 10_000_000
_COLUMNS = ("list", "query", "rank", "doc", "team", "baseline")


class InterleavingOptions(RunReading, total=False):
    duplicates: Duplicates


@warns
def interleave(
    runs: Any, *, depth: int = 10, lists_per_query: int = 1, seed: int = 0, **options: Unpack[InterleavingOptions]
) -> Listing:
    """Make team-draft lists for the queries that two runs share.

    Args:
        runs: Two runs, the baseline first, in a list or by name.
        depth: The length of each list.
        lists_per_query: How many to draw for each query. Each list is one vote in the test, however often it is shown.
        seed: Of the coins.
        **options: How to read the runs, as for `score`.

    Returns:
        `list`, `query`, `rank`, `doc`, `team` and `baseline` of each place in each list.
    """
    named = name_runs(runs)
    if len(named) != 2:
        raise InputError(f"interleaving takes two runs, not {len(named)}")
    if depth < 1 or lists_per_query < 1:
        raise InputError("the depth and the number of lists for each query are at least 1")
    reading = checked(InterleavingOptions, options)
    duplicates = reading.pop("duplicates", "error")
    with among_runs(len(named)):
        loaded = list(map_ahead(lambda run: without_duplicates(load_run(run, **reading), duplicates), named.values()))
    first, second = (ranked(run, depth=depth + 1) for run in loaded)
    places = IdIndex(second.queries).find(first.queries)
    shared = ((places >= 0) & (first.sizes > 0) & (second.sizes[places] > 0)).nonzero()[0]
    if not len(shared):
        raise InputError("the runs have no query in common")
    sizes = (first.sizes[shared] + second.sizes[places[shared]]).clip(max=min(depth, 2**62))
    if (size := int(sizes.sum()) * lists_per_query) > MOST_ROWS:
        raise LimitError(f"the lists would have {size:,} rows, past the limit of {MOST_ROWS:,}")
    notices = [notice for run in loaded for notice in run.notices]
    if len(shared) < max(len(first.queries), len(second.queries)):
        alone = sorted({*first.queries, *second.queries} - set(first.queries.take(shared)))
        notices.append(f"left out {counted(len(alone), 'query', 'queries')} that only one run has: {samples(alone)}")

    pairs = zip(first.queries.take(shared), _rankings(first, shared), _rankings(second, places[shared]), strict=True)
    return Listing("lists", _COLUMNS, _lists(pairs, list(named), lists_per_query, depth, seed), notices)


def _rankings(run: Run, queries: Ints) -> Iterator[list[str]]:
    chosen = run.select(queries)
    docs = chosen.docs.tolist()
    return (docs[start:stop] for start, stop in pairwise(chosen.offsets.tolist()))


def _lists(
    pairs: Iterable[tuple[str, list[str], list[str]]], teams: list[str], count: int, depth: int, seed: int
) -> ColumnRows:
    """`count` lists for each query and its two rankings."""
    names: list[str] = []
    queries: list[str] = []
    docs: list[str] = []
    owners: list[int | None] = []
    ends = [0]
    for query, first, second in pairs:
        for number in range(1, count + 1):
            drafted = draft(first, second, name := f"{query}#{number}", depth, seed)
            names.append(name)
            queries.append(query)
            docs += drafted
            owners += drafted.values()
            ends.append(len(docs))
    offsets, team_of = np.array(ends), {0: teams[0], 1: teams[1], None: ""}
    return ColumnRows(
        *(np.array(texts, object).repeat(segments.sizes_of(offsets)).tolist() for texts in (names, queries)),
        (segments.positions(offsets) + 1).tolist(),
        docs,
        list(map(team_of.__getitem__, owners)),
        teams[:1] * len(docs),
    )

"""Draw a sample of a pool for people to judge, with a known chance for each document."""

from typing import Any

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Floats, Ints
from evalkit.core.errors import InputError, LimitError
from evalkit.core.id_index import IdIndex
from evalkit.core.ids import Ids
from evalkit.core.qrels import Qrels
from evalkit.inputs.sample_sheet import MOST_POOLED, Design, SampleSheet
from evalkit.measures.families.dcg import log_divisor
from evalkit.runs.ranked_runs import RankedRuns
from evalkit.scoring.sample_evaluator import FEWEST_LABELS, completions_of, grades_by_model
from evalkit.stats.grade_model import standings
from evalkit.stats.sample_design import round_chances, worth_of

_LEAST_DOUBT, _LEAST_STANDING = 0.1, 0.5


def draw_sample(
    ranked_runs: RankedRuns,
    depth: int,
    budget: int,
    earlier: SampleSheet | None,
    model_qrels: Any,
    options: dict[str, Any],
    notices: list[str],
) -> tuple[Design, Floats]:
    """The design, and the grades of its rows so far. With an `earlier` sample, `budget` more rows follow its own."""
    pool, ranks, old_pairs = _pool_of(ranked_runs, depth, earlier)
    model = None if model_qrels is None else grades_by_model(model_qrels, pool, options, notices)
    pair, _, rank = ranks[:, ranks[2] <= depth]
    worth = worth_of(pair, 1 / log_divisor(rank), len(pool), len(ranked_runs.names))
    standing = np.zeros(len(pool)) if model is None else standings(model)
    chances, rows, grades = np.zeros(len(pool)), np.zeros(0, np.int64), np.zeros(0)
    if earlier is None:
        # People differ most on what a model thinks relevant.
        worth *= _LEAST_STANDING + standing
    else:
        notices += earlier.notices()
        chances[old_pairs], rows, grades = earlier.chances, old_pairs[earlier.rows], earlier.written_grades()
        own_doubt = completions_of(earlier, None if model is None else model[old_pairs])[1].doubt()
        doubt = np.full(len(pool), own_doubt.mean())
        doubt[old_pairs] = own_doubt
        worth *= np.sqrt(doubt + _LEAST_DOUBT * own_doubt.mean() + 1e-9)
        ranks, depth = _with_earlier(ranks, earlier.design, old_pairs), max(depth, earlier.design.depth)
    is_open = np.ones(len(pool), bool)
    is_open[rows] = False
    if not worth[is_open].any():
        raise InputError("every document that these runs pool has been drawn already")
    latest = round_chances(worth, chances, is_open, budget)
    random = np.random.default_rng([options.get("seed") or 0, len(rows)])
    query = random.permutation(len(pool.queries))[segments.segment_of(pool.offsets)]
    # Even steps through this order spread the sample over the queries, the model's grades and the ranks.
    order = np.lexsort((latest * (1 + 0.1 * random.random(len(pool))), np.round(standing, 1), query))
    order = order[is_open[order]]
    marks = np.floor(np.append(0, latest[order].cumsum()) + random.uniform(1e-6, 1 - 1e-6))
    drawn = np.append(rows, random.permutation(order[np.diff(marks) > 0]))
    if len(drawn) < min(FEWEST_LABELS, len(pool)):
        notices.append(f"an estimate needs {FEWEST_LABELS} labels or more, so this sample is too small for one")
    design = Design(pool, depth, ranks, drawn, len(rows), chances, latest)
    return design, np.append(grades, np.full(len(drawn) - len(rows), np.nan))


def _pool_of(ranked_runs: RankedRuns, depth: int, earlier: SampleSheet | None) -> tuple[Qrels, Ints, Ints]:
    """The pool, the runs' ranks for its pairs (also below its depth), and where the pairs of the earlier pool are."""
    runs = [ranked_runs.run(number) for number in range(len(ranked_runs.names))]
    old = [earlier.design.pool] if earlier else []
    parts = [*(run.keep(segments.positions(run.offsets) < depth) for run in runs), *old]
    queries = Ids.concatenate([part.row_queries() for part in parts])
    docs = Ids.concatenate([part.docs for part in parts])
    query, doc = queries.factorize()[0], docs.factorize()[0]
    _, first = np.unique(query * len(docs) + doc, return_index=True)
    if len(first) > MOST_POOLED:
        raise LimitError(f"a pool of {len(first):,} documents is past a sample's limit of {MOST_POOLED:,}")
    pool = Qrels.from_rows(queries.take(first), docs.take(first), np.zeros(len(first)))
    pool = pool.take(pool.docs.order(pool.offsets), pool.offsets)
    index, known = IdIndex(pool.docs, pool.offsets), IdIndex(pool.queries)
    found = [index.match(part.docs, known.find(part.queries), part.sizes) for part in (*runs, *old)]
    ranks = [
        [pairs, np.full(len(pairs), number), segments.positions(run.offsets)[rows] + 1]
        for number, (run, (rows, pairs)) in enumerate(zip(runs, found, strict=False))
    ]
    return pool, np.hstack(ranks), found[-1][1]


def _with_earlier(ranks: Ints, design: Design, old_pairs: Ints) -> Ints:
    """The rankings of both rounds, each once."""

    def by_run(table: Ints) -> list[Ints]:
        table = table[:, np.lexsort(table[[0, 1]])]
        return np.split(table[[0, 2]], np.flatnonzero(np.diff(table[1])) + 1, axis=1)

    def top(run: Ints) -> bytes:
        return run[:, run[1] <= design.depth].tobytes()

    new, old = by_run(ranks), by_run(np.vstack([old_pairs[design.ranks[0]], design.ranks[1:]]))
    known = set(map(top, new))
    runs = [*new, *(run for run in old if top(run) not in known)]
    return np.hstack([[pairs, np.full(len(pairs), number), rank] for number, (pairs, rank) in enumerate(runs)])

"""Problems that a run or qrels has by itself, or against the rules of a submission."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from evalkit.checking.problems import Problems
from evalkit.core import segments
from evalkit.core.arrays import Floats, Ints
from evalkit.core.errors import counted, samples, shown
from evalkit.core.grouped import Grouped
from evalkit.core.id_index import IdIndex
from evalkit.core.ids import Ids
from evalkit.core.qrels import Qrels
from evalkit.core.run import Run


def lines_of(rows: Grouped, *chosen: Any) -> list[int]:
    return [] if rows.lines is None else sorted(int(rows.lines[row]) for row in chosen)


def first_line(rows: Grouped, query: int) -> list[int]:
    """Of the query with this number, if it has any."""
    return lines_of(rows, *range(*rows.offsets[query : query + 2])[:1])


def _about(rows: Grouped, row: int) -> str:
    return f"document {shown(rows.docs[row])}, query {shown(rows.query_of(row))}"


def _pairs(repeats: tuple[Ints, Ints] | None) -> Ints:
    """Each repeating row beside the row that it repeats, in order."""
    return np.empty((0, 2), np.int64) if repeats is None else np.column_stack(repeats)[repeats[0].argsort()]


def find_duplicates(run: Run, severity: str, problems: Problems) -> bool:
    """Whether there are any."""

    def word(pair: Ints) -> tuple[list[int], str]:
        return lines_of(run, *pair), f"{_about(run, pair[0])}: retrieved twice"

    problems.add_each(severity, "duplicate", run.name, pairs := _pairs(run.repeats()), word)
    return len(pairs) > 0


def without_conflicts(qrels: Qrels, problems: Problems) -> Qrels:
    """The qrels with each document's first grade."""

    def word(pair: Ints) -> tuple[list[int], str]:
        later, first = qrels.grades[pair]
        cause = "judged twice alike" if later == first else f"judged both {first:g} and {later:g}"
        return lines_of(qrels, *pair), f"{_about(qrels, pair[0])}: {cause}"

    pairs = _pairs(qrels.repeats())
    differs = qrels.grades[pairs[:, 0]] != qrels.grades[pairs[:, 1]]
    problems.add_each("error", "conflict", qrels.name, pairs[differs], word)
    problems.add_each("warning", "repeated-judgment", qrels.name, pairs[~differs], word)
    if not len(pairs):
        return qrels
    wanted = np.ones(len(qrels), bool)
    wanted[pairs[:, 0]] = False
    return qrels.keep(wanted)


def find_rank_disagreements(run: Run, ranks: Floats, problems: Problems) -> None:
    """One problem for each query in which a later rank has a higher score."""
    order = segments.order_descending(-np.nan_to_num(ranks, nan=np.inf), run.offsets)
    order = np.arange(len(run)) if order is None else order
    ranks, scores = ranks[order], run.scores[order]
    rises = np.flatnonzero(
        segments.steps(ranks, run.offsets, np.greater) & segments.steps(scores, run.offsets, np.greater)
    )
    _, firsts, counts = np.unique(run.offsets.searchsorted(rises, "right"), return_index=True, return_counts=True)

    def word(index: int) -> tuple[list[int], str]:
        at = rises[firsts[index]]
        cause = f"rank {ranks[at]:g} has a better score than rank {ranks[at - 1]:g}"
        others = f", and so in {counted(counts[index] - 1, 'more place')}" if counts[index] > 1 else ""
        return lines_of(
            run, *order[at - 1 : at + 1]
        ), f"query {shown(run.query_of(at))}: {cause}{others}; the score decides"

    problems.add_each("warning", "rank-order", run.name, range(len(firsts)), word)


def find_ties(run: Run, precision: str, problems: Problems) -> None:
    with np.errstate(over="ignore"):
        scores = run.scores.astype(precision).astype(np.float64)
    order = segments.order_descending(scores, run.offsets)
    order = np.arange(len(run)) if order is None else order
    repeats = segments.steps(scores[order], run.offsets, np.equal)
    if not repeats.any():
        return
    tied = np.flatnonzero(repeats | np.roll(repeats, -1))
    queries = counted(len(segments.distinct(run.offsets.searchsorted(tied, "right"))), "query", "queries")
    message = f"{len(tied):,} rows ({len(tied) / len(run):.1%}) in {queries} have tied scores, such as these"
    problems.add("warning", "ties", run.name, message, lines_of(run, *order[tied[:2]]))


def find_mixed_tags(name: str, first_lines: Mapping[str, int], problems: Problems) -> None:
    if len(first_lines) > 1:
        lines, names = zip(*sorted((line, tag) for tag, line in first_lines.items()), strict=True)
        problems.add("warning", "tags", name, f"has several tags, as if runs were joined: {samples(names)}", lines[:3])


def find_broken_rules(
    run: Run,
    problems: Problems,
    *,
    topics: Collection[str] | None = None,
    max_depth: int | None = None,
    docids: Ids | None = None,
) -> None:
    """A submission answers exactly its `topics`, with at most `max_depth` documents each, all among the `docids`."""
    if topics is not None:
        wanted, queries = dict.fromkeys(topics), run.queries.tolist()
        answered = {query for query, size in zip(queries, run.sizes.tolist(), strict=True) if size}
        missing = [topic for topic in wanted if topic not in answered]
        problems.add_each(
            "error", "missing-topic", run.name, missing, lambda topic: ((), f"topic {shown(topic)} has no results")
        )
        unknown = [number for number, query in enumerate(queries) if query not in wanted]
        problems.add_each(
            "error",
            "unknown-topic",
            run.name,
            unknown,
            lambda number: (first_line(run, number), f"query {shown(queries[number])} is not among the topics"),
        )
    if max_depth is not None:

        def word(number: int) -> tuple[list[int], str]:
            size = run.offsets[number + 1] - run.offsets[number]
            cause = f"query {shown(run.queries[number])} has {size:,} documents, past the most allowed, {max_depth:,}"
            return lines_of(run, run.offsets[number] + max_depth), cause

        problems.add_each("error", "too-deep", run.name, np.flatnonzero(run.sizes > max_depth), word)
    if docids is not None:
        codes, first = run.docs.factorize()
        is_known = np.zeros(len(first), bool)
        is_known[IdIndex(run.docs.take(first)).match(docids)[1]] = True
        problems.add_each(
            "error",
            "unknown-document",
            run.name,
            np.flatnonzero(~is_known[codes]),
            lambda row: (lines_of(run, row), f"{_about(run, row)}: not among the document ids"),
        )

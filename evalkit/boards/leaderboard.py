"""From runs and qrels, or a board file, to a leaderboard."""

import os
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from evalkit.boards.board import Leaderboard
from evalkit.boards.curves import mean_curve
from evalkit.boards.entries import Entry, saved_entry, score_entry
from evalkit.boards.standings import check_run_count, rank_entries
from evalkit.comparing.board_plan import Part, Plan, is_board_file, read_plan
from evalkit.comparing.sources import runs_first
from evalkit.comparing.topics import topics_to_show
from evalkit.comparing.unjudged import without_data
from evalkit.core.errors import InputError, counted, samples, shown
from evalkit.core.notices import Shareable, prefixed, warns
from evalkit.core.options import among, checked, hint, refuse_unused
from evalkit.explaining.options import PageRankingOptions
from evalkit.inputs.checksums import checksum
from evalkit.inputs.datasets import is_dataset
from evalkit.inputs.files import InputFile, as_input_file, in_encoding
from evalkit.inputs.load import open_run, qrels_in
from evalkit.inputs.output import PathLike
from evalkit.inputs.run_names import name_runs
from evalkit.inputs.source_types import QrelsSource, Runs
from evalkit.measures import MeasureNames
from evalkit.report.files import board_files, check_board_files
from evalkit.scoring.coverage import Coverage, Unjudged
from evalkit.scoring.evaluator import Evaluator
from evalkit.scoring.saved import is_saved
from evalkit.scoring.settings import EvaluatorOptions, SampleOptions, option_files
from evalkit.scoring.several_runs import common_evaluator, map_runs
from evalkit.stats.options import SignificanceOptions
from evalkit.stats.procedure import Procedure

if TYPE_CHECKING:
    from evalkit.explaining.board_rankings import BoardRankings


class BoardOptions(SignificanceOptions, SampleOptions, EvaluatorOptions, PageRankingOptions, total=False):
    pass


@warns
def leaderboard(
    runs: Runs,
    qrels: QrelsSource | Evaluator | None = None,
    measures: MeasureNames | None = None,
    *,
    title: str | None = None,
    description: str | None = None,
    topics: Any = None,
    query_ids: bool = False,
    details: bool = True,
    out: PathLike | None = None,
    plots: str | None = None,
    force: bool = False,
    **options: Unpack[BoardOptions],
) -> Leaderboard:
    """Rank runs by the first measure, and say which ranks can be told apart.

    A broken run does not stop the others: it is listed in the result's `failures` and `notices`.

    Args:
        runs: files, folders, patterns or runs in memory, or `{name: run}`. With no qrels, a TOML board file.
            Saved scores or a `Scores` can stand for a run.
        qrels: as for `Evaluator`, an `Evaluator`, or a sample sheet, whose estimates `model_qrels` narrow.
        measures: names such as "nDCG@10". Judged@10 is added, unless the qrels mark answers within documents.
        topics: a file or collection with the queries' texts, for the page. For several collections, a path with
            `{collection}` in it.
        query_ids: name the queries on the page. Otherwise those without a text are numbered.
        details: false saves the time of the curves and checksums.
        out: a folder in which to write `index.html`, and with `plots` ("svg", "png" or "pdf") the plots.
        **options: with `rankings=10`, the page shows each run's first 10 documents and their grades, with their texts
            from `collection`. For several collections, that is a path with `{collection}` in it.

    >>> runs = {"old": {"q1": {"a": 1, "b": 2}}, "new": {"q1": {"a": 2, "b": 1}}}
    >>> [(row["rank"], row["run"]) for row in leaderboard(runs, {"q1": {"a": 1}}, "RR").rows]
    [(1, 'new'), (2, 'old')]
    """
    given = checked(BoardOptions, options)
    procedure, given = Procedure.chosen(given), among(EvaluatorOptions, given) | among(SampleOptions, given)
    if plots is not None and out is None:
        raise InputError(f"plots are saved beside the page; name its folder with {hint('out')}")
    plan, notices = _plan(
        runs,
        qrels,
        given,
        [topics, options.get("collection"), *([] if out is None else board_files(out, plots).values())],
    )
    plan = plan if topics is None else plan.with_topics(topics)
    held = _held_rankings(plan, among(PageRankingOptions, options), given, notices)
    inputs = [*plan.inputs, *(held.inputs if held else ())]
    if out is not None:
        check_board_files(out, plots, force=force, inputs=inputs)
    texts = _texts(plan, given, notices)

    board = _ranked(plan, plan.measures_or_usual(measures), given, procedure, details or bool(out), held)
    board.rankings = held.of_runs([row["run"] for row in board.rows]) if held else []
    board.title, board.description = title or plan.title or "Leaderboard", description or plan.description
    board.texts = {query: texts[query] for query in board.queries if query in texts}
    board.shows_query_ids = query_ids
    board.notices[:0] = notices
    if out is not None:
        board.save(out, plots=plots, force=force, inputs=inputs)
    return board


def _plan(runs: Any, qrels: Any, options: dict[str, Any], other_files: list[Any]) -> tuple[Plan, list[str]]:
    if qrels is None:
        if not is_board_file(runs):
            raise InputError("give runs and then the qrels, or a board file whose name ends in .toml")
        return read_plan(runs), []
    runs, qrels, notices = runs_first(runs, qrels, options)
    named = name_runs(runs, [qrels, *option_files(options), *other_files], notices)
    return Plan({"": Part(qrels, {}, named)}), notices


def _held_rankings(
    plan: Plan, given: dict[str, Any], scoring: dict[str, Any], notices: list[str]
) -> "BoardRankings | None":
    if "rankings" not in given:
        refuse_unused(given, given, f"is for the texts of rankings; add {hint('rankings', 10)}")
        return None
    from evalkit.explaining.board_rankings import BoardRankings

    return BoardRankings(plan, given, scoring, notices)


def _texts(plan: Plan, options: dict[str, Any], notices: list[str]) -> dict[str, str]:
    texts: dict[str, str] = {}
    for name, part in plan.parts.items():
        if part.topics is not None:
            own = topics_to_show(in_encoding(part.topics, (part.options | options).get("encoding")), None, notices)
            texts |= {_joined_id(name, query): text for query, text in own.items()} if len(plan.parts) > 1 else own
    return texts


def _joined_id(collection: str, query: str) -> str:
    return f"{collection}/{query}"


def _ranked(
    plan: Plan,
    measures: Any,
    options: dict[str, Any],
    procedure: Procedure,
    details: bool,
    held: "BoardRankings | None",
) -> Leaderboard:
    names = plan.systems
    check_run_count(len(names))
    is_several = len(plan.parts) > 1
    sources = {name: _rereadable(part.qrels) for name, part in plan.parts.items()}
    evaluators = {
        name: common_evaluator(sources[name], measures, estimates=True, **each.options | options)
        for name, each in plan.parts.items()
    }
    if is_several and any(each.sample for each in evaluators.values()):
        raise InputError("a sample of judgments is for a board of one collection")
    if held:
        held.expect(list(evaluators.values()))

    found: dict[str, dict[str, Entry]] = {name: {} for name in names}
    causes: dict[str, str] = {}
    for collection, part in plan.parts.items():
        # A mean over fewer collections would reward leaving out the hard ones.
        causes |= {name: Shareable(f"no run for {shown(collection)}") for name in names if name not in part.runs}
        sound = {name: run for name, run in part.runs.items() if name not in causes}
        scored, failures = _score(sound, evaluators[collection], details, held)
        causes |= failures
        for name, entry in scored.items():
            found[name][collection] = entry
    if len(causes) == len(names):
        raise InputError(f"no run can be ranked; {shown(names[0])}: {causes[names[0]]}")

    entries = [
        replace(_joined(parts) if is_several else parts.popitem()[1], metadata=plan.metadata.get(name, {}))
        for name, parts in found.items()
        if name not in causes
    ]
    sizes = {name: len(each.queries) for name, each in evaluators.items()} if is_several else None
    board = rank_entries(
        entries, measure=next(iter(evaluators.values())).measures[0], collections=sizes, **asdict(procedure)
    )
    board.failures = [{"run": name, "cause": causes[name]} for name in names if name in causes]
    if causes:
        unranked = counted(len(causes), "run is", "runs are")
        board.notices.append(Shareable(f"{unranked} not ranked: {samples(causes)}"))
    board.qrels = [_record(name, sources[name], each, details) for name, each in evaluators.items()]
    first, *others = (without_data(part.options | options) for part in plan.parts.values())
    board.pool_options = dict(item for item in first.items() if all(item in each.items() for each in others))
    return board


def _rereadable(qrels: Any) -> Any:
    """A path as a file that its checksum can read again, even if it is a pipe."""
    qrels = qrels_in(qrels)
    is_file = isinstance(qrels, str | os.PathLike) and not is_dataset(qrels)
    return InputFile(qrels) if is_file else qrels


def _score(
    runs: Mapping[str, Any], evaluator: Evaluator, details: bool, held: "BoardRankings | None"
) -> tuple[dict[str, Entry], dict[str, str]]:
    queries = evaluator.queries

    def score(named: tuple[str, Any]) -> Entry:
        name, source = named
        is_file = isinstance(source, str | os.PathLike | InputFile)
        source = as_input_file(source) if is_file else source
        if is_saved(source):
            return saved_entry(name, evaluator, source, details=details)
        run = source if is_file else open_run(source, **evaluator.reading.options("run"))
        judged = evaluator.judge(run)
        if held:
            held.add(name, run, evaluator, judged)
        digest = checksum(run if isinstance(run, InputFile) else run.load()) if details else None
        return score_entry(name, evaluator, judged, curves=details, coverage=True, checksum=digest, queries=queries)

    return map_runs(score, {name: (name, run) for name, run in runs.items()})


def _joined(parts: Mapping[str, Entry]) -> Entry:
    """One run's entries for several collections, which count equally."""
    entries = list(parts.values())
    first = entries[0]
    labels = [label for label in first.summary if all(label in entry.summary for entry in entries)]
    curves = [name for name in first.curves if all(name in entry.curves for entry in entries)]
    return Entry(
        first.run,
        {label: sum(entry.summary[label] for entry in entries) / len(entries) for label in labels},
        [_joined_id(name, query) for name, entry in parts.items() for query in entry.queries],
        {label: np.concatenate([entry.values[label] for entry in entries]) for label in labels},
        {name: mean_curve([entry.curves[name] for entry in entries]) for name in curves},
        checksum={name: str(entry.checksum) for name, entry in parts.items()} if first.checksum else None,
        collections={name: entry.summary for name, entry in parts.items()},
        notices=[prefixed(f"{name}: ", notice) for name, entry in parts.items() for notice in entry.notices],
        coverage=_mean_coverage([entry.coverage for entry in entries]),
    )


def _mean_coverage(parts: list[Coverage]) -> Coverage:
    """The share is of the collections whose qrels are pooled, and the rise is that of the mean over all."""
    pooled = {label: [each[label] for each in parts if label in each] for part in parts for label in part}
    return {
        label: Unjudged(
            depth=max(each["depth"] for each in known),
            share=sum(each["share"] for each in known) / len(known),
            rise=sum(each["rise"] for each in known) / len(parts),
        )
        for label, known in pooled.items()
    }


def _record(collection: str, source: Any, evaluator: Evaluator, details: bool) -> dict[str, Any]:
    qrels = evaluator.qrels
    return {
        "collection": collection,
        "name": qrels.dataset_id or os.path.basename(os.path.normpath(qrels.name)),
        "queries": len(evaluator.queries),
        "judgments": len(qrels),
        "measures": {measure.label: str(measure) for measure in evaluator.measures},
        "settings": evaluator.settings.to_dict(),
        "checksum": checksum(source if isinstance(source, InputFile) else qrels) if details else None,
    }

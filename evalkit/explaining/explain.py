"""From one run or two, and their qrels, to an explanation."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from evalkit.comparing.sources import runs_first
from evalkit.core.arrays import Ints
from evalkit.core.errors import InputError, LimitError, samples, shown
from evalkit.core.id_index import IdIndex
from evalkit.core.ids import Ids
from evalkit.core.notices import warns
from evalkit.core.options import among, checked, defaults, hint, refuse_unused
from evalkit.explaining.account import Account
from evalkit.explaining.cases import make_case
from evalkit.explaining.explanation import Explanation
from evalkit.explaining.options import ExplainOptions, ViewOptions
from evalkit.explaining.text_sources import MAX_SHOWN, TextSources
from evalkit.explaining.trace import Trace
from evalkit.explaining.whole_rankings import WholeRankings
from evalkit.inputs.files import InputFile, as_input_file
from evalkit.inputs.load import open_run
from evalkit.inputs.one_or_several_runs import as_runs
from evalkit.inputs.output import PathLike, check_output
from evalkit.inputs.run_names import name_runs
from evalkit.inputs.source_types import QrelsSource, Runs, RunSource
from evalkit.measures import Measure
from evalkit.scoring.evaluator import Evaluator
from evalkit.scoring.saved import is_saved
from evalkit.scoring.settings import EvaluatorOptions, option_files
from evalkit.scoring.several_runs import common_evaluator, map_runs, merge_notices

PAGE_QUERIES = 500


@warns
def explain(
    runs: RunSource | Runs,
    qrels: QrelsSource | Evaluator,
    measure: str | Measure | None = None,
    *,
    out: PathLike | None = None,
    force: bool = False,
    **options: Unpack[ExplainOptions],
) -> Explanation:
    """Show the documents behind one run's value, or behind the difference between two runs.

    Args:
        runs: one run; or two, the baseline first, as a list or as `{name: run}`.
        qrels: as for `Evaluator`, or an `Evaluator`, whose first measure is then explained.
        measure: such as "nDCG@10". The default is the first that `score` would give.
        out: a file in which to write the page. Unless `query` names some, it holds up to 500 queries.
        **options: `query` is an id or a list of them; without it, the `top` largest losses are shown. `collection` is
            anything that `load_collection` takes, and `topics` a file or `{query: text}`.

    >>> why = explain({"old": {"q": ["a", "b"]}, "new": {"q": ["b", "a"]}}, {"q": {"a": 1}}, "RR")
    >>> why.difference, why.changes["reordered"]
    (-0.5, {'documents': 1, 'part': -0.5})
    """
    given = checked(ExplainOptions, options)
    view, scoring = defaults(ViewOptions) | among(ViewOptions, given), among(EvaluatorOptions, given)
    if "query" in given:
        refuse_unused(given, ["top"], f"is for when no {hint('query')} is named")
    runs, qrels, notices = runs_first(as_runs(runs), qrels, scoring)
    others = [qrels, *option_files(scoring), given.get("topics"), given.get("collection")]
    named = name_runs(runs, [*others, out], notices)
    if len(named) > 2:
        raise InputError(f"give one run or two, and then the qrels, not {len(named)}: {samples(named)}")
    if len(named) == 2:
        refuse_unused(given, ["rerank_depth"], "is for one run")
    texts = TextSources(qrels, given, notices)
    if out is not None:
        if Path(out).suffix.lower() not in (".html", ".htm"):
            raise InputError(f"{out}: {hint('out')} names the page, which ends in .html; other formats are printed")
        check_output(out, force=force, inputs=(inputs := [*named.values(), *others, *texts.inputs]))

    evaluator = _evaluator(qrels, measure, scoring, len(named))
    traces = _traces(named, evaluator, notices)
    account = Account(traces, view["show"], view["rerank_depth"])
    *_, last = traces.values()
    if not last.can_rerank:
        refuse_unused(
            given, ["rerank_depth"], f"has no use, since no order is sure to be best for {last.measure.label}"
        )
    queries = evaluator.qrels.queries.take(last.queries)
    chosen = _places(view["query"], queries, evaluator) if "query" in given else account.worst(view["top"])
    more = account.most_telling(PAGE_QUERIES) if out is not None and "query" not in given else chosen
    places = np.array(list(dict.fromkeys([*chosen.tolist(), *more.tolist()])), np.int64)
    if sum(int(trace.ranking.length(view["show"])[places].sum()) for trace in traces.values()) > MAX_SHOWN:
        raise LimitError(f"at most {MAX_SHOWN:,} documents are shown; lower {hint('show')}, or name fewer queries")

    listings = [WholeRankings(trace, places) for trace in traces.values()]
    parts = {} if account.parts is None else {last.measure.label: account.parts}
    cases = {place: make_case(place, listings, parts, view["show"]) for place in places.tolist()}
    for case in cases.values() if len(named) == 2 else ():
        case.shown |= {item for item, _, _ in case.changes(last.measure)[: view["show"]]}
    texts.fill(list(cases.values()), evaluator.qrels)
    result = Explanation(account, queries, cases, chosen.tolist(), view["show"], "query" in given, notices)
    if out is not None:
        from evalkit.report.html import write_page

        write_page(out, result.to_html(), force=force, inputs=inputs)
    return result


def _evaluator(qrels: Any, measure: Any, options: dict[str, Any], run_count: int) -> Evaluator:
    is_as_scored = run_count == 1 and not isinstance(qrels, Evaluator)
    evaluator = (Evaluator if is_as_scored else common_evaluator)(qrels, measure, **options)
    if measure is not None and len(evaluator.measures) > 1:
        raise InputError(f"explain one measure at a time, not {samples(each.label for each in evaluator.measures)}")
    return evaluator


def _traces(named: Mapping[str, Any], evaluator: Evaluator, notices: list[str]) -> dict[str, Trace]:
    def trace(run: Any) -> tuple[Trace, list[str]]:
        is_file = isinstance(run, str | os.PathLike | InputFile)
        if is_saved(run := as_input_file(run) if is_file else run):
            raise InputError(f"{getattr(run, 'name', 'it')} holds saved scores, which have no documents; give the run")
        source = run if is_file else open_run(run, **evaluator.reading.options("run"))
        judged = evaluator.judge(source)
        return Trace(source, evaluator, judged), judged.notices

    traced, failures = map_runs(trace, named)
    for name, cause in failures.items():
        raise InputError(cause if isinstance(named[name], str | os.PathLike | InputFile) else f"{name}: {cause}")
    notices += merge_notices({name: each[1] for name, each in traced.items()})
    return {name: each[0] for name, each in traced.items()}


def _places(query: Any, scored: Ids, evaluator: Evaluator) -> Ints:
    wanted = Ids.from_strings(list(query) if isinstance(query, Iterable) and not isinstance(query, str) else [query])
    if (places := IdIndex(scored).find(wanted)).min(initial=0) < 0:
        name = wanted[places.argmin()]
        cause = (
            "is judged, but not scored" if name in set(evaluator.qrels.queries) else f"is not in {evaluator.qrels.name}"
        )
        raise InputError(f"query {shown(name)} {cause}; the scored queries are {samples(scored)}")
    return np.array(list(dict.fromkeys(places.tolist())), np.int64)

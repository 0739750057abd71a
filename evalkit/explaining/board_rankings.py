"""The rankings that a leaderboard's page holds on request."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from evalkit.comparing.board_plan import PLACEHOLDER, Plan, for_each_collection
from evalkit.core.arrays import Floats
from evalkit.core.errors import InputError, LimitError
from evalkit.core.options import hint
from evalkit.explaining.cases import Rankings, make_case
from evalkit.explaining.parts import NoParts, cutoff_of, is_relevant
from evalkit.explaining.text_sources import MAX_SHOWN, TextSources
from evalkit.explaining.trace import Trace, require_grades
from evalkit.explaining.whole_rankings import WholeRankings
from evalkit.measures import JudgedRanking, Measure
from evalkit.scoring.evaluator import Evaluator
from evalkit.scoring.query_set import Judged

# A part takes about 10 bytes. After the first measure's, those of others are kept while the total stays within this.
_ROOMY_PARTS = 250_000


class BoardRankings:
    """`options` are those of `PageRankingOptions`, and `scoring` those of the board's evaluators."""

    def __init__(self, plan: Plan, options: Mapping[str, Any], scoring: Mapping[str, Any], notices: list[str]) -> None:
        self._show: int = options["rankings"]
        self._run_count, source = len(plan.systems), options.get("collection")
        if self._run_count < 2:
            raise InputError(f"{hint('rankings')} shows two runs side by side; for one, use evalkit explain")
        refusal = f"for several collections, {hint('collection')} is a path with {PLACEHOLDER} in it"
        documents = {} if source is None else for_each_collection(source, plan.parts, refusal)
        self._texts = {}
        for name, part in plan.parts.items():
            own = {"collection": documents.get(name, part.collection), "topics": part.topics}
            self._texts[name] = TextSources(part.qrels, {**part.options, **scoring, **options, **own}, notices)
        self.inputs = [source for texts in self._texts.values() for source in texts.inputs]
        self._listings: dict[Evaluator, dict[str, WholeRankings]] = {}

    def expect(self, evaluators: Sequence[Evaluator]) -> None:
        """One for each collection, before any run is scored."""
        for evaluator in evaluators:
            require_grades(evaluator)
        if (size := self._run_count * self._show * sum(len(each.query_numbers) for each in evaluators)) > MAX_SHOWN:
            fix = f"lower {hint('rankings')}, list fewer {hint('queries')}, or use evalkit explain on two runs"
            raise LimitError(f"a page holds at most {MAX_SHOWN:,} ranked documents, not {size:,}; {fix}")
        self._listings = {evaluator: {} for evaluator in evaluators}

    def add(self, name: str, source: Any, evaluator: Evaluator, judged: Judged) -> None:
        self._listings[evaluator][name] = WholeRankings(
            Trace(source, evaluator, judged), np.arange(len(judged.queries))
        )

    def of_runs(self, names: Sequence[str]) -> list[Rankings]:
        """For each collection. Saved scores have no rankings."""
        found = []
        for (evaluator, held), texts in zip(self._listings.items(), self._texts.values(), strict=True):
            if not (kept := [name for name in names if name in held]):
                raise InputError(f"{hint('rankings')} needs runs, and {evaluator.qrels.name} has only saved scores")
            listings = [held[name] for name in kept]
            parts, withheld = _parts([each.trace for each in listings], _ROOMY_PARTS // len(self._texts))
            cases = [make_case(place, listings, parts, self._show) for place in range(len(evaluator.query_numbers))]
            texts.fill(cases, evaluator.qrels)
            runs = [kept.index(name) if name in held else None for name in names]
            found.append(Rankings.of(cases, listings[0].trace, self._show, withheld, runs))
        return found


def _parts(traces: Sequence[Trace], room: int) -> tuple[dict[str, Floats], dict[str, str]]:
    parts: dict[str, Floats] = {}
    withheld: dict[str, str] = {}
    first, *_ = measures = traces[0].evaluator.measures
    for measure in measures:
        try:
            if measure.judged_only != first.judged_only:
                raise NoParts(f"{measure.label} counts other ranks than those of {first.label}, which are shown")
            size = sum(_part_count(trace.ranking, measure) for trace in traces)
            if measure is not first and measure.definition.adds_up and size > room:
                raise NoParts(f"those of {measure.label} are too many for this page; evalkit explain gives them")
            parts[measure.label] = np.array([trace.parts(measure) for trace in traces])
            room -= size
        except NoParts as cause:
            withheld[measure.label] = cause.args[0]
    return parts, withheld


def _part_count(ranking: JudgedRanking, measure: Measure) -> int:
    return int(ranking.sum(is_relevant(measure, ranking.grade), cutoff_of(measure)).sum())

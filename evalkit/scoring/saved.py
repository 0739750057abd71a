"""Scores that were saved with their per-query values, read back to stand for their run."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from evalkit.core.arrays import Floats
from evalkit.core.errors import InputError, counted, joined, samples, shown
from evalkit.core.options import hint
from evalkit.inputs.files import InputFile
from evalkit.inputs.saved_scores import holds_scores, is_scores_document
from evalkit.measures import Measure, MeasureNames, parse_measure, parse_measures
from evalkit.scoring.coverage import NO_COVERAGE, Coverage, Unjudged
from evalkit.scoring.evaluator import Evaluator
from evalkit.scoring.sampled_qrels import SAMPLED
from evalkit.scoring.scores import JUDGED, SAVED_VERSION, QueryCounts, Scores, parents_fingerprint
from evalkit.scoring.settings import Settings, resolve_settings


def is_saved(source: Any) -> bool:
    """Whether this is a `Scores`, or its JSON as a dict or a file. A pipe is looked into only as an `InputFile`."""
    if isinstance(source, str | os.PathLike):
        try:
            return os.path.isfile(source) and holds_scores(InputFile(source))
        except InputError:
            return False
    if isinstance(source, InputFile):
        return holds_scores(source)
    return isinstance(source, Scores) or (isinstance(source, Mapping) and is_scores_document(source))


class SavedScores:
    """What `is_saved` accepts, checked. A refusal starts with the file's name, or else with `name`."""

    def __init__(self, source: Scores | InputFile | Mapping[str, Any], name: str = "") -> None:
        from evalkit.inputs.json_text import read_json

        self.name = source.name if isinstance(source, InputFile) else name
        document = read_json(source) if isinstance(source, InputFile) else source
        self._document = document.to_dict(per_query=True) if isinstance(document, Scores) else document
        self._require_usable()
        self._names = self._table("measures", str)
        self._rows = self._table("per_query", dict)
        self._fingerprint = self._document["saved"].get("qrels_fingerprint")
        self._parents = self._document["saved"].get("parents_fingerprint")
        if not self._fingerprint:
            raise self.refusal("the scores have no fingerprint of their qrels; score the run again")
        settings = self._table("settings", object)
        if unknown := settings.keys() - set(Settings._fields):
            raise self.refusal(f"scored with {samples(sorted(unknown))}, which this evalkit lacks; upgrade it")
        # A setting that did not exist yet had its default.
        self._settings = resolve_settings()._replace(**settings)

    def refusal(self, cause: str) -> InputError:
        return InputError(f"{self.name}: {cause}" if self.name else cause)

    def for_evaluator(self, evaluator: Evaluator) -> Scores:
        """What `evaluator.score` would give for the run."""
        self._require_same(evaluator.qrels_fingerprint, f"different qrels than {evaluator.qrels.name}")
        self._require_settings(evaluator.settings, parents_fingerprint(evaluator.settings), "here")
        scores = self._scores(evaluator.measures, evaluator.queries, "here")
        # The notice of a sample names measures, which may be fewer now.
        own = [each for each in scores.notices if each not in evaluator.notices and not each.startswith(SAMPLED)]
        scores.settings, scores.notices = evaluator.settings, [*evaluator.notices, *own]
        return scores

    def values_of(self, measure: Measure, evaluator: Evaluator) -> Floats:
        """Of a measure that a leaderboard adds to the evaluator's."""
        if str(measure) not in self._names.values():
            fix = f"score the run with {hint('measures', measure.label)} too"
            raise self.refusal(f"these scores lack the {measure.label} that a leaderboard shows; {fix}")
        return self._scores([measure], evaluator.queries, "here").values[measure.label]

    def beside(self, first: "SavedScores", measures: MeasureNames | None) -> Scores:
        """With no qrels at hand, the `first` scores say what all must agree with."""
        self._require_same(first._fingerprint, f"different qrels than {first.name}")
        self._require_settings(first._settings, first._parents, f"in {first.name}")
        # A label keeps the meaning that the saved convention gave it.
        labels = first._names if measures is None else [each.label for each in parse_measures(measures)]
        known = [(parse_measure(first._names.get(label, label)), label) for label in labels]
        chosen = [Measure(measure.definition, measure.parameters, label) for measure, label in known]
        return self._scores(chosen, list(first._rows), f"in {first.name}")

    def _require_usable(self) -> None:
        document = self._document
        if "per_query" not in document:
            raise self.refusal(
                "the scores were saved without each query's values; save them with "
                "evalkit score --per-query --format json, or .to_dict(per_query=True)"
            )
        if "saved" not in document:
            raise self.refusal("saved by an earlier evalkit, with no fingerprint of the qrels; score the run again")
        if not _is_number(version := self._table("saved", object).get("version")):
            raise self._damaged("the version")
        if version != SAVED_VERSION:
            raise self.refusal(
                f"the saved form has version {version}, and this evalkit reads {SAVED_VERSION}; upgrade it"
            )
        # Their per-query values are the plain ones, whose means are not those that they show.
        if document.get("unweighted_summary"):
            raise self.refusal(f"scored with weights; score it without, and give {hint('weights')} to compare")
        if document.get("sample"):
            raise self.refusal("the scores are estimates from a sample; give the run and the sample")
        if document.get("prediction_powered"):
            raise self.refusal(f"the scores are prediction-powered; give compare the run and {hint('human_qrels')}")

    def _require_same(self, fingerprint: str, others: str) -> None:
        if self._fingerprint != fingerprint:
            raise self.refusal(f"scored against {others}; score the run again, against the same ones")

    def _require_settings(self, settings: Settings, parents: str | None, where: str) -> None:
        # However the queries were chosen, their ids are checked. A table of parents counts by its content.
        own, other = (
            each.to_dict() | {"queries": None} | ({"parent": f"table {table}"} if table else {})
            for each, table in ((self._settings, self._parents), (settings, parents))
        )
        if differing := [key for key in own if own[key] != other[key]]:
            then, now = (joined(f"{key}={shown(str(each[key]))}" for key in differing) for each in (own, other))
            raise self.refusal(f"scored with {then}, but it is {now} {where}; use the same settings for both")

    def _scores(self, measures: Sequence[Measure], queries: list[str], where: str) -> Scores:
        by_name = {name: label for label, name in self._names.items()}
        if lacking := [str(measure) for measure in measures if str(measure) not in by_name]:
            raise self.refusal(
                f"the scores have {samples(by_name, 10)} but not {samples(lacking)}; "
                f"choose among those with {hint('measures')}, or score the run again"
            )
        self._require_queries(queries, where)
        labels = {measure.label: by_name[str(measure)] for measure in measures}
        rows = [self._rows[query] for query in queries]
        values = {new: self._numbers([row.get(old) for row in rows], queries, old) for new, old in labels.items()}
        counts, notices = self._table("queries", int), self._document.get("notices")
        if not counts.keys() >= set(QueryCounts._fields) or not isinstance(notices, list):
            raise self._damaged("queries or notices")
        scores = Scores(
            queries,
            measures,
            values,
            self._settings,
            QueryCounts._make(counts[name] for name in QueryCounts._fields),
            [shown(each, 2000) for each in notices if isinstance(each, str)],
            self._fingerprint,
        )
        if "coverage" in self._document:
            scores.keep_coverage(*self._coverage(labels, queries))
            return scores
        scores.notices.append(NO_COVERAGE)
        if label := by_name.get(JUDGED):
            scores.keep_coverage({}, self._numbers([row.get(label) for row in rows], queries, label))
        return scores

    def _require_queries(self, queries: list[str], where: str) -> None:
        wanted = set(queries)
        if missing := [query for query in queries if query not in self._rows]:
            fix = hint("queries", "judged") if self._settings.queries == "shared" else f"the same {hint('queries')}"
            count = counted(len(missing), "query", "queries")
            raise self.refusal(f"the scores lack {count} scored {where}: {samples(missing)}; score the run with {fix}")
        if extra := [query for query in self._rows if query not in wanted]:
            count, fix = counted(len(extra), "query", "queries"), f"use the same {hint('queries')} for both"
            raise self.refusal(f"the scores have {count} not scored {where}: {samples(extra)}; {fix}")

    def _coverage(self, labels: Mapping[str, str], queries: list[str]) -> tuple[Coverage, Floats]:
        parts = self._table("coverage", dict)
        unjudged, judged, fields = parts.get("unjudged", {}), parts.get("judged", {}), Unjudged.__annotations__
        coverage = {new: unjudged[old] for new, old in labels.items() if old in unjudged}
        if not all(
            isinstance(each, dict) and all(map(_is_number, map(each.get, fields))) for each in coverage.values()
        ):
            raise self._damaged("coverage")
        return coverage, self._numbers(list(map(judged.get, queries)), queries, "coverage")

    def _numbers(self, values: list[Any], queries: list[str], label: str) -> Floats:
        for query, value in zip(queries, values, strict=True):
            if not _is_number(value):
                raise self._damaged(f"{shown(label)} of query {shown(query)}")
        return np.array(values, np.float64)

    def _table(self, key: str, kind: type) -> dict[str, Any]:
        table = self._document.get(key)
        if not isinstance(table, dict) or not table or not all(isinstance(each, kind) for each in table.values()):
            raise self._damaged(key)
        return table

    def _damaged(self, part: str) -> InputError:
        return self.refusal(f"the saved scores are damaged at {part}; score the run again")


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e308

"""The result of comparing runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from evalkit import __version__
from evalkit.comparing import comparison_tables as tables
from evalkit.core.cell_text import flat_table
from evalkit.core.errors import counted, joined
from evalkit.core.result_table import Table
from evalkit.core.results import Result
from evalkit.scoring.estimated_scores import about_sample


@dataclass(repr=False)
class Comparison(Result):
    """Runs compared in pairs. The attributes are plain data, and are the keys of the JSON form.

    Its truth is `passed`: the verdict of its gate, or with no gate a TypeError.

    Attributes:
        comparisons: for each measure and pair, `measure`, `baseline`, `run`, `baseline_mean`, `run_mean`,
            `difference` (run minus baseline), `ci`, `effect_size`, `wins`, `ties`, `losses`, `p`, `p_adjusted`,
            `significant`, `verdict` and `detectable_difference`. The verdict is `higher`, `lower`, `equivalent`,
            `non-inferior`, `identical`, `inconclusive` or `untested`; or `mixed`, where a rank or sign test opposes
            the mean. What is undefined, such as the open end of a one-sided interval, is null in the JSON.
        summary: `{run: {measure: mean}}`, the baseline first. For `Latency(p=95)`, each mean is that percentile.
        conclusions: what can be concluded, as sentences.
        queries: how many queries were scored.
        method: the test, its correction and their settings, with a `description` in words.
        lower_is_better: the measures for which it is.
        unknown_direction: those whose direction is not known. Their `wins` and `losses` count higher and lower values,
            and CSV calls the counts `higher`, `same` and `lower`.
        unjudged: each `measure`, `baseline` and `run` that the qrels cover unequally, or None. The run that is
            `less_judged` has this `share` of its top `depth` unjudged, and would `rise` by this much if those
            documents had the highest grade. The other has `other_share` and `other_rise`.
        sample: on a sample of judgments, its `labels` and `pool`. Each comparison then has a `judging_ci`, and how
            many more labels would settle it: `labels_for_test`, with their `chance_for_test`, which is four fifths of
            the chance that full judging has; and `labels_for_order`, which would probably take 0 out of `judging_ci`.
        settings: the scoring settings, or None for a ready matrix.
        groups: rows like those of `comparisons`, each with a `group` and its number of `queries`.
        per_query: the biggest wins and losses, each with `measure`, `baseline`, `run`, `outcome`, `query`,
            `baseline_value`, `run_value`, `difference` and `text`. Where they were asked for, CSV holds these rows,
            and otherwise those of `comparisons` and `groups`.
        gate: whether it was `passed`, the `baseline`, the `margins`, the `failures`, and the `verdicts` in words.
        digits: the decimal places of the scores that people see, if not 4.
        notices: whatever would make a number mislead.
    """

    comparisons: list[dict[str, Any]]
    summary: dict[str, dict[str, float]]
    conclusions: list[str]
    queries: int
    method: dict[str, Any]
    lower_is_better: list[str] = field(default_factory=list)
    settings: dict[str, Any] | None = None
    groups: list[dict[str, Any]] | None = None
    per_query: list[dict[str, Any]] | None = None
    gate: dict[str, Any] | None = None
    notices: list[str] = field(default_factory=list)
    unknown_direction: list[str] = field(default_factory=list)
    unjudged: list[dict[str, Any]] | None = None
    sample: dict[str, Any] | None = None
    digits: int | None = None

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> "Comparison":
        """The comparison that `to_dict` describes."""
        return cls(**{each.name: document[each.name] for each in fields(cls) if each.name in document})

    def to_dict(self) -> dict[str, Any]:
        present = {each.name: value for each in fields(self) if (value := getattr(self, each.name)) is not None}
        return present | {"version": __version__}

    def to_table(self) -> Table:
        """A row per comparison, followed by those of the groups; with `per_query`, the wins and losses instead."""
        if self.per_query is not None:
            return flat_table(self.per_query, tables.PER_QUERY_COLUMNS)
        rows = self.comparisons
        if self.groups is not None:
            rows = [*({"group": "all", "queries": self.queries, **row} for row in rows), *self.groups]
        return flat_table(tables.counted_rows(self, rows))

    def sections(self) -> Sequence[Table | str]:
        return [self._heading(), tables.detailed(self, self.comparisons), *self._extras(), *self._findings()]

    def render(self, format: str = "table") -> str:
        """As `table`, `json`, `csv` or `tsv`; `markdown`, `latex` and `html` start with a paper's table."""
        view = {"markdown": _Report, "html": _Report, "latex": _Paper}.get(format)
        return Result.render(self if view is None else view(**vars(self)), format)

    def _failure_sections(self) -> list[Table | str]:
        """A loss may be only one of judgments."""
        return [*super()._failure_sections(), *(self._findings() if self.unjudged else ())]

    def _findings(self) -> list[str]:
        """Every result prints its gate's verdicts last."""
        return self.conclusions[: -len(self.gate["verdicts"])] if self.gate else self.conclusions

    def _paper_table(self) -> list[Table | str]:
        return [tables.paper(self, self.comparisons), f"{tables.legend(self)} {self._heading()}"]

    def _heading(self) -> str:
        method = self.method
        sample = counted(
            self.queries, *(("weighted query", "weighted queries") if method["weighted"] else ("query", "queries"))
        )
        if method["human_queries"]:
            sample += f", {method['human_queries']:,} of them judged by people; prediction-powered estimates"
        against = "All pairs" if method["all_pairs"] else f"Baseline {next(iter(self.summary))}"
        each = " per measure" if len(next(iter(self.summary.values()))) > 1 and "over" in method["description"] else ""
        draws = f" ({method['n_resamples']:,} resamples, seed {method['seed']})" if method["n_resamples"] else ""
        percentiles = method.get("percentiles") or {}
        heading = f"{against}; {sample}; {method['description']}{each}{draws}."
        heading += f" {about_sample(self.sample)}" if self.sample else ""
        return heading + (f" {joined(percentiles)}: percentiles, by a paired bootstrap." if percentiles else "")

    def _extras(self) -> list[Table | str]:
        if self.groups is None:
            return tables.extremes(self)
        corrected = self.method["correction"] != "none"
        title = "By group, with p adjusted over all groups of a measure:" if corrected else "By group:"
        return [title, tables.detailed(self, self.groups), *tables.extremes(self)]


class _Report(Comparison):
    def sections(self) -> Sequence[Table | str]:
        return [*self._paper_table(), *super().sections()[1:]]


class _Paper(Comparison):
    """Without the detailed table, which is wider than a page."""

    def sections(self) -> Sequence[Table | str]:
        sections = self._paper_table()
        for (name, count), rows in tables.by_group(self.groups or []).items():
            sections += [f"{name} ({counted(count, 'query', 'queries')}):", tables.paper(self, rows)]
        return [*sections, *tables.extremes(self), *self._findings()]

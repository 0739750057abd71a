"""The result of scoring one run."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import repeat
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from evalkit import __version__
from evalkit.core.arrays import Floats
from evalkit.core.fingerprint import fingerprint
from evalkit.core.origin import Origin, origins_to_dict
from evalkit.core.qrels import Qrels
from evalkit.core.result_table import ColumnRows, Table
from evalkit.core.results import Result
from evalkit.measures import JudgedRanking, Measure, parse_measure
from evalkit.scoring.settings import Settings

if TYPE_CHECKING:
    from evalkit.scoring.coverage import Coverage

JUDGED = "Judged@10"
# Of the JSON with per-query values. It rises if a key or the fingerprint changes its meaning.
SAVED_VERSION = 1


class QueryCounts(NamedTuple):
    """`missing` queries are judged but not in the run; `unjudged` ones are in the run but not in the qrels."""

    scored: int
    judged: int
    run: int
    missing: int
    unjudged: int


class Summary(Result):
    """A run's values over all its queries, with what produced them."""

    summary: dict[str, float]
    measures: Sequence[Measure]
    settings: Settings
    counts: QueryCounts
    inputs: Mapping[str, Origin]

    def to_dict(self) -> dict[str, Any]:
        return {
            "summary": self.summary,
            "notices": self.notices,
            "queries": self.counts._asdict(),
            "measures": {measure.label: str(measure) for measure in self.measures},
            "inputs": origins_to_dict(self.inputs),
            "settings": self.settings.to_dict(),
            **({"gate": self.gate} if self.gate else {}),
            "version": __version__,
        }

    def to_table(self) -> Table:
        return Table(["measure", "value"], list(self.summary.items()))


class Scores(Summary):
    """One run's values.

    Attributes:
        summary: `{label: value}` over the scored queries.
        per_query: `{query: {label: value}}`.
        queries: the scored queries' ids, in the order of the qrels.
        values: `{label: array}`, in the order of `queries`.
        notices: whatever would make a number mislead.
        inputs: how the `run` and the `qrels` were read, each with its `format`, `columns` and `direction`.
        qrels_fingerprint: the same for all results of qrels with the same judgments, whatever their order or format.
    """

    # What the values are estimated from, if the qrels are a sample.
    sample: dict[str, Any] | None = None
    # Set by the evaluator, and let go once the coverage is known.
    ranking: JudgedRanking | None = None
    _coverage: "tuple[Coverage, Floats] | None" = None

    def __init__(
        self,
        queries: Sequence[str] | Callable[[], Sequence[str]],
        measures: Sequence[Measure],
        values: dict[str, Floats],
        settings: Settings,
        counts: QueryCounts,
        notices: list[str],
        qrels_fingerprint: str | None = None,
        inputs: Mapping[str, Origin] | None = None,
    ) -> None:
        # Millions of query ids become Python strings only if somebody asks for them.
        self._queries = queries
        self.measures, self.values, self.settings = measures, values, settings
        self.counts, self.notices, self.qrels_fingerprint = counts, notices, qrels_fingerprint
        self.inputs, self.shows_queries = inputs or {}, False

    @cached_property
    def queries(self) -> list[str]:
        return list(self._queries() if callable(self._queries) else self._queries)

    @cached_property
    def summary(self) -> dict[str, float]:  # type: ignore[override]
        return {measure.label: measure.summarise(self.values[measure.label]) for measure in self.measures}

    @cached_property
    def per_query(self) -> dict[str, dict[str, float]]:
        labelled = map(zip, repeat(list(self.values)), zip(*self._columns(), strict=True))
        return dict(zip(self.queries, map(dict, labelled), strict=True))

    @property
    def coverage(self) -> "Coverage":
        """`{label: {"depth", "share", "rise"}}`: what pooled qrels leave unjudged. Empty where that is not known."""
        return known[0] if (known := self._known_coverage()) else {}

    @property
    def judged_shares(self) -> Floats | None:
        """Each query's Judged@10, whatever the measures. None for scores from a server."""
        return known[1] if (known := self._known_coverage()) else None

    def keep_coverage(self, coverage: "Coverage", judged_shares: Floats) -> None:
        """Let go of the ranking, and keep only what a comparison needs to know of its unjudged documents."""
        self._coverage, self.ranking = (coverage, judged_shares), None

    def to_dict(self, per_query: bool | None = None) -> dict[str, Any]:
        """With `per_query`, it can stand for the run in `compare` and `leaderboard`."""
        details = self._saved() if self._wants_queries(per_query) else {}
        # The long parts come last, so that a file is recognised from its start.
        return super().to_dict() | details

    def to_table(self, per_query: bool | None = None) -> Table:
        """A row per measure; or with `per_query` a row per query, and the summary as the last row, `all`."""
        if not self._wants_queries(per_query):
            return super().to_table()
        columns = ([*values, mean] for values, mean in zip(self._columns(), self.summary.values(), strict=True))
        return Table(["query", *self.values], ColumnRows([*self.queries, "all"], *columns))

    def to_pandas(self) -> Any:
        """A row per query, indexed by its id."""
        import pandas

        return pandas.DataFrame(self.values, index=pandas.Index(self.queries, name="query"))

    def _known_coverage(self) -> "tuple[Coverage, Floats] | None":
        if (ranking := self.ranking) is not None:
            from evalkit.scoring.coverage import coverage_of

            self.keep_coverage(coverage_of(ranking, self.measures), parse_measure(JUDGED)(ranking))
        return self._coverage

    def _saved(self) -> dict[str, Any]:
        saved = {"version": SAVED_VERSION, "qrels_fingerprint": self.qrels_fingerprint}
        if parents := parents_fingerprint(self.settings):
            saved["parents_fingerprint"] = parents
        details: dict[str, Any] = {"per_query": self.per_query, "saved": saved}
        if known := self._known_coverage():
            judged = dict(zip(self.queries, known[1].tolist(), strict=True))
            details["coverage"] = {"unjudged": known[0], "judged": judged}
        return details

    def _wants_queries(self, per_query: bool | None) -> bool:
        return self.shows_queries if per_query is None else per_query

    def _columns(self) -> list[list[float]]:
        columns = [(self.values[measure.label], measure.definition.aggregate == "sum") for measure in self.measures]
        return [
            values.astype(int if is_sum and not (values % 1).any() else float).tolist() for values, is_sum in columns
        ]


def parents_fingerprint(settings: Settings) -> str | None:
    """Of the table of passages and their documents, if there is one: its path does not say what it holds."""
    from evalkit.scoring.parents import ParentTable

    if not isinstance(table := settings.parent, ParentTable):
        return None
    return fingerprint(Qrels.from_rows(table.docs, table.passages, np.ones(len(table.docs))))

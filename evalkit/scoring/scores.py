"""The result of scoring one run."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import repeat
from typing import Any, NamedTuple

from evalkit import __version__
from evalkit.core.arrays import Floats
from evalkit.core.origin import Origin, origins_to_dict
from evalkit.core.result_table import ColumnRows, Table
from evalkit.core.results import Result
from evalkit.measures import Measure
from evalkit.scoring.settings import Settings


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

    def to_dict(self, per_query: bool | None = None) -> dict[str, Any]:
        details = {"per_query": self.per_query} if self._wants_queries(per_query) else {}
        return {"summary": self.summary, **details, **super().to_dict()}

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

    def _wants_queries(self, per_query: bool | None) -> bool:
        return self.shows_queries if per_query is None else per_query

    def _columns(self) -> list[list[float]]:
        columns = [(self.values[measure.label], measure.definition.aggregate == "sum") for measure in self.measures]
        return [
            values.astype(int if is_sum and not (values % 1).any() else float).tolist() for values, is_sum in columns
        ]

"""A leaderboard as data, and its tables."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from evalkit import __version__
from evalkit.boards.by_collection import MARKS, CollectionTests, about_gains, on_each_collection
from evalkit.boards.curves import Curve
from evalkit.boards.pair_tests import PairTests, every_pair
from evalkit.comparing.unjudged import Gap, about_many, extra_depth, how_to_judge, pool_words, unequal_coverage
from evalkit.core.arrays import Floats, Ints
from evalkit.core.cell_text import interval_cell, interval_heading
from evalkit.core.errors import InputError, samples, shown
from evalkit.core.notices import Shareable
from evalkit.core.options import hints_as_flags
from evalkit.core.result_table import Cell, Styled, Table
from evalkit.core.results import Result
from evalkit.inputs.output import PathLike
from evalkit.scoring.estimated_scores import about_sample
from evalkit.stats.procedure import Procedure

if TYPE_CHECKING:
    from evalkit.explaining.cases import Rankings
    from evalkit.stats.estimates import Estimates

FORMAT_VERSION = 1
_ALWAYS_WRITTEN = (
    *("title", "description", "measures", "lower_is_better", "directions", "means", "percentiles", "rows", "failures"),
    *("statistics", "collections", "qrels", "query_count", "hidden_gains", "about", "notices", "version"),
)
_FULL = ("procedure", "queries", "texts", "shows_query_ids", "curves", "pool_options")
_PAIRWISE = ("p_adjusted", "outcomes")


@dataclass(repr=False, eq=False)
class Leaderboard(Result):
    """Runs in rank order, with how sure each place is.

    The JSON also has `title`, `description`, `about`, `conclusion`, `query_count`, `lower_is_better`, `version` and
    `format_version`. Only the full JSON has `queries`, `texts`, `values`, `p_adjusted`, `outcomes`, `curves`,
    `procedure`, `shows_query_ids`, `pool_options` and `in_page`, which is the form of each notice that a page may show.
    Checksums are computed for that or for a page. An input that is no file gets `rows-sha256`, a digest of its rows.

    Attributes:
        measures: the labels of each row's summary. The first decides the rank.
        directions: for each label, whether "higher" or "lower" is better, or None where that is not known.
        means: the labels that are means over the queries.
        percentiles: for the labels that are percentiles over the queries, which one.
        procedure: the options of the tests, as they were chosen.
        rows: in rank order, each with `run`, `rank` and `summary`. Where they apply, it has `ci`, `rank_ci`,
            `p_vs_leader` (adjusted), `tied_with_leader`, `metadata`, `checksum` and the `coverage` of `Scores`. With
            several `collections` it has a summary for each, and in `vs_leader` each one's `p_adjusted` and a `lean` of
            1 if the run is significantly higher there, or -1 if lower.
        statistics: `confidence_level`, `alpha`, `test`, `correction`, `description`, `n_resamples`, `rank_resamples`,
            `seed` and `by_collection`.
        collections: the number of queries in each, if there are several.
        failures: the `run` and `cause` of each run that could not be ranked.
        qrels: for each `collection`, its `name`, `measures`, `settings`, `checksum`, and how many `queries` and
            `judgments` it has.
        queries: the ids of the queries.
        shows_query_ids: whether the page names the queries that have no text. Otherwise it numbers them.
        values: for each label, a row-by-query matrix.
        p_adjusted: row by row, for the first measure.
        outcomes: row by row, 1 where the first is significantly better, -1 where it is worse, and otherwise 0.
        curves: for each row, its curves by name. Binary ones use the threshold of the first binary measure.
        pool_options: how the runs were read and ranked, for the call that lists unjudged documents.
        hidden_gains: each `run` that significantly beats another, `over`, on a `collection` but not in the mean.
        sample: on a sample of judgments, its `labels` and `pool`. Each row then has a `judging_ci`.
    """

    title: str
    description: str
    measures: list[str]
    lower_is_better: bool = False
    rows: list[dict[str, Any]] = field(default_factory=list)
    failures: list[dict[str, str]] = field(default_factory=list)
    statistics: dict[str, Any] = field(default_factory=dict)
    collections: dict[str, int] = field(default_factory=dict)
    qrels: list[dict[str, Any]] = field(default_factory=list)
    about: dict[str, str] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    version: str = __version__
    query_count: int | None = None
    queries: list[str] = field(default_factory=list)
    texts: dict[str, str] = field(default_factory=dict)
    values: dict[str, Floats] = field(default_factory=dict)
    p_adjusted: Floats | None = None
    outcomes: Ints | None = None
    curves: list[dict[str, Curve]] = field(default_factory=list)
    shows_everything: bool = False
    directions: dict[str, str | None] = field(default_factory=dict)
    means: list[str] = field(default_factory=list)
    percentiles: dict[str, float] = field(default_factory=dict)
    procedure: dict[str, Any] = field(default_factory=dict)
    shows_query_ids: bool = False
    pool_options: dict[str, str] = field(default_factory=dict)
    sample: dict[str, Any] | None = None
    hidden_gains: list[dict[str, Any]] = field(default_factory=list)
    estimates: "dict[str, Estimates]" = field(default_factory=dict)
    rankings: "list[Rankings]" = field(default_factory=list)

    @property
    def sign(self) -> int:
        """1 if higher is better on the measure that ranks the runs, and otherwise -1."""
        return -1 if self.lower_is_better else 1

    def sign_of(self, label: str) -> int:
        """1 where higher is better, -1 where lower is, and 0 where that is not known."""
        return {"higher": 1, "lower": -1, None: 0}[self.directions.get(label)]

    def curve_names(self, axis: str) -> list[str]:
        """Of the curves by "recall" or by "k" that any run has."""
        return list({name: None for each in self.curves for name, curve in each.items() if curve["axis"] == axis})

    def pair_tests(self, label: str) -> PairTests:
        """Every pair of runs on any of the measures, by the board's test. Raises `InputError` if it has none."""
        if cause := self.why_untested(label):
            raise InputError(cause)
        procedure = Procedure(**self.procedure)
        percentile, estimates = self.percentiles.get(label), self.estimates.get(label)
        return every_pair(self.values[label], self.collections, procedure, percentile, estimates)

    def collection_tests(self) -> CollectionTests | None:
        """Every pair of runs on each of several collections, on the first measure."""
        if len(self.collections) < 2 or self.why_untested(self.measures[0]):
            return None
        return on_each_collection(self.values[self.measures[0]], self.collections, Procedure(**self.procedure))

    def mark(self, row: dict[str, Any], collection: str) -> str:
        """The symbol for how one of `rows` fares against the leader on a collection."""
        return MARKS[row.get("vs_leader", {}).get(collection, {}).get("lean", 0)]

    @property
    def about_marks(self) -> str | None:
        """The sentence that explains `mark`, if the board has several collections."""
        if "by_collection" not in self.statistics:
            return None
        return (
            "† and ‡ mark a run that is significantly higher and lower than the leader on one collection, by a "
            f"{self.statistics['by_collection']}: every pair on every collection."
        )

    def why_untested(self, label: str) -> str | None:
        """Why the runs cannot be tested on this measure, or None if they can."""
        if label not in self.values:
            return f"the board has no values of {label} by query"
        if len(self.queries) < 2:
            return "there is only one query"
        if self.sample and label not in self.estimates:
            return "the errors of judging are not kept with a saved board"
        if label in self.percentiles:
            return f"a mean of the collections' {label} is no percentile of the queries" if self.collections else None
        return None if label in self.means else f"{label} is not a mean over queries"

    @property
    def metadata_names(self) -> list[str]:
        """The names of the metadata that any run has."""
        return list(dict.fromkeys(name for row in self.rows for name in row.get("metadata", ())))

    @property
    def conclusion(self) -> str:
        """Who leads, whether that can be told from chance, and whether unjudged documents could change it."""
        word = "better" if self.rows and self.sign_of(self.measures[0]) else "higher"
        return self._lead() + about_gains(self.hidden_gains, word) + about_many(self._leaders_gaps())

    @property
    def about_sample(self) -> str | None:
        """The sentence that says how the values were estimated, if the qrels are a sample."""
        return about_sample(self.sample) if self.sample else None

    @property
    def how_to_judge(self) -> str | None:
        """Where the conclusion rests on unjudged documents, the call that lists them. It names no path."""
        gaps = self._leaders_gaps()
        return how_to_judge(gaps, {}, None, self.pool_options, self._shared_settings) if gaps else None

    def pool_flags(self) -> tuple[int, list[str]]:
        """What `evalkit pool` needs to rank as the board did: how much deeper to go, and which options."""
        with hints_as_flags():
            return extra_depth(self._shared_settings), pool_words(self.pool_options, self._shared_settings)

    @property
    def _shared_settings(self) -> dict[str, Any] | None:
        """The settings of scoring, if every collection has the same."""
        settings = [each.get("settings") for each in self.qrels]
        return settings[0] if settings and all(each == settings[0] for each in settings) else None

    def _leaders_gaps(self) -> list[Gap]:
        coverage = {row["run"]: row.get("coverage", {}) for row in self.rows}
        gaps = []
        for row in self.rows[1:]:
            gap = unequal_coverage(coverage, self.measures[0], self.rows[0]["run"], row["run"])
            if gap and not self._stays_behind(row, gap):
                gaps.append(gap)
        return gaps

    def _stays_behind(self, row: dict[str, Any], gap: Gap) -> bool:
        """Whether its whole interval lies below the leader's, even with all that it could gain."""
        is_behind = gap["less_judged"] == row["run"] and row.get("tied_with_leader") is False
        return bool(is_behind and row["ci"][1] + gap["rise"] < self.rows[0]["ci"][0])

    def _lead(self) -> str:
        if not self.rows:
            return "No run is ranked."
        label, leader, others = self.measures[0], shown(self.rows[0]["run"]), len(self.rows) - 1
        best = f"the {'lowest' if self.lower_is_better else 'highest'} {'mean ' * bool(self.collections)}{label}"
        first = [row["run"] for row in self.rows if row["rank"] == 1]
        names = ", ".join(map(shown, first[:3])) + f" and {len(first) - 3} more" * (len(first) > 3)
        lead = f"{leader} has {best}." if len(first) == 1 else f"{len(first)} runs share {best}: {names}."
        if not self._has("tied_with_leader"):
            return lead if others else f"{leader} is the only run."
        close = [row["run"] for row in self.rows[1:] if row["tied_with_leader"]]
        it = "it" if len(first) == 1 else leader
        if not close:
            return f"{lead} It is significantly {'better' if self.sign_of(label) else 'higher'} than every other run."
        many = "any other run" if len(close) == others else f"{len(close)} of the other {others} runs"
        labels = " and labels" * bool(self.sample)
        return f"{lead} These queries{labels} cannot tell {it} from {samples(close) if len(close) <= 3 else many}."

    def to_dict(self, full: bool | None = None) -> dict[str, Any]:
        """The JSON. With `full`, also the per-query values, p-values and curves: all that `from_dict` can use."""
        data = {name: getattr(self, name) for name in _ALWAYS_WRITTEN}
        data |= {"conclusion": self.conclusion, "format_version": FORMAT_VERSION}
        data |= {"sample": self.sample} if self.sample else {}
        if self.shows_everything if full is None else full:
            data |= {name: getattr(self, name) for name in _FULL}
            messages = [*self.notices, *(each["cause"] for each in self.failures)]
            data["in_page"] = {str(each): each.in_page for each in messages if isinstance(each, Shareable)}
            data["values"] = {label: matrix.tolist() for label, matrix in self.values.items()}
            data |= {name: matrix.tolist() for name in _PAIRWISE if (matrix := getattr(self, name)) is not None}
        return data

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Leaderboard":
        """The leaderboard that `to_dict` describes."""
        if data.get("format_version") != FORMAT_VERSION:
            raise InputError(f"not a leaderboard of format version {FORMAT_VERSION}")
        board = cls(**{name: data[name] for name in (*_ALWAYS_WRITTEN, *_FULL, "sample") if name in data})
        shareable = {text: Shareable(text, in_page) for text, in_page in data.get("in_page", {}).items()}
        board.notices = [shareable.get(text, text) for text in board.notices]
        board.failures = [each | {"cause": shareable.get(each["cause"], each["cause"])} for each in board.failures]
        board.values = {label: np.array(matrix, float) for label, matrix in data.get("values", {}).items()}
        vars(board).update({name: np.array(data[name]) for name in _PAIRWISE if name in data})
        return board

    def save(
        self, folder: PathLike, *, plots: str | None = None, force: bool = False, inputs: Iterable[object] = ()
    ) -> Path:
        """Write `index.html` in `folder` and return its path. With `plots` "svg", "png" or "pdf", the plots too."""
        from evalkit.report.leaderboard import publish

        return publish(self, folder, plots=plots, force=force, inputs=inputs)

    def to_html(self) -> str:
        """The self-contained page."""
        from evalkit.report.leaderboard import leaderboard_page

        return leaderboard_page(self)

    def to_table(self) -> Table:
        columns = self._scores()
        for key in filter(self._has, ("judging_ci", "ci", "rank_ci")):
            columns += [(f"{key}_{end}", [row[key][at] for row in self.rows]) for at, end in enumerate(("low", "high"))]
        if self._has("tied_with_leader"):
            columns.append(("p_vs_leader", [row["p_vs_leader"] for row in self.rows]))
            columns.append(("tied_with_leader", [row["tied_with_leader"] for row in self.rows]))
        columns += [
            (f"{name} {label}", [row["collections"][name][label] for row in self.rows])
            for name in self.collections
            for label in self.measures
        ]
        columns += [
            (f"{name} p_vs_leader", [row["vs_leader"][name]["p_adjusted"] for row in self.rows])
            for name in (self.rows[0]["vs_leader"] if self._has("vs_leader") else ())
        ]
        return self._table(columns)

    def sections(self) -> Sequence[Table | str]:
        sections: list[Table | str] = [self._table(self._readable_columns())] if self.rows else []
        sections += filter(None, [self.conclusion, self.how_to_judge, self.about_sample])
        if self._has("tied_with_leader"):
            sections.append(
                f"Top: the leader, and the runs that {self.query_count:,} queries cannot tell from it by a "
                f"{self.statistics['description']}, at the {100 * self.statistics['alpha']:g}% level."
            )
        sections += filter(None, [self.about_marks])
        return sections + [f"Not ranked: {each['run']}: {each['cause']}" for each in self.failures]

    def _readable_columns(self) -> list[tuple[str, list[Cell]]]:
        label, scores = self.measures[0], self._scores()
        columns = [(name, self._collection_cells(name)) for name in self.collections]
        lead = [Styled(row["summary"][label], bold=row["rank"] == 1 and bool(self.sign_of(label))) for row in self.rows]
        columns.append((f"mean {label}" if self.collections else label, list(lead)))
        for key in filter(self._has, ("judging_ci", "ci")):
            heading = "judging " * (key != "ci") + interval_heading(self.statistics["confidence_level"])
            columns.append((heading, [interval_cell(row[key]) for row in self.rows]))
        if self._has("rank_ci"):
            spans = ["-".join(map(str, dict.fromkeys(row["rank_ci"]))) for row in self.rows]
            columns.append(("rank interval", list(spans)))
            columns.append(("top", ["*" * row["tied_with_leader"] for row in self.rows]))
        return columns + scores[1:]

    def _collection_cells(self, name: str) -> list[Cell]:
        values = [row["collections"][name][self.measures[0]] for row in self.rows]
        best = (min if self.lower_is_better else max)(values) if self.sign_of(self.measures[0]) else None
        marks = [self.mark(row, name) for row in self.rows]
        # A space in place of a mark keeps the digits in line.
        return [
            Styled(value, None, value == best, mark or " " * any(marks))
            for value, mark in zip(values, marks, strict=True)
        ]

    def _scores(self) -> list[tuple[str, list[Cell]]]:
        return [(label, [row["summary"][label] for row in self.rows]) for label in self.measures]

    def _table(self, middle: list[tuple[str, list[Cell]]]) -> Table:
        columns = [(key, [row[key] for row in self.rows]) for key in ("rank", "run")] + middle
        columns += [(name, [row.get("metadata", {}).get(name) for row in self.rows]) for name in self.metadata_names]
        return Table([name for name, _ in columns], list(zip(*(cells for _, cells in columns), strict=True)))

    def _has(self, key: str) -> bool:
        return bool(self.rows) and key in self.rows[0]

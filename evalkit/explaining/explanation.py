"""The result of `explain`, and its JSON."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from evalkit import __version__
from evalkit.core.ids import Ids
from evalkit.core.result_table import ColumnRows, Table
from evalkit.core.results import Result
from evalkit.explaining.account import Account
from evalkit.explaining.cases import Case, Rankings
from evalkit.explaining.query_tables import query_sections
from evalkit.explaining.summary_tables import losses_sections, summary_sections

SNIPPET_LENGTH = 200


class Explanation(Result):
    """The documents behind a value, or behind a difference, which is the second run's value minus the first's.

    Attributes:
        measure: its label.
        runs: for each, its name as `run`, its `value`, the `unjudged` share of its first documents, and how many
            `relevant` ones are among those, `lower` or `not_retrieved`.
        difference: None for one run. The JSON also counts the queries that are `higher`, `lower` and `equal`.
        changes: for `lost`, `gained` and `reordered`, the number of `documents` and their `part` of the difference.
        reranking: for one run, its value after a perfect reranking at some `depths`, the `ideal` value, and what is
            `lost_to_order` and `lost_to_retrieval`. None where no order is sure to be best.
        parts_withheld: why documents have no parts, or None if they have.
        per_query: each `query` with its `value` and `unjudged` share. Two runs add `baseline_value`,
            `baseline_unjudged`, `difference`, `lost`, `gained` and `reordered`, and one adds `reranked` and `ideal`.
            CSV holds these rows.
        queries: those shown, with the same keys and their `text`, `rankings`, `changes`, `missed`, `missed_count` and
            `relevant_count`. Each `document` there has a `grade`, `by_model`, its `ranks` and `parts` in each run, a
            `title`, and a `snippet` of `[text, is_marked]`; among the changes also its `change` and `part`.
    """

    # Whether marked words are bold, for a terminal, in place of standing between asterisks.
    uses_bold = False

    def __init__(
        self,
        account: Account,
        queries: Ids,
        cases: Mapping[int, Case],
        chosen: list[int],
        show: int,
        are_named: bool,
        notices: list[str],
    ) -> None:
        self._account, self._evaluator, self._ids, self._cases = account, account.trace.evaluator, queries, cases
        self._chosen, self._show, self._are_named, self.notices = chosen, show, are_named, notices
        self.measure, self.parts_withheld = account.measure.label, account.withheld
        self.runs: list[dict[str, Any]] = account.summary["runs"]
        self.difference: float | None = account.summary.get("difference")
        self.changes: dict[str, dict[str, Any]] | None = account.summary.get("changes")
        self.reranking: dict[str, Any] | None = account.summary.get("reranking")

    @cached_property
    def queries(self) -> list[dict[str, Any]]:
        return [self._query(place) for place in self._chosen]

    def to_dict(self) -> dict[str, Any]:
        details = {"per_query": self.to_table().records(), "queries": self.queries, "notices": self.notices}
        return self._summary() | details | {"settings": self._evaluator.settings.to_dict(), "version": __version__}

    def to_table(self) -> Table:
        """A row for each query, or for each that was named."""
        places = np.array(self._chosen if self._are_named else range(len(self._ids)), np.int64)
        columns = self._account.columns
        cells = ColumnRows(self._ids.take(places).tolist(), *(each[places].tolist() for each in columns.values()))
        return Table(["query", *columns], cells)

    def sections(self) -> Sequence[Table | str]:
        summary = self._summary()
        sections = [] if self._are_named else [*summary_sections(summary), *losses_sections(summary, self.queries)]
        for query in self.queries:
            sections += query_sections(summary, query, self._show, self.uses_bold)
        if self._are_named and self.parts_withheld:
            sections.append(f"Documents have no parts: {self.parts_withheld}.")
        return sections

    def to_html(self) -> str:
        """The self-contained page. It holds the queries that are shown, or with `out` all that the file has."""
        from evalkit.report.explanation import explanation_page

        account, summary = self._account, self._summary()
        columns = {name: values[list(self._cases)] for name, values in account.columns.items()}
        withheld = {self.measure: account.withheld} if account.withheld else {}
        rankings = Rankings.of(list(self._cases.values()), account.trace, self._show, withheld, [0, 1])
        record = {"qrels": self._evaluator.qrels.name, "settings": self._evaluator.settings.to_dict()}
        return explanation_page(summary | record, summary_sections(summary), rankings, columns, self.notices)

    def _summary(self) -> dict[str, Any]:
        account, measure = self._account, self._account.measure
        return {
            "measure": self.measure,
            "lower_is_better": measure.definition.lower_is_better,
            "match": self._evaluator.qrels.match,
            "cutoff": measure.parameters.get("k"),
            "top": account.reach,
            "query_count": len(self._ids),
            "parts_withheld": self.parts_withheld,
            **dict.fromkeys(("difference", "changes", "reranking")),
            **account.summary,
        }

    def _query(self, place: int) -> dict[str, Any]:
        case, reach, last = self._cases[place], self._account.reach, len(self.runs) - 1
        parts = case.parts.get(self.measure)

        def document(item: int, card: int | None = None) -> dict[str, Any]:
            shown = case.cards[item if card is None else card]
            return {
                "document": shown.name,
                "grade": case.grades[item],
                "by_model": item in case.by_model,
                "ranks": [rank or None for rank in case.ranks[:, item].tolist()],
                "parts": None if parts is None else parts[:, item].tolist(),
                "title": shown.title,
                "snippet": list(map(list, shown.snippet(SNIPPET_LENGTH))),
            }

        changes = case.changes(self._account.measure) if last else []
        return {
            "query": case.query,
            "text": case.text or None,
            **{name: float(values[place]) for name, values in self._account.columns.items()},
            "rankings": [[document(*each) for each in top] for top in case.tops],
            "changes": [document(item) | {"change": kind, "part": part} for item, kind, part in changes],
            "missed": [document(item) for item in case.missed(last, reach)[: self._show].tolist()],
            "missed_count": case.missed_count(last, reach),
            "relevant_count": case.relevant_count,
        }

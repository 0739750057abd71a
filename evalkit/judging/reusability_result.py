"""What leaving each team out of a pool does to its runs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from evalkit.core.cell_text import flat_table, number_cell, size_text
from evalkit.core.errors import counted
from evalkit.core.result_table import Table
from evalkit.core.results import Result


@dataclass(repr=False)
class Reusability(Result):
    """Each list has its rows for one measure after another, and each row names its `measure`.

    Attributes:
        summary: `tau` and `tau_ap` between the runs' order by `score` and by `score_without`, the `mean_difference`,
            and the rows with the `largest_score_drop` and the `largest_rank_drop`, or None where no run drops.
        rows: in rank order: `run`, `team`, `score`, `score_without`, `difference`, `rank` and `rank_without`. The last
            is among all the runs, each scored without this team's judgments.
        teams: each `team`, its number of `runs`, of `unique` and of `unique_relevant` judgments, and the `tau` of all
            the runs' order without those.
        depth: of the pool.
    """

    summary: list[dict[str, Any]]
    rows: list[dict[str, Any]]
    teams: list[dict[str, Any]]
    depth: int
    settings: dict[str, Any]
    notices: list[str]

    @property
    def tau(self) -> float:
        """Kendall's tau-b for the first measure."""
        return float(self.summary[0]["tau"])

    def to_dict(self) -> dict[str, Any]:
        return {"tau": self.tau, **vars(self)}

    def to_table(self) -> Table:
        return flat_table(self.rows)

    def sections(self) -> Sequence[Table | str]:
        sections: list[Table | str] = []
        for summary in self.summary:
            label = summary["measure"]
            runs = [
                [
                    *(row[key] for key in ("rank", "rank_without", "run", "team", "score", "score_without")),
                    number_cell(row["difference"], "+z.4f"),
                ]
                for row in self.rows
                if row["measure"] == label
            ]
            teams = [list(row.values())[1:] for row in self.teams if row["measure"] == label]
            sections += [
                Table(["rank", "without", "run", "team", label, "without", "difference"], runs),
                Table(["team", "runs", "unique", "unique relevant", "tau"], teams),
                self._conclusion(summary),
            ]
        return sections

    def _conclusion(self, summary: dict[str, Any]) -> str:
        tau = "undefined" if math.isnan(summary["tau"]) else f"{summary['tau']:.4f}"
        text = (
            f"Without the judgments that its team alone brought into the depth-{self.depth:,} pool, a run's "
            f"{summary['measure']} changes by {summary['mean_difference']:+z.4f} on average, "
            f"and Kendall's tau is {tau}."
        )
        if row := summary["largest_score_drop"]:
            text += f" {row['run']} loses most, {size_text(row['difference'])}."
        if not (row := summary["largest_rank_drop"]):
            return f"{text} No run loses a place."
        places = counted(row["rank_without"] - row["rank"], "place")
        return f"{text} {row['run']} falls furthest, {places}, from {row['rank']} to {row['rank_without']}."

"""Which of two interleaved rankings users prefer."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from evalkit.core import segments
from evalkit.core.arrays import Array
from evalkit.core.cell_text import flat_table, interval_cell, interval_heading, p_cell
from evalkit.core.errors import InputError, counted, require_choice, shown
from evalkit.core.notices import warns
from evalkit.core.options import hint
from evalkit.core.result_table import Table
from evalkit.core.results import Result
from evalkit.online.experiment import control_first
from evalkit.online.experiment_text import sides_text
from evalkit.online.interleaving.click_log import read_clicks
from evalkit.stats.hypotheses import SIDES, significance_level
from evalkit.stats.intervals import proportion_interval
from evalkit.stats.tails import sign_p_value


@dataclass(repr=False)
class Preference(Result):
    """The outcome of an interleaving experiment.

    Attributes:
        wins: The votes for `run`. `losses` are those for `baseline`.
        preference: The share of the decided votes that went to `run`; 0.5 is no preference.
        ci: Its Wilson interval.
        p: Of the sign test.
        vote: What casts one vote: an `impression`, a `list` or the unit's column.
        baseline_clicks: The clicks credited to `baseline`, like `run_clicks`.

    The JSON also has `ties`, `significant`, `impressions`, `alternative`, `confidence_level`, `winner`, `conclusion`
    and `notices`.
    """

    baseline: str
    run: str
    wins: int
    ties: int
    losses: int
    preference: float
    ci: list[float]
    p: float
    significant: bool
    vote: str
    impressions: int
    baseline_clicks: float
    run_clicks: float
    alternative: str
    confidence_level: float
    notices: list[str]

    @property
    def conclusion(self) -> str:
        """The outcome in a sentence."""
        decided = self.wins + self.losses
        if not decided:
            return f"No vote went to {self.run} or to {self.baseline}, so the clicks show no preference."
        share = f"{max(self.wins, self.losses) / decided:.1%} of the {counted(decided, 'decided vote')}"
        ahead, behind = (self.run, self.baseline) if self.wins > self.losses else (self.baseline, self.run)
        if self.significant:
            return f"Users significantly prefer {ahead} to {behind}: it won {share}."
        if self.alternative == "two-sided":
            return f"The clicks show no significant preference between {self.run} and {self.baseline}."
        tested, other = (self.run, self.baseline) if self.alternative == "greater" else (self.baseline, self.run)
        # Or else a clear loss would read as a mere lack of clicks.
        fact = f"; in this sample {other} in fact won {share}" * (ahead == other and self.wins != self.losses)
        return f"The clicks show no significant preference for {tested} over {other}{fact}."

    @property
    def winner(self) -> str | None:
        """The team that users significantly prefer, if any."""
        return (self.run if self.wins > self.losses else self.baseline) if self.significant else None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"winner": self.winner, "conclusion": self.conclusion}

    def to_table(self) -> Table:
        return flat_table([{name: value for name, value in asdict(self).items() if name != "notices"}])

    def sections(self) -> Sequence[Table | str]:
        names = ["baseline", "run", "wins", "ties", "losses", "preference"]
        cells = [*(getattr(self, name) for name in names), interval_cell(self.ci), p_cell(self.p)]
        sides = sides_text(self.alternative)
        method = f"{sides} sign test, one vote for each {self.vote}, from {counted(self.impressions, 'impression')}."
        return [Table([*names, interval_heading(self.confidence_level), "p"], [cells]), method, self.conclusion]


@warns
def credit(
    clicks: Any,
    lists: Any = None,
    *,
    impression: str | None = None,
    click: str | None = None,
    unit: str | None = None,
    control: object = None,
    missing: str = "error",
    encoding: str | None = None,
    alternative: str = "two-sided",
    confidence_level: float = 0.95,
) -> Preference:
    """Credit clicks on interleaved lists to their teams, and test which team users prefer.

    The team with more clicks wins an impression. Impressions of one list share its coins, so they cast one vote.

    Args:
        clicks: A file or data frame with a row per click, or per result shown if it has a `click` column.
        lists: What `interleave` gave, or its file. Not needed if the clicks have the columns `impression` and `team`.
        impression: The column that tells one showing of a list from another.
        click: The column that says whether a row was clicked.
        unit: The column of the user, to give each one vote. By default, one with a name such as `user_id`.
        control: The team that the other is compared with, which the result calls its `baseline`.
        missing: `skip` leaves out rows with an empty id and clicks on what no list holds.
        encoding: Of files that are not UTF-8 or UTF-16, such as `cp1252`.
        alternative: `two-sided`, `greater` or `less`.
        confidence_level: Of the interval. The test is at 1 minus this.
    """
    require_choice("alternative", alternative, SIDES)
    alpha = significance_level(confidence_level)
    found = read_clicks(clicks, lists, impression, click, unit, missing, encoding)
    notices = found.log.notices
    first, second = control_first(found.team_names, found.baseline if control is None else control, [], "team")
    totals = [found.counts * (found.teams == team) for team in (first, second)]
    if uncredited := found.counts[found.teams < 0].sum():
        notices.append(f"{counted(round(uncredited), 'click')} fell on results of neither team")
    margins = np.bincount(found.impressions, totals[1] - totals[0])
    if found.click_column is None and _look_like_views(np.bincount(found.impressions, totals[0] + totals[1]), margins):
        raise InputError(
            f"{found.log.name}: the rows seem to be all that was shown; name the clicks with {hint('click')}"
        )
    outcomes = np.sign(margins)
    voters, vote = (
        found.lists,
        "list" if len(segments.distinct(found.lists)) < len(outcomes) or found.is_pooled else "impression",
    )
    if found.unit is not None:
        users = found.users(found.unit)
        if len(segments.distinct(found.lists * (users.max() + 1) + users)) == len(segments.distinct(found.lists)):
            voters, vote = users, found.unit
        elif unit is not None:
            notices.append(f"several values of {shown(unit)} saw one list and shared its coins, so lists vote instead")
    voter_of = np.empty(len(outcomes), np.int64)
    voter_of[found.impressions] = voters
    votes = np.bincount(np.unique(voter_of, return_inverse=True)[1], outcomes)
    wins, losses = int(np.count_nonzero(votes > 0)), int(np.count_nonzero(votes < 0))
    decided, p = wins + losses, float(sign_p_value(wins, losses, alternative))
    ci = (
        list(map(float, proportion_interval(wins, decided, confidence_level, alternative)))
        if decided
        else [math.nan] * 2
    )
    if vote == "list" and len(outcomes) > 5 * len(votes):
        notices.append(
            f"each list was shown many times but votes once; more {hint('lists_per_query')} give the test more power"
        )
    return Preference(
        baseline=found.team_names[first],
        run=found.team_names[second],
        wins=wins,
        ties=len(votes) - decided,
        losses=losses,
        preference=wins / decided if decided else math.nan,
        ci=ci,
        p=p,
        significant=p <= alpha,
        vote=vote,
        impressions=len(outcomes),
        baseline_clicks=float(totals[0].sum()),
        run_clicks=float(totals[1].sum()),
        alternative=alternative,
        confidence_level=confidence_level,
        notices=notices,
    )


def _look_like_views(rows: Array, margins: Array) -> bool:
    """Whole lists have several results, and as many of one team as of the other. So many clicks would not."""
    is_long = rows >= 4
    return bool(len(rows) >= 20 and is_long.mean() > 0.8 and (np.abs(margins[is_long]) <= 1).mean() > 0.98)

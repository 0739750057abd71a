"""Match a click log with the interleaved lists that were shown.

A click log names each click's `list`, or its `query` if each query has one list. It also names the click's `doc` or
`rank`. If it has both, they must fit the order of the lists. It may have the columns `impression` and `clicked`.

Without a column that says which rows were clicked, every row is a click. So a log is refused if it has a column such as
`n_clicks`, or an `event` column of views and clicks, or if its rows are whole lists.

Impressions of one list cast one vote together. If no two users saw the same list, each user casts one vote instead. The
user is the `unit`, or a column such as `user_id`. With the impression's column as the unit, each impression votes.
"""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow

from evalkit.core import segments
from evalkit.core.arrays import Floats, Ints
from evalkit.core.errors import InputError, counted, samples, shown
from evalkit.core.options import hint
from evalkit.inputs.column_names import find_column, key, require_column, usual_names
from evalkit.inputs.table_reader import InputTable, open_table
from evalkit.online.listing import Listing
from evalkit.online.log import NO_IDS, Log, blank_cells, optional_column_for
from evalkit.online.metrics import listed
from evalkit.online.numbering import number_ids

_EXPECTED = usual_names("list", "impression", "query", "doc", "rank", "team")


class Clicks(NamedTuple):
    """For each row of `log`: its clicks, team (-1 for none), impression and list, whose coins it shares.

    With `is_pooled` the log does not tell impressions apart, and each list stands for one. `unit` is the users' column.
    """

    log: Log
    counts: Floats
    teams: Ints
    impressions: Ints
    lists: Ints
    team_names: list[str]
    baseline: str | None
    is_pooled: bool
    click_column: str | None
    unit: str | None

    def users(self, unit: str) -> Ints:
        """Each row's, as a number. Where there is none, its list stands for one."""
        if (is_blank := blank_cells(self.log.column(unit), NO_IDS)) is None:
            return self.log.units(unit).per_row()
        size, (users,) = _numbered_together((self.log, unit))
        return np.where(is_blank, size + self.lists, users)


def read_clicks(
    clicks: Any,
    lists: Any,
    impression: str | None,
    click: str | None,
    unit: str | None,
    missing: str,
    encoding: str | None,
) -> Clicks:
    sheet = open_table(clicks, expect=_EXPECTED, name="the clicks", encoding=encoding)
    impression, click = optional_column_for(sheet, "impression", impression), optional_column_for(sheet, "click", click)
    if click is None:
        _require_only_clicks(sheet)
    is_named, unit = unit is not None, optional_column_for(sheet, "unit", unit)
    keys = [*listed(impression), *listed(unit if is_named else None)]
    if lists is None:
        return _with_own_teams(sheet, keys, impression, click, unit, missing)
    plan = open_table(
        lists.to_table().to_arrow() if isinstance(lists, Listing) else lists,
        expect=_EXPECTED,
        name="the lists",
        encoding=encoding,
    )
    planned, logged = _shared_columns(plan, sheet, impression, ("list", "impression", "query"))
    planned_item, logged_item = _shared_columns(plan, sheet, None, ("doc", "rank"))
    team = require_column(plan.names, "team", plan.name)
    baselines = [name for name in plan.names if name.casefold() == "baseline"]
    ranks = [name for each in (plan, sheet) for name in listed(find_column(each.names, "rank", each.name))]
    ranks = ranks if len(ranks) == 2 and logged_item != ranks[1] else []
    shown_lists = Log(plan, [planned, planned_item], [team, *baselines, *ranks[:1]])
    log = Log(
        sheet, list(dict.fromkeys([logged, *keys])), [logged_item, *listed(click), *ranks[1:], *listed(unit)], missing
    )
    counts = _counts(log, click)
    if (is_blank := blank_cells(log.column(logged_item))) is not None:
        if is_blank.all():
            raise InputError(f"{log.name}: {shown(logged_item)} is empty in every row")
        log.notices.append(
            f"took {counted(int(np.count_nonzero(is_blank)), 'row')} with no {shown(logged_item)} as no click"
        )
        counts = counts * ~is_blank
    if logged_item == find_column(sheet.names, "rank", sheet.name):
        _check_ranks(log, logged_item, shown_lists, planned_item)
    list_codes, (known_lists, of_rows) = _numbered_together((shown_lists, planned), (log, logged))
    item_codes, (known_items, items) = _numbered_together((shown_lists, planned_item), (log, logged_item))
    known, wanted = known_lists * item_codes + known_items, of_rows * item_codes + items
    order = known.argsort(kind="stable")
    if (repeats := np.diff(known[order]) == 0).any():
        cause = f"this {shown(planned)} and {shown(planned_item)} came before; the clicks must say which list was shown"
        raise shown_lists.error(int(order[repeats.argmax() + 1]), cause)
    places = order[np.minimum(known[order].searchsorted(wanted), len(order) - 1)]
    is_found = known[places] == wanted
    if (is_stray := ~is_found & (counts > 0)).any():
        cause = f"{counted(int(np.count_nonzero(is_stray)), 'row')} with a click on what no list holds"
        if missing == "error" or not is_found.any():
            fix = f"; leave such rows out with {hint('missing', 'skip')}" * bool(is_found.any())
            raise log.error(int(is_stray.argmax()), f"the first of {cause}{fix}")
        log.notices.append(f"left out {cause}, first {log.place(int(is_stray.argmax()))}")
        # Kept as rows with no click, they would count as impressions and as ties.
        log.keep(~is_stray)
        counts, places, is_found, of_rows = (each[~is_stray] for each in (counts, places, is_found, of_rows))
    if ranks:
        shifts = log.optional_values(ranks[1]) - shown_lists.optional_values(ranks[0])[places]
        _require_same_order(log, np.where(is_found, shifts, np.nan), shown_lists.name)
    teams, names = _teams(shown_lists, team)
    impressions = _impressions(log, impression, of_rows, list_codes)
    baseline = shown_lists.cell(baselines[0], 0) if baselines else None
    return Clicks(
        log,
        counts * is_found,
        np.where(is_found, teams[places], -1),
        impressions,
        of_rows,
        names,
        baseline,
        impression is None,
        click,
        unit,
    )


def _require_only_clicks(sheet: InputTable) -> None:
    """With no column that says so, every row is a click. Refuse a log that seems to hold mere views too."""
    for name in sheet.names:
        is_count = re.fullmatch(r"(n|num|numberof|total|has|was|did|user)?click(s|ed)?(count|cnt|flag|yn)?", key(name))
        if is_count:
            raise InputError(
                f"{sheet.name}: {shown(name)} may say which rows were clicked; name it with {hint('click')}"
            )
        if re.fullmatch(r"(event|action|interaction)(type|name)?|type", key(name)):
            kinds = sheet.read([name]).text(name, allow_empty=True).unique().to_pylist()
            if 0 < sum("click" in kind.casefold() for kind in kinds) < len(kinds):
                raise InputError(f"{sheet.name}: {shown(name)} has {samples(kinds)}; keep only the rows of clicks")


def _with_own_teams(
    sheet: InputTable, keys: list[str], impression: str | None, click: str | None, unit: str | None, missing: str
) -> Clicks:
    """A live service logs the team with each click."""
    team, own_list, query, doc = (
        find_column(sheet.names, role, sheet.name) for role in ("team", "list", "query", "doc")
    )
    if team is None or (impression is None and own_list is None):
        raise InputError(f"{sheet.name}: give the lists too, or a log with the columns impression and team")
    keys = list(dict.fromkeys([*keys, *listed(own_list)]))
    log = Log(sheet, keys, [team, *listed(click), *listed(query), *listed(doc), *listed(unit)], missing)
    teams, names = _teams(log, team)
    lists = log.units(own_list or impression or "").per_row()
    impressions = lists if own_list is None else _impressions(log, impression, lists, len(log))
    if own_list is None and query and doc:
        (_, (queries,)), (size, (docs,)) = _numbered_together((log, query)), _numbered_together((log, doc))
        pairs = np.unique(queries * size + docs, return_inverse=True)[1]
        seen, sides = (len(segments.distinct(pairs * (codes.max() + 2) + codes + 1)) for codes in (impressions, teams))
        # Fresh coins would sooner or later give some document to the other team.
        if seen - pairs.max() > 20 and sides == pairs.max() + 1:
            log.notices.append(
                "no document of a query ever changes team, so each query is taken to have one fixed list"
            )
            lists = queries
            impressions = _impressions(log, impression, lists, len(log))
    return Clicks(log, _counts(log, click), teams, impressions, lists, names, None, impression is None, click, unit)


def _shared_columns(
    plan: InputTable, sheet: InputTable, impression: str | None, roles: Sequence[str]
) -> tuple[str, str]:
    for role in roles:
        planned = find_column(plan.names, role, plan.name)
        logged = impression if role == "impression" else find_column(sheet.names, role, sheet.name)
        if planned and logged:
            return planned, logged
    raise InputError(f"{plan.name} and {sheet.name} need a column in common: {' or '.join(roles)}")


def _numbered_together(*columns: tuple[Log, str]) -> tuple[int, list[Ints]]:
    texts = [log.text(name, allow_empty=True).cast(pyarrow.large_string()) for log, name in columns]
    numbering = number_ids(pyarrow.chunked_array([chunk for text in texts for chunk in text.chunks]))
    return numbering.size, np.split(numbering.per_row(), np.cumsum([len(text) for text in texts[:-1]], dtype=int))


def _impressions(log: Log, column: str | None, lists: Ints, size: int) -> Ints:
    """Without a column for them, all clicks on a list are taken together."""
    keys = lists if column is None else log.units(column).per_row() * size + lists
    return np.unique(keys, return_inverse=True)[1]


def _counts(log: Log, column: str | None) -> Floats:
    if column is None:
        return np.ones(len(log))
    counts = np.nan_to_num(log.values(column))
    if counts.min() < 0:
        raise log.error(int(counts.argmin()), f"{shown(column)} is negative")
    return counts


def _check_ranks(log: Log, column: str, lists: Log, planned: str) -> None:
    """Ranks that count from 0 in one table and from 1 in the other would swap the teams."""
    if (is_zero := log.optional_values(column) == 0).any() and lists.values(planned).min() > 0:
        raise log.error(int(is_zero.argmax()), f"{shown(column)} counts from 0, but in {lists.name} from 1")


def _require_same_order(log: Log, shifts: Floats, source: str) -> None:
    """`shifts` are the logged ranks less the planned ones. With other coins, half of the documents move up or down."""
    known = shifts[~np.isnan(shifts)]
    usual = np.median(known) if len(known) else 0
    ups, downs = np.count_nonzero(known < usual), np.count_nonzero(known > usual)
    if min(ups, downs) > max(0.15 * len(known), 4):
        cause = f"{ups + downs:,} rows have their document at another rank than {source}"
        raise InputError(f"{log.name}: {cause}; are these the lists that were shown, with the same seed?")


def _teams(log: Log, column: str) -> tuple[Ints, list[str]]:
    codes, names = log.coded(column)
    named = [name for name in names if name.casefold() not in ("", "none", "null", "na", "nan")]
    if len(named) != 2:
        raise InputError(f"{log.name}: {shown(column)} must name two teams, but has {samples(named) or 'none'}")
    return np.array([named.index(name) if name in named else -1 for name in names])[codes], named

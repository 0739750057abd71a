"""A board's standings as HTML, drawn once for all its readers by the static page's template."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, NamedTuple

from cachetools import LRUCache
from markupsafe import Markup

from evalkit.boards.board import Leaderboard
from evalkit.remote.wire.fields import seconds_of
from evalkit.report.html import render_blocks
from evalkit.report.leaderboard import page_context
from evalkit.v1 import leaderboards_pb2 as pb
from evalkit_server.web.visit import Visit

_IN_THE_HEADING = ("Board", "Deadline", "Measures")
_MANY_ROWS = 100
_PAUSE_SECONDS, _MOST_SECONDS_BEHIND = 3, 10


class Drawing(NamedTuple):
    """Of `board` as it then was. `places` has the rank and the team of each row."""

    board: pb.Leaderboard
    header: Markup
    main: Markup
    places: list[tuple[int, str]]


class _Easel:
    """The newest drawing of one view. One is made at a time, so a burst of changes costs few."""

    def __init__(self) -> None:
        self._held: Drawing | None = None
        self._task: asyncio.Task[None] | None = None
        self._begun = self._last_current = 0.0

    async def drawing(self, board: pb.Leaderboard, draw: Callable[[], Awaitable[Drawing]], least: float) -> Drawing:
        while not (held := self._held) or not _is_as_new(held.board, board):
            stand_in, now = self._stand_in(board, least), time.monotonic()
            is_own = (not self._task or self._task.done()) and not (stand_in and now - self._begun < _PAUSE_SECONDS)
            if is_own:
                self._begun, self._task = now, asyncio.create_task(self._replace(draw))
                # A refusal is in the log already, and may have nobody waiting for it.
                self._task.add_done_callback(lambda task: task.cancelled() or task.exception())
            if stand_in:
                return stand_in
            assert self._task
            # Another reader's refusal may be about their token or their share, so this one then tries for itself.
            await (asyncio.shield(self._task) if is_own else asyncio.wait([self._task]))
        self._last_current = time.monotonic()
        return held

    def _stand_in(self, board: pb.Leaderboard, least: float) -> Drawing | None:
        """In a rush, a long board is shown as it was a moment ago, with that time, while the next is drawn."""
        held = self._held
        if not held or len(held.places) < _MANY_ROWS or time.monotonic() - self._last_current > _MOST_SECONDS_BEHIND:
            return None
        will_do = held.board.qrels_version == board.qrels_version and seconds_of(held.board.update_time) >= least
        return held if will_do else None

    async def _replace(self, draw: Callable[[], Awaitable[Drawing]]) -> None:
        self._held = await draw()
        self._last_current = max(self._last_current, self._begun)


_easels: LRUCache[tuple[str, int, bool], _Easel] = LRUCache(16)


async def drawing_of(
    visit: Visit, about: pb.GetLeaderboardResponse, view: "pb.View.ValueType", is_by_team: bool
) -> Drawing:
    """The visitor has just been given `about`, and whoever gets that may read all of the board that is not secret."""
    board = about.leaderboard
    request = pb.ExportLeaderboardRequest(name=board.name, view=view, best_per_team=is_by_team)
    draw = partial(_draw, visit, board, request)
    if view == pb.VIEW_FINAL and board.state != pb.STATE_REVEALED:
        # Nothing secret is kept here, so the service alone decides who gets it.
        return await draw()
    easel = _easels.setdefault((board.name, view, is_by_team), _Easel())
    # A team must find the run that it has just submitted.
    return await easel.drawing(board, draw, least=seconds_of(about.team.last_submit_time))


def _is_as_new(one: pb.Leaderboard, other: pb.Leaderboard) -> bool:
    return one.version == other.version or one.update_time.ToNanoseconds() > other.update_time.ToNanoseconds()


async def _draw(visit: Visit, board: pb.Leaderboard, request: pb.ExportLeaderboardRequest) -> Drawing:
    def draw(replies: list[Any]) -> Drawing:
        standings = Leaderboard.from_dict(json.loads(b"".join(reply.json for reply in replies)))
        # The runs' names and the page's heading say these already.
        places = [(row["rank"], row.pop("metadata")["team"]) for row in standings.rows]
        standings.about = {key: text for key, text in standings.about.items() if key not in _IN_THE_HEADING}
        standings.shows_query_ids = True
        standings.texts = {query: texts[query] for query in standings.queries if texts.get(query)}
        blocks = render_blocks("leaderboard.html", **page_context(standings))
        return Drawing(board, blocks["header"], blocks["main"], places)

    topics = (await visit.call(pb.GetTopicsRequest(name=board.name))).topics if request.view == pb.VIEW_FINAL else ()
    texts = {topic.id: topic.text for topic in topics}
    return await asyncio.to_thread(draw, await visit.call(request))

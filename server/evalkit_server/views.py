"""A board's standings as a caller may see them, computed once for each change."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from evalkit.boards.board import Leaderboard
from evalkit.boards.entries import Entry
from evalkit.boards.standings import MAX_RUNS, rank_entries
from evalkit.core.errors import InputError, counted
from evalkit.core.notices import Shareable
from evalkit.core.results import to_json
from evalkit.remote.errors import ServerError
from evalkit.remote.listings import time_text
from evalkit.remote.wire.fields import timestamp
from evalkit.stats.ranks import shared_ranks
from evalkit.v1 import leaderboards_pb2 as pb
from evalkit_server.access import has_role, require_role
from evalkit_server.caches import Cache, Newest
from evalkit_server.store.boards import Board
from evalkit_server.store.submissions import Submission, final_ids
from evalkit_server.store.tokens import Token
from evalkit_server.tasks import PLACES, Task, Tasks, public_entries


class Standings:
    """Threads share it, and nothing in it changes. A long board changes often, so each part is made when first needed.

    `submissions` are all of the board's, by id. `summaries` has those that the view ranks, and `finals` their entries
    if it is the final one.
    """

    def __init__(
        self,
        board: Board,
        task: Task,
        submissions: Mapping[int, Submission],
        summaries: Mapping[int, Mapping[str, float]],
        finals: Mapping[int, Entry] | None,
        is_by_team: bool = False,
    ) -> None:
        self.board, self.task, self.submissions, self.is_final = board, task, submissions, finals is not None
        self._summaries, self._finals, self._is_by_team = summaries, finals, is_by_team
        self._documents, first = Cache[bytes](2), task.measures[0]
        label, sign = first.label, -1 if first.definition.lower_is_better else 1
        values = sign * np.array([each[label] for each in summaries.values()], float)
        self.ranks: dict[int, int] = dict(
            zip(summaries, shared_ranks(values).tolist() if summaries else [], strict=True)
        )

    @property
    def view(self) -> "pb.View.ValueType":
        return pb.VIEW_FINAL if self.is_final else pb.VIEW_PUBLIC

    @property
    def labels(self) -> list[str]:
        return [measure.label for measure in (self.task.measures if self.is_final else self.task.public_measures)]

    @cached_property
    def ranked(self) -> list[tuple[int, Entry]]:
        """Each entry with its submission's id, best first."""
        if self._finals is None:
            entries = public_entries([self.submissions[id] for id in self.ranks])
        else:
            entries = [self._finals[id] for id in self.ranks]
        return sorted(zip(self.ranks, entries, strict=True), key=lambda at: (self.ranks[at[0]], at[1].run))

    @cached_property
    def best_per_team(self) -> "Standings":
        best: dict[str, int] = {}
        # The ids rise, so of equal runs the earliest stays first.
        for id in sorted(self.ranks, key=self.ranks.__getitem__):
            best.setdefault(self.submissions[id].team, id)
        summaries = {id: self._summaries[id] for id in best.values()}
        return Standings(self.board, self.task, self.submissions, summaries, self._finals, True)

    def rows(self, start: int = 0, stop: int | None = None) -> list[pb.Row]:
        def row(id: int, entry: Entry) -> pb.Row:
            own = self.submissions[id]
            fields: dict[str, Any] = {"summary": entry.summary, "create_time": timestamp(own.created)}
            return pb.Row(rank=self.ranks[id], team=own.team, run=own.name, submission_id=id, **fields)

        return [row(*each) for each in self.ranked[start:stop]]

    def document(self, testing: dict[str, Any]) -> bytes:
        """The JSON of `leaderboard`, which names the board's state. That alone changes by the clock."""
        key = self.board.state, *sorted(testing.items())
        return self._documents.get(
            key, lambda: to_json(self.leaderboard(testing).to_dict(full=True), indent=False).encode()
        )

    def leaderboard(self, testing: dict[str, Any]) -> Leaderboard:
        board, task = self.board, self.task
        settings = task.settings.to_dict() | {"queries": None}
        about = {
            "Board": f"{board.name}, {board.state}",
            "Deadline": "none" if board.deadline is None else time_text(board.deadline),
            "Version of the qrels": str(board.qrels_version or "none yet"),
            "Measures": ", ".join(self.labels),
            "Settings": ", ".join(f"{name}={value}" for name, value in settings.items() if value),
        }
        entries = [entry for _, entry in self.ranked[:MAX_RUNS]]
        heading: dict[str, Any] = {"title": task.rules.title, "description": self._description()}
        result = rank_entries(entries, **heading, about=about, measure=task.measures[0], **testing)
        result.notices[:0] = self.secrecy()
        if not self.is_final:
            public = f"public queries only, rounded to {PLACES} places; final ranks come from the others"
            result.notices.append(Shareable(public))
        elif self._is_by_team and len(entries) < len(final_ids(board, list(self.submissions.values()))):
            chosen = "each team's run is picked by these same queries, which flatters teams with several final runs"
            result.notices.append(Shareable(chosen))
        if left_out := len(self.ranked) - len(entries):
            result.notices.append(Shareable(f"{counted(left_out, 'lower run is', 'lower runs are')} left out"))
        return result

    def secrecy(self) -> list[str]:
        is_secret = self.is_final and not self.board.revealed
        return [Shareable("the board is not revealed: these results are the organiser's alone")] * is_secret

    def _description(self) -> str:
        if not self.is_final:
            runs = "Each team's best standing submission" if self._is_by_team else "Every standing submission"
            return f"{runs} on the public queries. Final ranks come from the private queries."
        runs = "best final run" if self._is_by_team else "final runs"
        return f"Each team's {runs} on the private queries." + " Not yet revealed." * (not self.board.revealed)


class Views:
    """Each call reads its board's version from the store, so no worker or replica serves standings that are stale."""

    def __init__(self, tasks: Tasks) -> None:
        self._tasks, self._newest = tasks, Newest[Standings](32)

    def board(self, name: str, caller: Token) -> Board:
        """To a caller with no token, a board that is not public is like one that does not exist."""
        if not has_role(caller, "score") and (board := self._tasks.boards.find_public(name)):
            return board
        require_role(caller, "score")
        return self._tasks.boards.get(name)

    def standings(self, board: Board, view: int, caller: Token, checkpoint: Callable[[], None]) -> Standings:
        """As they were when `board` was read, or later."""
        if view not in pb.View.values():
            raise InputError(f"unknown view {view}")
        is_final, tasks = view == pb.VIEW_FINAL or (view == pb.VIEW_UNSPECIFIED and board.revealed), self._tasks
        if is_final and not board.revealed and caller.role != "admin":
            cause = f"only an admin sees the final view until {board.name} is revealed"
            raise ServerError("PERMISSION_DENIED", cause)

        def make(last: Standings | None) -> tuple[float, Standings]:
            # The version is read before the rows, so they are never older than it says.
            if (current := tasks.boards.get(board.name)).uid != board.uid:
                raise ServerError("ABORTED", f"the board {board.name} was replaced; ask again")
            changed = tasks.submissions.listed(board.name, since=last.board.changed if last else -1)
            listed = list({**(last.submissions if last else {}), **{each.id: each for each in changed}}.values())
            finals, summaries = None, dict[int, Mapping[str, float]]()
            if is_final:
                finals = {_id(entry): entry for entry in tasks.final_entries(current, listed, checkpoint)}
                summaries = {id: entry.summary for id, entry in finals.items()}
            else:
                listed = tasks.up_to_date(current, listed, checkpoint)
                summaries = {each.id: each.summary for each in listed if each.summary and not each.withdrawn}
            by_id = {each.id: each for each in listed}
            return current.changed, Standings(current, tasks.of(current), by_id, summaries, finals)

        return self._newest.get((board.uid, is_final), board.changed, make)


def _id(entry: Entry) -> int:
    return int(entry.metadata["submission"] or 0)

"""A shared task: a board's rules and current qrels, and the scores that come of them.

What the judgments decide leaves here in two ways only: `Task.public_summary`, and `Tasks.final_entries`, which the
service gives to nobody but an admin before the reveal.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from evalkit.boards.entries import Entry, score_entry
from evalkit.core.errors import InputError, counted, samples
from evalkit.core.model_marks import MODEL_LABELLED
from evalkit.core.notices import Shareable
from evalkit.core.qrels import Qrels
from evalkit.core.run import Run
from evalkit.measures import MeasureNames
from evalkit.remote.wire.settings import options_of
from evalkit.scoring.evaluator import Evaluator
from evalkit.scoring.sampled_qrels import SAMPLED
from evalkit.v1 import data_pb2
from evalkit.v1 import leaderboards_pb2 as pb
from evalkit_server.caches import Cache
from evalkit_server.limits import Limits
from evalkit_server.neighbours import (
    Neighbour,
    require_nothing_revealed,
    require_private_stays_hidden,
    require_reveal_spoils_nothing,
)
from evalkit_server.open_qrels import OpenQrels
from evalkit_server.rules import is_public, settled, texts_of_topics, without_judgments
from evalkit_server.store.boards import Board, BoardStore
from evalkit_server.store.database import Database
from evalkit_server.store.qrels import QrelsStore
from evalkit_server.store.submissions import Submission, SubmissionStore, final_ids
from evalkit_server.store.teams import Team, TeamStore
from evalkit_server.stored import StoredQrels, freeze, thaw, thaw_run

PLACES = 4


class Task:
    def __init__(self, rules: pb.Rules, qrels: StoredQrels | None) -> None:
        self.rules, self._qrels = rules, qrels
        blind = without_judgments(rules.measures[:], rules)
        self.settings, self.measures = blind.settings, blind.measures
        self.public_measures = list(filter(is_public, self.measures))

    @cached_property
    def private(self) -> Evaluator | None:
        return self._evaluator(self.rules.private_queries, self.rules.measures[:], {})

    @cached_property
    def public(self) -> Evaluator | None:
        """None while no public query is judged."""
        try:
            return self._evaluator(self.rules.public_queries, self.public_measures, {"strict": False})
        except InputError:
            return None

    def public_summary(self, run: Run) -> dict[str, float]:
        """With no notice and no error, since those depend on the judgments too."""
        try:
            summary = self.public.score(run).summary if self.public else {}
        except InputError:
            return {}
        return {label: float(f"{value:z.{PLACES}f}") for label, value in summary.items()}

    def organiser_notices(self) -> list[str]:
        """Raises if the qrels cannot give public scores or final ranks."""
        if self.private is None:
            return []
        # Some measures object to a grade only when they are computed.
        for evaluator in filter(None, (self.private, self.public)):
            evaluator.score({evaluator.queries[0]: {}})
        judged, notices = set(self.private.qrels.queries.tolist()), []
        notices += [notice for notice in self.private.notices if notice.startswith(SAMPLED)]
        if unjudged := [topic for topic in self.rules.topics if topic not in judged]:
            count = counted(len(unjudged), "topic has", "topics have")
            notices.append(f"{count} no judgments, and will not count: {samples(unjudged)}")
        if 0 < (public := len(judged.intersection(self.rules.public_queries.query_ids))) < 10:
            notices.append(f"a mean over only {counted(public, 'public query', 'public queries')} tells much of each")
        return notices

    def _evaluator(
        self, queries: data_pb2.QueryList, measures: MeasureNames, changes: dict[str, bool]
    ) -> Evaluator | None:
        if self._qrels is None:
            return None
        source, reading = self._qrels.source()
        options = options_of(self.rules.settings) | reading
        # A submission cannot have been swapped with the qrels, and refusing one would hold up everybody's results.
        options.update(changes, queries=queries.query_ids[:], rank_by="score")
        return Evaluator(source, measures, **options)


class Tasks:
    """A change that is held against the other boards is checked and made in one transaction, so two cannot cross."""

    def __init__(self, database: Database, open_qrels: OpenQrels, limits: Limits) -> None:
        self.database, self.teams = database, TeamStore(database)
        self.boards, self.submissions = BoardStore(database), SubmissionStore(database)
        self._qrels, self._open_qrels, self._limits = QrelsStore(database), open_qrels, limits
        self._tasks, self._finals = Cache[Task](limits.max_evaluators), Cache[list[Entry]](4)
        self._titles = Cache[str](10_000)

    def of(self, board: Board) -> Task:
        return self._tasks.get((board.uid, board.qrels_version), lambda: Task(*self._stored(board)))

    def title(self, board: Board) -> str:
        """With no need of the qrels."""
        return self._titles.get(board.uid, lambda: thaw(pb.Rules, self.boards.rules(board)).title)

    def create(
        self,
        board: Board,
        asked: pb.Rules,
        message: data_pb2.Qrels | None,
        description: str = "",
        texts: Mapping[str, str] = {},
    ) -> tuple[Board, list[str]]:
        qrels, rows = (None, None) if message is None else self._checked(board.name, message)
        with self.database.writing():
            rules = settled(board.name, asked, rows, self._limits, self._others(board))
            kept, notices = texts_of_topics(texts, rules)
            self.boards.create(board, freeze(rules), description=description, **kept)
            notices += [] if qrels is None or rows is None else self._add_version(board, qrels, rows)
            return self.boards.get(board.name), notices

    def add_qrels(self, name: str, message: data_pb2.Qrels) -> list[str]:
        qrels, rows = self._checked(self.boards.get(name).name, message)
        with self.database.writing():
            return self._add_version(self.boards.get(name), qrels, rows)

    def update(
        self, name: str, close: bool = False, texts: Mapping[str, str] = {}, **changes: Any
    ) -> tuple[Board, list[str]]:
        with self._reopening(name) as before:
            kept, notices = texts_of_topics(texts, thaw(pb.Rules, self.boards.rules(before)))
            if close and not before.revealed:
                self.boards.close(name)
            board = self.boards.update(name, **changes, **kept)
        if close and (before.last_extension or 0) > board.changed:
            notices.append("extensions that were still running have ended too")
        if "deadline" in changes and before.state == "open" and board.state == "closed" and not close:
            notices.append("that deadline has passed, so the board is closed; a later one opens it again")
        return board, notices

    def extend(self, name: str, team: str, deadline: float | None) -> Team:
        with self._reopening(name):
            return self.teams.extend(name, team, deadline)

    def reveal(self, name: str) -> Board:
        with self.database.writing():
            if (board := self.boards.get(name)).state == "closed":
                require_reveal_spoils_nothing(Neighbour(board, *self._stored(board)), self._others(board))
            return self.boards.reveal(name)

    def up_to_date(
        self, board: Board, entries: Sequence[Submission], checkpoint: Callable[[], None], *, force: bool = False
    ) -> list[Submission]:
        """Scored on the board's current qrels. Readers finish a rescoring that was cut short, so versions never mix."""
        task, current = self.of(board), []
        for entry in entries:
            if force or entry.qrels_version != board.qrels_version:
                checkpoint()
                summary = task.public_summary(self._run(entry))
                entry = entry._replace(summary=summary, qrels_version=board.qrels_version)
                self.submissions.set_summary(entry)
            current.append(entry)
        return current

    def final_entries(self, board: Board, entries: Sequence[Submission], checkpoint: Callable[[], None]) -> list[Entry]:
        if (evaluator := self.of(board).private) is None:
            return []
        finals = final_ids(board, entries)

        def score() -> list[Entry]:
            scored = []
            for name, entry in _named([entry for entry in entries if entry.id in finals]):
                checkpoint()
                judged = evaluator.judge(self._run(entry))
                # The usual notices quote judged ids, and a guess at the qrels could be tried on their fingerprint.
                notices: list[str] = []
                if not len(judged.ranking.rank):
                    notices += [Shareable("none of the retrieved documents is judged")]
                notices += [notice for notice in evaluator.notices if notice.startswith((SAMPLED, MODEL_LABELLED))]
                fields: dict[str, Any] = {"metadata": _metadata(entry), "notices": notices, "qrels_fingerprint": None}
                scored.append(score_entry(name, evaluator, judged, curves=True, **fields))
            return scored

        return self._finals.get((board.uid, board.qrels_version, frozenset(finals)), score)

    @contextmanager
    def _reopening(self, name: str) -> Iterator[Board]:
        """A transaction that may let a closed board take runs again. It yields the board as it was."""
        with self.database.writing():
            took_runs = (before := self.boards.get(name)).takes_runs
            yield before
            if not took_runs and (board := self.boards.get(name)).takes_runs:
                require_nothing_revealed(Neighbour(board, *self._stored(board)), self._others(board))

    def _checked(self, name: str, message: data_pb2.Qrels) -> tuple[StoredQrels, Qrels]:
        qrels, rows = StoredQrels.checked(name, message, self._limits.max_decompressed_bytes)
        return qrels, rows.of_documents()

    def _add_version(self, board: Board, qrels: StoredQrels, rows: Qrels) -> list[str]:
        changed, others = Neighbour(board, thaw(pb.Rules, self.boards.rules(board)), qrels), self._others(board)
        notices = Task(changed.rules, qrels).organiser_notices() + require_private_stays_hidden(changed, others)
        if board.revealed:
            require_reveal_spoils_nothing(changed, others)
        # Once a board is revealed, its organiser may well have opened its qrels.
        guard = (lambda *_: None) if board.revealed else self._open_qrels.guard_of_hidden(board.name, rows)
        self._qrels.add_version(board.name, qrels.digest, qrels.data, guard)
        return notices

    def _stored(self, board: Board) -> tuple[pb.Rules, StoredQrels | None]:
        version = board.qrels_version
        qrels = StoredQrels(self._qrels.version(board.name, version), board.name) if version else None
        return thaw(pb.Rules, self.boards.rules(board)), qrels

    def _others(self, board: Board) -> list[Neighbour]:
        return [Neighbour(other, *self._stored(other)) for other in self.boards.page() if other.name != board.name]

    def _run(self, entry: Submission) -> Run:
        return thaw_run(self.submissions.parts(entry.id), entry.name)


def public_entries(current: Sequence[Submission]) -> list[Entry]:
    """Of submissions that are `up_to_date`."""
    return [Entry(name, entry.summary, metadata=_metadata(entry)) for name, entry in _named(current)]


def _named(entries: Sequence[Submission]) -> list[tuple[str, Submission]]:
    names = Counter((entry.team, entry.name) for entry in entries)
    return [(f"{each.team}/{each.name}" + f" #{each.id}" * (names[each.team, each.name] > 1), each) for each in entries]


def _metadata(entry: Submission) -> dict[str, str | int]:
    return {"team": entry.team, "submission": entry.id}

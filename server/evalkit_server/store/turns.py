"""Which assessor has which pair, and what they said of it.

A turn is one pair given to one assessor. It is held, labelled, skipped, or lapsed once it has been held for too long.
An answer names the turn by its random ticket and never by a place in a list, so it cannot land on another pair.
"""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from evalkit.core.errors import InputError, joined
from evalkit.remote.errors import ServerError
from evalkit.v1 import judging_pb2 as pb
from evalkit_server.store.database import Database
from evalkit_server.store.pools import RETURNED, TAKEN, WAITING, Assessor, Pool, read_pool, stored_pair, whole
from evalkit_server.store.schema import pool_assessors as assessors
from evalkit_server.store.schema import pool_pairs as pairs
from evalkit_server.store.schema import pool_turns as turns
from evalkit_server.store.schema import pools

HOLD_MINUTES = 30


@contextmanager
def desk_of(database: Database, pool: str, assessor: str) -> Iterator["Desk"]:
    """All that is done at the desk is one transaction, so two tabs or replicas take turns."""
    with database.writing() as connection:
        yield Desk(connection, whole(read_pool(connection, pool)), assessor)


class Desk:
    """One assessor's work on one pool. No step takes longer in a larger pool."""

    def __init__(self, connection: sa.Connection, pool: Pool, assessor: str) -> None:
        self._run, self.pool, self._name, self._now = connection.execute, pool, assessor, time.time()
        self._turns = turns.select().filter_by(pool=pool.name, assessor=assessor)
        self._me = {"pool": pool.name, "name": assessor}
        if not self._run(assessors.select().filter_by(**self._me)).first():
            self._run(assessors.insert().values(pool=pool.name, **Assessor(assessor)._asdict()))

    def assessor(self) -> Assessor:
        return Assessor(*self._run(assessors.select().filter_by(**self._me)).one()[1:])

    def answer(self, ticket: str, grade: int | None) -> None:
        """None skips. A late answer counts, though the pair may have gone to another since."""
        scale = [each.value for each in self.pool.request.rules.scale]
        if grade is not None and grade not in scale:
            raise InputError(f"a grade in {self.pool.name} is {joined(map(str, scale), 'or')}, not {grade}")
        turn, state = self._with_ticket(ticket), "skipped" if grade is None else "labelled"
        if turn.state in ("held", "lapsed"):
            self._move(turn, state, grade=grade)
        elif (turn.state, turn.grade) != (state, grade):
            earlier = "skipped" if turn.grade is None else f"given the grade {turn.grade}"
            raise ServerError("FAILED_PRECONDITION", f"that pair was already {earlier}; undo that to change it")

    def undo(self, ticket: str) -> None:
        if (turn := self._with_ticket(ticket)).state not in ("labelled", "skipped"):
            raise ServerError("FAILED_PRECONDITION", "that pair has no answer to undo")
        # With the old ticket, a copy of the answer that was still on its way would put it back.
        self._move(turn, "held", ticket=_ticket())

    def revisit_skipped(self) -> None:
        self._run(
            turns.update().filter_by(pool=self.pool.name, assessor=self._name, state="skipped").values(state="lapsed")
        )
        self._run(assessors.update().filter_by(**self._me).values(skipped=0))

    def next(self) -> pb.Turn:
        """The earliest pair that they hold, or else a new one. Its `pool` is left for the caller to fill."""
        message, turn = pb.Turn(), self._first("held", turns.c.step)
        if turn:
            self._change(turn, changed=self._now)
        if turn := turn or self._take():
            pair = stored_pair(*self._pair(turn.position, pairs.c.pair, pairs.c.texts))
            ids = {"ticket": turn.ticket, "query_id": pair.query_id, "doc_id": pair.doc_id}
            message = pb.Turn(**ids, texts=pair.texts, undone_grade=turn.grade)
        latest = (self._first(state, turns.c.step.desc()) for state in ("labelled", "skipped"))
        if answers := [each for each in latest if each]:
            last = max(answers, key=lambda each: each.step)
            query = stored_pair(*self._pair(last.position, pairs.c.pair)).query_id
            message.last.CopyFrom(pb.Answer(ticket=last.ticket, query_id=query, grade=last.grade))
        return message

    def _take(self) -> sa.Row[Any] | None:
        due = self._now - 60 * (self.pool.request.rules.hold_minutes or HOLD_MINUTES)
        overdue = turns.select().filter_by(pool=self.pool.name, state="held").where(turns.c.changed < due)
        for turn in self._run(overdue).all():
            self._move(turn, "lapsed")
        me = self.assessor()
        if (position := self._first_open(me.reach)) is None:
            return None
        key = {"pool": self.pool.name, "position": position, "assessor": self._name}
        mine = turns.select().filter_by(**key)
        if not self._run(mine).first():
            self._run(turns.insert().values(**key, ticket=_ticket(), step=0, state="lapsed", changed=self._now))
        self._move(self._run(mine).one(), "held", step=me.steps)
        self._run(assessors.update().filter_by(**self._me).values(steps=me.steps + 1, reach=max(me.reach, position)))
        return self._run(mine).one()

    def _first_open(self, reach: int) -> int | None:
        """Pairs go out in order, so up to their reach they have had every pair that still waits."""
        queued = sa.select(pairs.c.position).filter_by(pool=self.pool.name).order_by(pairs.c.position).limit(1)
        mine = sa.select(turns.c.state).filter_by(pool=self.pool.name, position=pairs.c.position, assessor=self._name)
        waiting = queued.where(pairs.c.queue == WAITING, pairs.c.position > reach)
        is_new_to_me = sa.func.coalesce(mine.scalar_subquery(), "lapsed") == "lapsed"
        returned = queued.where(pairs.c.queue == RETURNED, is_new_to_me)
        return min((position for each in (waiting, returned) for position in self._run(each).scalars()), default=None)

    def _move(self, turn: sa.Row[Any], state: str, **values: Any) -> None:
        """Change a turn's state, and every count that depends on it."""
        self._change(turn, state=state, changed=self._now, **values)
        held, labelled, skipped = ((state == each) - (turn.state == each) for each in ("held", "labelled", "skipped"))
        pair = self._pair(turn.position, pairs.c.wanted, pairs.c.held, pairs.c.labelled, pairs.c.queue)
        counts = {"held": pair.held + held, "labelled": pair.labelled + labelled}
        queue = TAKEN if sum(counts.values()) >= pair.wanted else RETURNED if held + labelled < 0 else pair.queue
        self._run(pairs.update().filter_by(pool=turn.pool, position=turn.position).values(**counts, queue=queue))
        if labelled or skipped:
            totals = {"labelled": assessors.c.labelled + labelled, "skipped": assessors.c.skipped + skipped}
            self._run(assessors.update().filter_by(pool=turn.pool, name=turn.assessor).values(totals))
        if more := min(counts["labelled"], pair.wanted) - min(pair.labelled, pair.wanted):
            self.pool = self.pool._replace(given=self.pool.given + more)
            self._run(pools.update().filter_by(name=turn.pool).values(given=self.pool.given))

    def _change(self, turn: sa.Row[Any], **values: Any) -> None:
        self._run(turns.update().filter_by(ticket=turn.ticket).values(values))

    def _with_ticket(self, ticket: str) -> sa.Row[Any]:
        turn = self._run(turns.select().filter_by(ticket=ticket)).first() if ticket.isalnum() else None
        if not turn or (turn.pool, turn.assessor) != (self.pool.name, self._name):
            raise ServerError("FAILED_PRECONDITION", "that pair's ticket is out of date or another's; nothing changed")
        return turn

    def _first(self, state: str, order: Any) -> sa.Row[Any] | None:
        return self._run(self._turns.filter_by(state=state).order_by(order).limit(1)).first()

    def _pair(self, position: int, *columns: Any) -> sa.Row[Any]:
        return self._run(sa.select(*columns).filter_by(pool=self.pool.name, position=position)).one()


def _ticket() -> str:
    return secrets.token_hex(12)

"""Pools of pairs to judge, from their upload to the export of their labels."""

import hashlib
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from evalkit.core.errors import InputError, counted, shown
from evalkit.core.options import hint
from evalkit.remote.errors import ServerError
from evalkit.v1 import judging_pb2 as pb
from evalkit_server.names import checked_name
from evalkit_server.store.database import Database
from evalkit_server.store.schema import pool_assessors as assessors
from evalkit_server.store.schema import pool_pairs as pairs
from evalkit_server.store.schema import pool_turns as turns
from evalkit_server.store.schema import pools

# A pair's queue: it needs nobody, it waits in its place, or an assessor has given it back.
TAKEN, WAITING, RETURNED = range(3)


class Pool(NamedTuple):
    name: str
    created: float
    received: int
    wanted: int
    given: int
    request: pb.CreatePoolRequest


class Assessor(NamedTuple):
    name: str
    labelled: int = 0
    skipped: int = 0
    steps: int = 0
    reach: int = -1


class PoolStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, request: pb.CreatePoolRequest) -> Pool:
        """Creating the same again changes nothing."""
        name = checked_name("pool", request.name)
        with self._database.writing() as connection:
            if not connection.scalar(sa.select(pools.c.name).where(pools.c.name == name)):
                new = Pool(name, time.time(), 0, 0, 0, request)._asdict() | {"request": request.SerializeToString()}
                connection.execute(pools.insert().values(new))
            if (pool := read_pool(connection, name)).request != request:
                raise ServerError("ALREADY_EXISTS", f"a pool with other pairs or rules is named {name}")
            return pool

    def add(self, name: str, upload_id: str, offset: int, batch: Sequence[pb.Pair]) -> Pool:
        """Pairs that have come before are passed over."""
        pool = self.get(name)
        rows = [_row(pool, position, pair) for position, pair in enumerate(batch, offset)]
        with self._database.writing() as connection:
            now = read_pool(connection, name)
            if now.request != pool.request or upload_id != now.request.upload_id:
                raise ServerError("FAILED_PRECONDITION", f"the pool {name} is from another upload")
            if offset > now.received or offset + len(rows) > now.request.pairs:
                has = f"{now.received:,} of its {counted(now.request.pairs, 'pair')}"
                raise InputError(f"{name} has {has}, so {len(rows):,} cannot follow the first {offset:,}")
            if rows := rows[now.received - offset :]:
                _refuse_repeats(connection, name, rows)
                connection.execute(pairs.insert(), rows)
                more = {"received": now.received + len(rows), "wanted": now.wanted + sum(row["wanted"] for row in rows)}
                connection.execute(pools.update().where(pools.c.name == name).values(more))
            return read_pool(connection, name)

    def restate(self, request: pb.CreatePoolRequest) -> None:
        """Change what a pool's page says. Its pairs, grades and overlap must stay as they are."""
        with self._database.writing() as connection:
            connection.execute(pools.update().filter_by(name=request.name).values(request=request.SerializeToString()))

    def get(self, name: str) -> Pool:
        with self._database.reading() as connection:
            return read_pool(connection, name)

    def page(self, after: str = "", size: int | None = None) -> list[Pool]:
        with self._database.reading() as connection:
            rows = connection.execute(pools.select().where(pools.c.name > after).order_by(pools.c.name).limit(size))
            return list(map(_pool, rows))

    def assessors(self, name: str) -> list[Assessor]:
        with self._database.reading() as connection:
            return sorted(Assessor(*row[1:]) for row in connection.execute(assessors.select().filter_by(pool=name)))

    def delete(self, name: str, with_labels: bool) -> None:
        with self._database.writing() as connection:
            read_pool(connection, name)
            if not with_labels and (count := sum(each.labelled for each in self.assessors(name))):
                fix = f"export them, then delete it with {hint('with_labels', True)}"
                raise ServerError("FAILED_PRECONDITION", f"{name} has {counted(count, 'label')}; {fix}")
            connection.execute(pools.delete().where(pools.c.name == name))

    def pairs(self, name: str, start: int, stop: int, *, with_texts: bool = False) -> list[pb.Pair]:
        within = pairs.c.pool == name, pairs.c.position >= start, pairs.c.position < stop
        found = sa.select(pairs.c.pair, pairs.c.texts if with_texts else sa.null()).where(*within)
        with self._database.reading() as connection:
            return [stored_pair(*row) for row in connection.execute(found.order_by(pairs.c.position))]

    def labels(self, name: str, start: int, stop: int) -> list[tuple[int, str, int]]:
        """The position, assessor and grade of each label of those pairs."""
        within = turns.c.pool == name, turns.c.position >= start, turns.c.position < stop
        # Asked for by state, they could be sought among all the pool's labels for each page.
        found = sa.select(turns.c.position, turns.c.assessor, turns.c.grade, turns.c.state).where(*within)
        with self._database.reading() as connection:
            return [(at, who, grade) for at, who, grade, state in connection.execute(found) if state == "labelled"]


def read_pool(connection: sa.Connection, name: str) -> Pool:
    if row := connection.execute(pools.select().where(pools.c.name == checked_name("pool", name))).first():
        return _pool(row)
    raise ServerError("NOT_FOUND", f"the server has no pool named {name}")


def stored_pair(data: bytes, texts: bytes | None = None) -> pb.Pair:
    pair = pb.Pair.FromString(data)
    if texts:
        pair.texts.ParseFromString(texts)
    return pair


def whole(pool: Pool) -> Pool:
    if pool.received < pool.request.pairs:
        has = f"{pool.received:,} of its {pool.request.pairs:,} pairs"
        raise ServerError("FAILED_PRECONDITION", f"{pool.name} has only {has}; an admin can finish its upload")
    return pool


def _pool(row: sa.Row[Any]) -> Pool:
    return Pool._make([*row[:-1], pb.CreatePoolRequest.FromString(row.request)])


def _row(pool: Pool, position: int, pair: pb.Pair) -> dict[str, Any]:
    rules, texts = pool.request.rules, pair.texts.SerializeToString()
    # In millionths, so that rounding cannot move a pair in or out of the overlap.
    share = round(rules.overlap * 10**6)
    is_shared = -position * share // 10**6 != -(position + 1) * share // 10**6
    wanted = 0 if pair.HasField("grade") else (rules.overlap_assessors or 2) if is_shared else 1
    ids = pb.Pair(query_id=pair.query_id, doc_id=pair.doc_id)
    digest = hashlib.blake2b(ids.SerializeToString(), digest_size=16).digest()
    pair.ClearField("texts")
    counts = {"wanted": wanted, "held": 0, "labelled": 0, "queue": WAITING if wanted else TAKEN}
    return dict(pool=pool.name, position=position, digest=digest, pair=pair.SerializeToString(), texts=texts, **counts)


def _refuse_repeats(connection: sa.Connection, name: str, rows: list[dict[str, Any]]) -> None:
    alike = pairs.c.pool == name, pairs.c.digest.in_([row["digest"] for row in rows])
    seen = set(connection.scalars(sa.select(pairs.c.digest).where(*alike)))
    for row in rows:
        if row["digest"] in seen:
            pair = stored_pair(row["pair"])
            raise InputError(f"the pool has the document {shown(pair.doc_id)} twice for {shown(pair.query_id)}")
        seen.add(row["digest"])

"""The tables. A change here needs a migration, and a test compares the two. Times are seconds since 1970."""

from sqlalchemy import (
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    false,
)

# A migration can change only a constraint that it can name, on SQLite above all.
metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

tokens = Table(
    "tokens",
    metadata,
    Column("id", Text, primary_key=True),
    Column("digest", Text, nullable=False, unique=True),
    Column("role", Text, nullable=False),
    Column("team", Text, nullable=False),
    Column("created", Double, nullable=False),
    Column("revoked", Boolean, nullable=False),
)

sign_ins = Table(
    "sign_ins",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("token", Text, ForeignKey("tokens.id"), nullable=False, index=True),
    Column("created", Double, nullable=False),
)

open_qrels = Table(
    "open_qrels",
    metadata,
    Column("name", Text, primary_key=True),
    Column("digest", Text, nullable=False),
    Column("queries", Integer, nullable=False),
    Column("judgments", Integer, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

boards = Table(
    "boards",
    metadata,
    Column("name", Text, primary_key=True),
    # Tells a board from a deleted one of the same name, in caches.
    Column("uid", Text, nullable=False),
    Column("deadline", Double),
    Column("quota", Integer, nullable=False),
    Column("final_runs", Integer, nullable=False),
    Column("revealed", Boolean, nullable=False),
    Column("qrels_version", Integer, nullable=False),
    Column("rules", LargeBinary, nullable=False),
    Column("public_viewing", Boolean, nullable=False, server_default=false()),
    Column("daily_quota", Integer, nullable=False, server_default="0"),
    # Rises with every change to the board or its submissions, so caches in any process can tell that they are current.
    Column("changed", Double, nullable=False, server_default="0"),
    # Both as JSON, which any encoding of a database can hold: a text, and an object of texts by topic.
    Column("description", Text),
    Column("topic_texts", Text),
)

board_teams = Table(
    "board_teams",
    metadata,
    Column("board", Text, ForeignKey("boards.name", ondelete="CASCADE"), primary_key=True),
    Column("team", Text, primary_key=True),
    Column("extension", Double),
    # The roster's other columns as a JSON object, if the team is on it.
    Column("details", Text),
)

board_qrels = Table(
    "board_qrels",
    metadata,
    Column("board", Text, ForeignKey("boards.name", ondelete="CASCADE"), primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("digest", Text, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

submissions = Table(
    "submissions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("board", Text, ForeignKey("boards.name"), nullable=False),
    Column("team", Text, nullable=False),
    Column("request_id", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("digest", Text, nullable=False),
    Column("created", Double, nullable=False),
    Column("withdrawn", Boolean, nullable=False),
    Column("chosen", Boolean, nullable=False),
    # The public summary as JSON, and the version of the qrels that it is from.
    Column("summary", Text, nullable=False),
    Column("qrels_version", Integer, nullable=False),
    # The board's `changed` when this row last did.
    Column("changed", Double, nullable=False, server_default="0"),
    UniqueConstraint("board", "team", "request_id"),
    Index(None, "board", "changed"),
)

run_parts = Table(
    "run_parts",
    metadata,
    Column("submission", Integer, ForeignKey("submissions.id"), primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)


def _of_pool() -> Column[str]:
    return Column("pool", Text, ForeignKey("pools.name", ondelete="CASCADE"), primary_key=True)


pools = Table(
    "pools",
    metadata,
    Column("name", Text, primary_key=True),
    Column("created", Double, nullable=False),
    Column("received", Integer, nullable=False),
    Column("wanted", Integer, nullable=False),
    Column("given", Integer, nullable=False),
    # The CreatePoolRequest.
    Column("request", LargeBinary, nullable=False),
)

pool_pairs = Table(
    "pool_pairs",
    metadata,
    _of_pool(),
    Column("position", Integer, primary_key=True),
    # Of its two ids, which may be too long for an index.
    Column("digest", LargeBinary, nullable=False),
    # How many labels it asks for, how many assessors hold it, and how many have labelled it.
    Column("wanted", Integer, nullable=False),
    Column("held", Integer, nullable=False),
    Column("labelled", Integer, nullable=False),
    Column("queue", Integer, nullable=False),
    # The Pair without its texts, and those. As bytes they may hold any character in either database.
    Column("pair", LargeBinary, nullable=False),
    Column("texts", LargeBinary, nullable=False),
    UniqueConstraint("digest", "pool"),
    Index(None, "pool", "queue", "position"),
)

pool_assessors = Table(
    "pool_assessors",
    metadata,
    _of_pool(),
    Column("name", Text, primary_key=True),
    Column("labelled", Integer, nullable=False),
    Column("skipped", Integer, nullable=False),
    # How many pairs they have been given, and the position of the furthest.
    Column("steps", Integer, nullable=False),
    Column("reach", Integer, nullable=False),
)

pool_turns = Table(
    "pool_turns",
    metadata,
    # With the pool first, PostgreSQL would search all of a pool's turns by this key while its statistics lag.
    Column("position", Integer, primary_key=True),
    _of_pool(),
    Column("assessor", Text, primary_key=True),
    Column("ticket", Text, nullable=False, unique=True),
    Column("step", Integer, nullable=False),
    Column("state", Text, nullable=False),
    # It is a label only while the state is "labelled".
    Column("grade", Integer),
    Column("changed", Double, nullable=False),
    Index(None, "pool", "state", "assessor", "step"),
)

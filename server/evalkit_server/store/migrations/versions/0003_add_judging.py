"""Add pools for people to judge, and their labels."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def _required(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in types.items()]


def _create_part(table: str, key: list[str], *parts: Any) -> None:
    op.create_table(
        table,
        *_required(pool=sa.Text),
        *parts,
        sa.PrimaryKeyConstraint(*key, name=f"pk_{table}"),
        sa.ForeignKeyConstraint(["pool"], ["pools.name"], ondelete="CASCADE", name=f"fk_{table}_pool"),
    )


def upgrade() -> None:
    op.create_table(
        "pools",
        *_required(name=sa.Text, created=sa.Double, received=sa.Integer, wanted=sa.Integer, given=sa.Integer),
        *_required(request=sa.LargeBinary),
        sa.PrimaryKeyConstraint("name", name="pk_pools"),
    )
    _create_part(
        "pool_pairs",
        ["pool", "position"],
        *_required(position=sa.Integer, digest=sa.LargeBinary, wanted=sa.Integer, held=sa.Integer),
        *_required(labelled=sa.Integer, queue=sa.Integer, pair=sa.LargeBinary, texts=sa.LargeBinary),
        sa.UniqueConstraint("digest", "pool", name="uq_pool_pairs_digest_pool"),
    )
    op.create_index("ix_pool_pairs_pool_queue_position", "pool_pairs", ["pool", "queue", "position"])
    _create_part(
        "pool_assessors",
        ["pool", "name"],
        *_required(name=sa.Text, labelled=sa.Integer, skipped=sa.Integer, steps=sa.Integer, reach=sa.Integer),
    )
    _create_part(
        "pool_turns",
        ["position", "pool", "assessor"],
        *_required(position=sa.Integer, assessor=sa.Text, ticket=sa.Text, step=sa.Integer, state=sa.Text),
        sa.Column("grade", sa.Integer),
        *_required(changed=sa.Double),
        sa.UniqueConstraint("ticket", name="uq_pool_turns_ticket"),
    )
    op.create_index("ix_pool_turns_pool_state_assessor_step", "pool_turns", ["pool", "state", "assessor", "step"])

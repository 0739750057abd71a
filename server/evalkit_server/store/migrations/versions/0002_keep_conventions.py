"""Let open qrels go on scoring without the convention that their collection has gained since they were registered."""

import re

import sqlalchemy as sa
from alembic import op

from evalkit.scoring.collection_conventions import convention_of
from evalkit.v1 import data_pb2
from evalkit_server.stored import freeze, thaw

revision = "0002"
down_revision = "0001"

_HAD_ONE = r"beir/.*|msmarco-(passage|document)(-v2)?/(trec-dl-|dev|train).*"


def upgrade() -> None:
    connection, qrels = op.get_bind(), sa.table("open_qrels", sa.column("name"), sa.column("data", sa.LargeBinary))
    for name in connection.scalars(sa.select(qrels.c.name)).all():
        named = qrels.c.name == name
        message = thaw(data_pb2.Qrels, connection.execute(sa.select(qrels.c.data).where(named)).scalar_one())
        if not re.fullmatch(_HAD_ONE, message.collection) and convention_of(message.collection) != convention_of(None):
            message.notices.append(
                f"these qrels were registered before {message.collection} had a convention, and are scored without "
                "it; for its official measures, delete them and register them again"
            )
            message.ClearField("collection")
            connection.execute(qrels.update().where(named).values(data=freeze(message)))

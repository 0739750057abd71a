"""Let a reader fetch just the submissions that have changed since it last looked."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("submissions", sa.Column("changed", sa.Double, nullable=False, server_default="0"))
    op.create_index("ix_submissions_board_changed", "submissions", ["board", "changed"])

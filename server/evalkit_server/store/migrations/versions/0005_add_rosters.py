"""Give boards a roster, extensions, texts, a daily quota, public viewing and the time of their last change."""

import time

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    for column in (
        sa.Column("public_viewing", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("daily_quota", sa.Integer, nullable=False, server_default="0"),
        sa.Column("changed", sa.Double, nullable=False, server_default="0"),
        sa.Column("description", sa.Text),
        sa.Column("topic_texts", sa.Text),
    ):
        op.add_column("boards", column)
    # When a board last changed was not kept, but it was no later than this.
    op.execute(sa.table("boards", sa.column("changed", sa.Double)).update().values(changed=time.time()))
    op.create_table(
        "board_teams",
        sa.Column("board", sa.Text),
        sa.Column("team", sa.Text),
        sa.Column("extension", sa.Double),
        sa.Column("details", sa.Text),
        sa.PrimaryKeyConstraint("board", "team", name="pk_board_teams"),
        sa.ForeignKeyConstraint(["board"], ["boards.name"], name="fk_board_teams_board", ondelete="CASCADE"),
    )

"""Message Batches: the requests of a batched run, and what their price saved."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    for table in ("charges", "tallies"):
        op.add_column(
            table, sa.Column("saved_usd", sa.Double(), nullable=False, server_default="0")
        )
    charge = sa.ForeignKey("charges.id", name="fk_journal_charge_id")
    op.create_table(
        "journal",
        sa.Column("charge_id", sa.Integer(), charge, primary_key=True, autoincrement=False),
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("epoch", sa.Integer(), nullable=False),
        sa.Column("prompt", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("answer", sa.JSON(none_as_null=True)),
        sa.Column("batch_id", sa.String()),
    )

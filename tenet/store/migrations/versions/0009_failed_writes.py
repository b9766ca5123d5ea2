"""The writes that GitHub refused, without reading all those that it took."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    failed, columns = sa.text("problem != ''"), ["repository_id", "queued_at"]
    op.create_index(
        "ix_outbox_failed", "outbox", columns, sqlite_where=failed, postgresql_where=failed
    )

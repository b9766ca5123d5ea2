"""The operator is whoever opened a one-time link, which only the machine's owner can make."""

import time

from sqlalchemy import select

from ..store import visits
from ..store.database import Store
from ..store.tables import VisitRow
from ..store.visits import VisitKind

LINK_SECONDS = 86_400
OPERATOR_SECONDS = 365 * 86_400


def new_link(store: Store) -> str:
    """Return the path of a new one-time link. Earlier links stop working."""
    with store.write() as session:
        visits.end_all(session, VisitKind.LINK)
        return f"/setup?token={visits.begin(session, VisitKind.LINK, LINK_SECONDS)}"


def claim(store: Store, token: str) -> str | None:
    """Use up the link and return the new operator's visit id. The previous operator's ends."""
    with store.read() as session:  # so that a stranger's guess takes no write lock
        if visits.find(session, VisitKind.LINK, token) is None:
            return None
    with store.write() as session:
        if not visits.end(session, VisitKind.LINK, token):
            return None
        visits.end_all(session, VisitKind.OPERATOR)
        return visits.begin(session, VisitKind.OPERATOR, OPERATOR_SECONDS)


def is_claimed(store: Store) -> bool:
    live = (
        select(VisitRow).filter_by(kind=VisitKind.OPERATOR).where(VisitRow.expires_at > time.time())
    )
    with store.read() as session:
        return session.scalar(live.limit(1)) is not None

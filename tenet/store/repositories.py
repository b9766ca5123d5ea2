"""The repositories that Tenet knows: GitHub's, and checkouts on this machine."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from .tables import RepositoryRow


def register(session: Session, key: str, name: str) -> RepositoryRow:
    """Add the repository, or bring its name up to date."""
    row = session.scalar(select(RepositoryRow).filter_by(key=key))
    if row is None:
        session.add(row := RepositoryRow(key=key))
    row.name = name
    session.flush()
    return row

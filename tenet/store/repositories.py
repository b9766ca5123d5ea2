"""The repositories that Tenet knows: GitHub's, and checkouts on this machine."""

from sqlalchemy import exists, func, select
from sqlalchemy.orm import Session

from .tables import FormerNameRow, RepositoryRow


def register(session: Session, key: str, name: str) -> RepositoryRow:
    """Add the repository, or bring its name up to date."""
    row = session.scalar(select(RepositoryRow).filter_by(key=key))
    if row is None:
        session.add(row := RepositoryRow(key=key))
    elif row.name != name and row.github_id is not None:  # links on GitHub still hold the old one
        session.merge(FormerNameRow(repository_id=row.id, name=row.name.lower()))
    row.name = name
    session.flush()
    return row


def ever_named(session: Session, name: str) -> list[RepositoryRow]:
    """Those that have this OWNER/NAME, in any letter case, and then those that once had it."""
    has_it = func.lower(RepositoryRow.name) == name.lower()
    had_it = exists().where(
        FormerNameRow.repository_id == RepositoryRow.id, FormerNameRow.name == name.lower()
    )
    query = select(RepositoryRow).where(has_it | had_it)
    return list(session.scalars(query.order_by(has_it.desc(), RepositoryRow.id.desc())))


def checkouts(session: Session) -> list[RepositoryRow]:
    """Those on this machine that the CLI or the demo has worked on, newest first."""
    local = select(RepositoryRow).where(RepositoryRow.github_id.is_(None))
    return list(session.scalars(local.order_by(RepositoryRow.id.desc())))

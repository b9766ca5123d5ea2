"""Browsers that are signed in, and the operator's one-time links. Only digests of ids are kept."""

import hashlib
import secrets
import time
from enum import StrEnum

from sqlalchemy import delete
from sqlalchemy.orm import Session

from .tables import VisitRow


class VisitKind(StrEnum):
    LINK = "link"
    OPERATOR = "operator"
    PERSON = "person"
    SECOND_ADDRESS = "second-address"  # a link that takes the operator to the public address
    DRAFT = "draft"  # a form that waits for its sender to sign in again


def begin(session: Session, kind: VisitKind, seconds: float, **columns: object) -> str:
    session.execute(delete(VisitRow).where(VisitRow.expires_at < time.time()))
    id = secrets.token_urlsafe(24)
    row = VisitRow(digest=_digest(id), kind=kind, expires_at=time.time() + seconds, **columns)
    session.add(row)
    return id


def find(session: Session, kind: VisitKind, id: str) -> VisitRow | None:
    row = session.get(VisitRow, _digest(id))
    return row if row and row.kind == kind and row.expires_at > time.time() else None


def end(session: Session, kind: VisitKind, id: str) -> bool:
    """Returns whether the visit was still valid. Of two concurrent calls, only one returns True."""
    gone = delete(VisitRow).filter_by(digest=_digest(id), kind=kind).returning(VisitRow.expires_at)
    return (session.scalar(gone) or 0) > time.time()


def end_all(session: Session, kind: VisitKind) -> None:
    session.execute(delete(VisitRow).filter_by(kind=kind))


def _digest(id: str) -> str:
    return hashlib.sha256(id.encode(errors="replace")).hexdigest()

"""A repository's key-value store: cached measurements, checkpoints and bookkeeping."""

from dataclasses import dataclass

from sqlalchemy.orm import Session

from .leases import Lease
from .tables import Json, MemoRow

OWN_MEMO = "run/{}/{}"  # the key of one that is deleted when its run ends


def get(session: Session, repository_id: int, key: str) -> Json | None:
    row = session.get(MemoRow, (repository_id, key))
    return row.value if row else None


def put(session: Session, repository_id: int, key: str, value: Json) -> None:
    session.merge(MemoRow(repository_id=repository_id, key=key, value=value))


@dataclass(frozen=True)
class Memos:
    """The same for a lease's holder, with a transaction for each call."""

    lease: Lease

    def get(self, key: str) -> Json | None:
        with self.lease.store.read() as session:
            return get(session, self.lease.repository_id, key)

    def put(self, key: str, value: Json) -> None:
        with self.lease.write() as session:
            put(session, self.lease.repository_id, key, value)

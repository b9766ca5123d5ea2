"""A repository's two key-value tables, for the holder of a lease. Each call is a transaction."""

from dataclasses import dataclass
from typing import ClassVar

from .leases import Lease
from .tables import Json, KeyValue, MemoRow, StateRow


@dataclass(frozen=True)
class Memos:
    """A cache, which may be emptied at any time."""

    table: ClassVar[type[KeyValue]] = MemoRow
    lease: Lease

    def get(self, key: str) -> Json | None:
        with self.lease.store.read() as session:
            return self.table.get(session, self.lease.repository_id, key)

    def put(self, key: str, value: Json) -> None:
        with self.lease.write() as session:
            self.table.put(session, self.lease.repository_id, key, value)

    @property
    def durable(self) -> "Memos":
        return RepositoryState(self.lease)


class RepositoryState(Memos):
    """The same calls, for what must not be lost."""

    table = StateRow

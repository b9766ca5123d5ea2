"""Whose results a command means: this checkout's, or those of one of the service's repositories."""

from dataclasses import dataclass

from sqlalchemy import func, select

from tenet.errors import ConfigError
from tenet.local.runner import Local
from tenet.settings import Settings
from tenet.store.database import Store
from tenet.store.tables import RepositoryRow

from .night_backend import LocalBackend


@dataclass(frozen=True)
class Stored:
    store: Store
    repository_id: int
    backend: LocalBackend | None = None

    @classmethod
    def find(cls, name: str | None, database: str | None) -> "Stored":
        if name is None and database:
            raise ConfigError("--database needs --repo OWNER/NAME.")
        if name is None:
            backend = LocalBackend(Local())
            return cls(backend.store, backend.repository_id, backend)
        from tenet.service.context import open_store

        store = open_store(database or Settings.load().sqlite_url)
        served = select(RepositoryRow.id).where(RepositoryRow.github_id.is_not(None))
        with store.read() as session:
            id = session.scalar(
                served.where(func.lower(RepositoryRow.name) == name.strip().lower())
            )
        if id is None:
            raise ConfigError(
                f"The service knows no repository {name}. Give OWNER/NAME of one that the app is "
                "installed on, with the service's TENET_HOME or --database."
            )
        return cls(store, id)

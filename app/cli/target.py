"""Whose results a command means: this checkout's, or those of one of the service's repositories."""

from dataclasses import dataclass

from sqlalchemy import func, select

from tenet.errors import ConfigError
from tenet.night.learning.mining import mine_rounds
from tenet.service.context import open_store
from tenet.settings import Settings
from tenet.store.database import Store
from tenet.store.tables import RepositoryRow

from .local.context import Local
from .night_backend import LocalBackend


@dataclass(frozen=True)
class Target:
    store: Store
    repository_id: int
    backend: LocalBackend | None = None  # None for the service's


def open_target(repo: str | None, database: str | None) -> Target:
    """From `--repo` and `--database`, with its ended runs mined."""
    if repo is None and database:
        raise ConfigError("--database needs --repo OWNER/NAME.")
    target = _this_checkout() if repo is None else _served(repo, database)
    mine_rounds(target.store, target.repository_id)
    return target


def _this_checkout() -> Target:
    backend = LocalBackend(Local())
    return Target(backend.store, backend.repository_id, backend)


def _served(name: str, database: str | None) -> Target:
    store = open_store(database or Settings.load().sqlite_url)
    query = select(RepositoryRow.id).where(
        RepositoryRow.github_id.is_not(None), func.lower(RepositoryRow.name) == name.strip().lower()
    )
    with store.read() as session:
        if id := session.scalar(query):
            return Target(store, id)
    raise ConfigError(
        f"The service knows no repository {name}. Give OWNER/NAME of one that the app is "
        "installed on, with the service's TENET_HOME or --database."
    )

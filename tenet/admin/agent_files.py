"""A repository's files under `.tenet/`, for a web process that has no clone of it."""

import base64
import time
from dataclasses import dataclass
from pathlib import Path

from ..config.load import AGENTS, AgentFiles, is_config
from ..config.models import Agent
from ..config.tables import MAX_BYTES
from ..errors import ConfigError, TenetError
from ..github.app import InstalledRepository
from ..github.client import Repo
from ..night.config import PREFERENCE_KEYS, NightTable, night_table
from ..service.context import Service, installed
from ..store.tables import Json, MemoRow, RepositoryRow

MEMO = "pages:agent-files"
FRESH_SECONDS = 60
Blobs = dict[str, list[str]]  # by path: the blob's id, and its content in base64


@dataclass(frozen=True)
class AgentEntry:
    name: str
    agent: Agent | None = None
    fault: str = ""  # why its file does not load
    former: bool = False  # known only from its runs

    @property
    def file(self) -> str:
        return f"{AGENTS}/{self.name}.toml"


@dataclass(frozen=True)
class RepositoryAgents:
    agents: list[AgentEntry]
    night: NightTable
    trouble: str = ""  # why the list may be out of date, or why [night] could not be read

    @property
    def settings(self) -> Json:
        """The values of `[night]`, keyed by the names of the page's settings that override them."""
        given = self.night.model_dump(exclude_unset=True)
        return {setting: given[key] for setting, key in PREFERENCE_KEYS.items() if key in given}


def read(service: Service, repository: RepositoryRow) -> RepositoryAgents:
    if where := installed(repository):
        return _on_github(service, repository.id, where)
    return _in_checkout(Path(repository.name))


def _in_checkout(root: Path) -> RepositoryAgents:
    try:
        return _parse(AgentFiles.in_folder(root))
    except OSError:
        return RepositoryAgents([], NightTable(), f"{root} can't be read.")


def _on_github(
    service: Service, repository_id: int, where: InstalledRepository
) -> RepositoryAgents:
    with service.store.read() as session:
        memo = session.get(MemoRow, (repository_id, MEMO))
    blobs: Blobs = memo.value if memo else {}
    trouble = ""
    if memo is None or time.time() - memo.updated_at >= FRESH_SECONDS:
        try:
            blobs = _fetch(service.app().repo(where), blobs)
        except TenetError as error:
            trouble = f"The agent files shown may be out of date. {error}"
        else:
            _cache(service, repository_id, blobs)
    contents = {path: base64.b64decode(content) for path, (_, content) in blobs.items()}
    return _parse(AgentFiles(contents, where.name), trouble)


def _cache(service: Service, repository_id: int, blobs: Blobs) -> None:
    # The time is given, since a row whose value is the same would keep its old one.
    row = MemoRow(repository_id=repository_id, key=MEMO, value=blobs, updated_at=time.time())
    with service.store.write() as session:
        session.merge(row)


def _parse(files: AgentFiles, trouble: str = "") -> RepositoryAgents:
    agents = [_entry(files, name) for name in files.names]
    try:
        return RepositoryAgents(agents, night_table(files.defaults), trouble)
    except ConfigError as error:
        return RepositoryAgents(agents, NightTable(), trouble or str(error))


def _entry(files: AgentFiles, name: str) -> AgentEntry:
    try:
        return AgentEntry(name, files.load(name).agent)
    except ConfigError as error:
        return AgentEntry(name, fault=str(error))


def _fetch(repo: Repo, known: Blobs) -> Blobs:
    """Only what has changed is downloaded."""
    blobs = {}
    for entry in [*repo.folder(".tenet"), *repo.folder(AGENTS)]:
        path, sha = entry.path, entry.sha
        if entry.type != "file" or not is_config(path):
            continue
        if path in known and known[path][0] == sha:
            blobs[path] = known[path]
        elif entry.size > MAX_BYTES:  # not downloaded; a filler makes the loader refuse it
            blobs[path] = [sha, base64.b64encode(bytes(MAX_BYTES + 1)).decode()]
        else:
            blobs[path] = [sha, entry.content]
    return blobs

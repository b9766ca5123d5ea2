"""What a night needs from where it runs: a developer's checkout, or the service."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from sqlalchemy.orm import Session

from ..config.load import AgentFiles
from ..config.models import Agent
from ..github.client import Repo
from ..records import Request
from ..run.context import Host
from ..settings import Settings
from ..store import preferences
from ..store.database import Store
from ..store.tables import Json, StateRow
from ..workspace.git.mirror import Mirror
from .config import NightTable, night_table, with_preferences
from .nights import BacklogBuild, Night


@dataclass(frozen=True)
class PublishedRun:
    """A run that has finished and is published."""

    pull_request: str | None = None


class NightBackend(ABC):
    settings: Settings
    host: Host
    store: Store
    repository_id: int
    mirror: Mirror
    linear_key: str
    sandboxed: bool = True

    @property
    @abstractmethod
    def base(self) -> str:
        """The default branch's commit. It is in the mirror."""

    @property
    @abstractmethod
    def files(self) -> AgentFiles: ...

    @property
    @abstractmethod
    def repo(self) -> Repo | None:
        """The repository on GitHub. None for the CLI without --pr."""

    @abstractmethod
    def history(self) -> Iterator[tuple[str, str, Iterable[bytes]]]:
        """For each of TENET's history files: its path, a version string, and its lines."""

    @abstractmethod
    def github_backlog(self, repo: Repo, night: Night) -> Iterator[BacklogBuild]:
        """The issues labelled `tenet/backlog`, the most urgent first."""

    @abstractmethod
    def create_run(self, session: Session, request: Request) -> int:
        """Make a run's row, in the transaction that records it in the night."""

    @abstractmethod
    def start_run(self, run_id: int) -> None: ...

    @abstractmethod
    def ended(self, run_id: int) -> PublishedRun | None:
        """None while the run is going on or being published."""

    def base_of(self, agent: Agent) -> str:
        """The commit from which the agent's run would start."""
        return self.base

    def eval_commit(self, agent: Agent, base: str) -> str:
        """The commit from which the agent's run would take the eval's files."""
        return base

    def is_dropped(self, branch: str) -> bool:
        """Whether a person discarded the branch. The service learns that from webhooks instead."""
        return False

    def queue_answers(self) -> bool | None:
        """Whether Redis is reachable. None for the CLI, which has no queue."""
        return None

    @property
    def preferences(self) -> preferences.RepositoryPreferences:
        with self.store.read() as session:
            return preferences.of_repository(session, self.repository_id)

    @property
    def config(self) -> NightTable:
        return with_preferences(night_table(self.files.defaults), self.preferences)

    def load_state(self, key: str) -> Json:
        with self.store.read() as session:
            return StateRow.get(session, self.repository_id, key) or {}

    def save_state(self, key: str, value: Json) -> None:
        with self.store.write() as session:
            StateRow.put(session, self.repository_id, key, value)

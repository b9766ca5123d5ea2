"""A repository as a worker sees it: its row, its mirror and its API."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Concatenate, Literal, ParamSpec, Self, TypeVar

from sqlalchemy.orm import Session

from ...config.load import AGENTS, AgentFiles, is_config
from ...errors import ConfigError, TenetError
from ...github import pulls
from ...github.app import App, Installed
from ...github.client import Api, Repo, Unavailable, repeatable
from ...store import preferences
from ...store.preferences import RepositoryPreferences
from ...store.tables import RepositoryRow
from ...text import listing
from ...workspace.git.entries import SUBMODULE
from ...workspace.git.mirror import Mirror, Remote
from ...workspace.git.repository import GitError, Repository
from ..context import Service, installed

OUTAGE = re.compile(
    r"(?:unable to access|RPC failed)(?!.*error: 40[34])|early EOF|hung up|expected flush"
    r"|could not read Username|Authentication failed"  # the token has expired
)
COMMIT_GONE = re.compile("not our ref|unadvertised object")
SUBMODULES_NOTE = "Submodules are empty folders in Tenet's sandbox"
P = ParamSpec("P")
T = TypeVar("T")


@dataclass
class ServedRepo:
    """It is on GitHub, except for the demo's, whose name is a folder on this machine."""

    service: Service
    row: RepositoryRow

    @classmethod
    def load(cls, service: Service, repository_id: int) -> Self:
        with service.store.read() as session:
            return cls(service, session.get_one(RepositoryRow, repository_id))

    def refreshed(self) -> Self:
        """For use after anything slow: the API's token lasts an hour, and branches move."""
        return type(self)(self.service, self.row)

    @property
    def id(self) -> int:
        return self.row.id

    @property
    def installed(self) -> Installed | None:
        return installed(self.row)

    @cached_property
    def app(self) -> App:
        return self.service.app()

    @cached_property
    def repo(self) -> Repo:
        return self.repo_with()

    def repo_with(self, **permissions: str) -> Repo:
        """The API, under a new token with these permissions besides the usual ones."""
        assert self.installed, "only a repository on GitHub has an API"
        return self.app.repo(self.installed, **permissions)

    @cached_property
    def mirror(self) -> Mirror:
        mirror = Mirror(self.service.settings.home, self.row.key)
        mirror.recover = self._recover
        return mirror

    @cached_property
    def default_branch(self) -> str:
        if self.installed:
            return self.repo.default_branch()
        return Repository(Path(self.row.name)).git("symbolic-ref", "--short", "HEAD")

    @cached_property
    def base(self) -> str:
        """The tip of the default branch, as it was last fetched."""
        if (commit := self.tip_of(self.default_branch)) is None:
            raise ConfigError(f"{self.default_branch} has no commits. Push the project first.")
        return commit

    @cached_property
    def preferences(self) -> RepositoryPreferences:
        return self.query(preferences.of_repository)

    def query(
        self, read: Callable[Concatenate[Session, int, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Call a function of a session and this repository's id."""
        with self.service.store.read() as session:
            return read(session, self.id, *args, **kwargs)

    def remote(self, access: Literal["read", "write"]) -> Remote:
        """With a fresh token: a run can outlast the one that it started with."""
        return self.app.remote(self.installed, access) if self.installed else Remote(self.row.name)

    def fetch(self, *refspecs: str) -> None:
        """Bring the mirror up to date. Raises Unavailable in an outage."""
        repeatable(partial(self._fetch, refspecs))

    def tip_of(self, branch: str) -> str | None:
        return self.mirror.resolve(f"refs/heads/{branch}")

    def pull_of(self, branch: str) -> pulls.Pull | None:
        return pulls.newest(self.repo, branch) if self.installed else None

    def agent_files(self, commit: str) -> AgentFiles:
        return self.mirror.agent_files(commit, self.row.name)

    def submodule_notes(self, commit: str) -> tuple[str, ...]:
        """One note that names the submodules, if there are any."""
        if not self.mirror.entries(commit, ".gitmodules"):
            return ()
        paths = [e.path for e in self.mirror.entries(commit).values() if e.mode == SUBMODULE]
        advice = "If an eval or a guard needs their code, install it in [workspace] setup."
        return (f"{SUBMODULES_NOTE}: {listing(paths)}. {advice}",) if paths else ()

    def _fetch(self, refspecs: tuple[str, ...]) -> None:
        try:
            self.mirror.fetch(self.remote("read"), *refspecs)
        except GitError as error:
            if OUTAGE.search(str(error)) and not COMMIT_GONE.search(str(error)):
                raise Unavailable(str(error)) from None
            raise

    def _recover(self, commits: list[str]) -> None:
        """Fetch commits that a force-push took off every branch. GitHub keeps them for a while."""
        try:
            self.fetch(*commits)
        except GitError:
            raise TenetError(
                f"Tenet's earlier work stands on {commits[0][:12]}, which a force-push has "
                "removed. Run the agent again."
            ) from None


def has_agent_files(api: Api, name: str) -> bool:
    """Whether the default branch of OWNER/NAME has any. This needs no clone."""
    listed = api.find(f"/repos/{name}/contents/{AGENTS}")
    return isinstance(listed, list) and any(is_config(entry["path"]) for entry in listed)

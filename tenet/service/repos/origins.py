"""Where a queued run's code comes from and its branch goes: GitHub, or the demo's folder."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from ...errors import TenetError
from ...github.app import App, Installed
from ...github.client import Unavailable, repeatable
from ...store.tables import RepositoryRow
from ...workspace.git import GitError, Repository
from ...workspace.mirror import Mirror, Remote
from ..context import Service, installed

OUTAGE = re.compile(
    r"(?:unable to access|RPC failed)(?!.*error: 40[34])|early EOF|hung up|expected flush"
    r"|could not read Username|Authentication failed"  # the token has expired
)
GONE = re.compile("not our ref|unadvertised object")


class Origin(Protocol):
    def remote(self, access: Literal["read", "write"]) -> Remote:
        """With a fresh token: a run can outlast the one that it started with."""

    def default_branch(self) -> str: ...


@dataclass(frozen=True)
class OnGitHub:
    app: App
    installed: Installed

    def remote(self, access: Literal["read", "write"]) -> Remote:
        return self.app.remote(self.installed, access)

    def default_branch(self) -> str:
        return self.app.repo(self.installed).default_branch()


@dataclass(frozen=True)
class InFolder:
    path: Path

    def remote(self, access: Literal["read", "write"]) -> Remote:
        return Remote(str(self.path))

    def default_branch(self) -> str:
        return Repository(self.path).git("symbolic-ref", "--short", "HEAD")


def origin_of(service: Service, repository: RepositoryRow) -> Origin:
    on_github = installed(repository)
    return OnGitHub(service.app(), on_github) if on_github else InFolder(Path(repository.name))


def fetch(mirror: Mirror, origin: Origin, *refspecs: str) -> None:
    repeatable(lambda: _fetch(mirror, origin, refspecs))


def recover(mirror: Mirror, origin: Origin, commits: list[str]) -> None:
    """A force-push has taken them off every branch, but GitHub keeps such commits for a while."""
    try:
        fetch(mirror, origin, *commits)
    except GitError:
        raise TenetError(
            f"Tenet's earlier work stands on {commits[0][:12]}, which a force-push has removed. "
            "Run the agent again."
        ) from None


def _fetch(mirror: Mirror, origin: Origin, refspecs: tuple[str, ...]) -> None:
    try:
        mirror.fetch(origin.remote("read"), *refspecs)
    except GitError as error:
        if OUTAGE.search(str(error)) and not GONE.search(str(error)):
            raise Unavailable(str(error)) from None
        raise

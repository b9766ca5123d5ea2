"""Where branches and pull requests are read and pushed: GitHub, or a checkout on this machine."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Concatenate, Literal, ParamSpec, TypeVar

from sqlalchemy.orm import Session

from ..config.models import Agent
from ..errors import TenetError
from ..github import pulls
from ..github.client import Repo, Unavailable, repeatable
from ..github.pulls import Pull
from ..records import Plan
from ..store import preferences
from ..store.database import Store
from ..store.preferences import RepositoryPreferences
from ..workspace.git.mirror import Mirror, Remote
from ..workspace.git.repository import GitError

OUTAGE = re.compile(
    r"(?:unable to access|RPC failed)(?!.*error: 40[34])|early EOF|hung up|expected flush"
    r"|could not read Username|Authentication failed"  # the token has expired
)
COMMIT_GONE = re.compile("not our ref|unadvertised object")
P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True)
class BaseCommit:
    """The commit that a run is measured against, and the branch that it is on."""

    commit: str
    branch: str
    notes: tuple[str, ...] = ()


class Destination(ABC):
    """A repository that runs publish to. Without pull requests, a run ends in a local branch."""

    has_pulls = True  # if not, `repo` and `remote` are never used
    is_app = False  # only the app hears `/tenet` comments, and can open a pull request later

    def __init__(self, store: Store, repository_id: int) -> None:
        self.store, self.id = store, repository_id

    @property
    @abstractmethod
    def mirror(self) -> Mirror: ...

    @property
    @abstractmethod
    def repo(self) -> Repo: ...

    @abstractmethod
    def remote(self, access: Literal["read", "write"]) -> Remote: ...

    @abstractmethod
    def tip_of(self, branch: str) -> str | None:
        """Where a branch stands. Its commits are in the mirror."""

    @abstractmethod
    def current_base(self, plan: Plan) -> BaseCommit:
        """Where the plan's base branch stands now, under the name that it has now."""

    @abstractmethod
    def refresh(self) -> None:
        """Called after the rounds, which can outlast a token and during which branches move."""

    def current_agent(self, agent: Agent) -> Agent:
        """The agent with its scope as it is now. The same object if that has not changed."""
        return agent

    def save_branch(self, plan: Plan, commit: str) -> str:
        """Leave the gain in the user's checkout, if there is one. Returns the branch's name."""
        return plan.branch

    def remote_tip(self, plan: Plan) -> str | None:
        """Where the plan's branch stood on GitHub when the run was planned."""
        return plan.branch_tip

    @cached_property
    def preferences(self) -> RepositoryPreferences:
        return self.query(preferences.of_repository)

    def query(
        self, read: Callable[Concatenate[Session, int, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Call a function of a session and this repository's id."""
        with self.store.read() as session:
            return read(session, self.id, *args, **kwargs)

    def pulls_of(self, branch: str) -> list[Pull]:
        listed = pulls.listed(self.repo, branch) if self.has_pulls else []
        return list(map(Pull.model_validate, listed))

    def pull_of(self, branch: str) -> Pull | None:
        """The branch's open pull request, or else its last."""
        return pulls.newest(self.repo, branch) if self.has_pulls else None

    def head_of(self, pull: Pull) -> str | None:
        """A pull request's last commit, which GitHub keeps after its branch is deleted."""
        if not self.mirror.resolve(pull.head.sha):
            self.fetch(f"refs/pull/{pull.number}/head")
        return self.mirror.resolve(pull.head.sha)

    def fetch(self, *refspecs: str) -> None:
        """Bring the mirror up to date. Raises Unavailable in an outage."""
        repeatable(partial(self._fetch, refspecs))

    def push(
        self, commit: str, branch: str, expected: str | None, before: Callable[[], object]
    ) -> None:
        """Move a branch that still stands at `expected`. `before` may raise to prevent that."""

        def attempt() -> None:
            remote = self.remote("write")
            before()
            try:
                self.mirror.push(remote, commit, branch, expected)
            except GitError as error:
                raise _push_error(branch, str(error)) from None

        repeatable(attempt)

    def _fetch(self, refspecs: tuple[str, ...]) -> None:
        try:
            self.mirror.fetch(self.remote("read"), *refspecs)
        except GitError as error:
            if OUTAGE.search(str(error)) and not COMMIT_GONE.search(str(error)):
                raise Unavailable(str(error)) from None
            raise


def _push_error(branch: str, said: str) -> TenetError:
    if "(stale info)" in said:
        return TenetError(
            f"Tenet did not push, because {branch} moved on the remote during the run. "
            "Ask again to build on it."
        )
    if "rejected]" in said or "error: 403" in said:
        return TenetError(
            f"The push to {branch} was refused. Let the app bypass the rule, or leave "
            f"tenet/** out of it (Settings, Rules), then try again.\n{said}"
        )
    return Unavailable(said)

"""Where branches and pull requests are read and pushed: GitHub, or a checkout on this machine."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Concatenate, Literal, ParamSpec, TypeVar

from sqlalchemy.orm import Session

from ..config.models import Agent
from ..errors import ConfigError, TenetError
from ..github import pulls
from ..github.client import Repo, Unavailable, ignore_refusal, repeatable
from ..github.pulls import Pull
from ..github.writes.pull import listed_commits, listed_head
from ..records import Plan
from ..store import offers, preferences
from ..store.database import Store
from ..store.own_commits import StoredCommits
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
        self.own_commits = StoredCommits(store, repository_id)

    @property
    @abstractmethod
    def mirror(self) -> Mirror: ...

    @property
    @abstractmethod
    def repo(self) -> Repo: ...

    def repo_with(self, **permissions: str) -> Repo:
        """The API with these permissions besides reading. A person's token can't be narrowed."""
        return self.repo

    @abstractmethod
    def remote(self, access: Literal["read", "write"]) -> Remote: ...

    @abstractmethod
    def tip_of(self, branch: str) -> str | None:
        """Where a branch stands. Its commits are in the mirror."""

    @abstractmethod
    def branch_names(self) -> Iterable[str]:
        """At least those that start with `tenet`, wherever a run's branch will be put."""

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
        found = list(map(Pull.model_validate, listed))
        for pull in found:
            self._learn_commits(pull)
        return found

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

    def check_publishable(self, branch: str, commit: str) -> None:
        """Raise what would stop a gain from being delivered, before anything is spent on one."""
        for name in self.branch_names():
            if branch.startswith(f"{name}/") or name.startswith(f"{branch}/"):
                raise ConfigError(
                    f"The branch `{name}` is in the way of {branch}, since git can't have both. "
                    "Rename it or delete it."
                )
        if not self.has_pulls:
            return
        if self.repo.github.archived:
            raise ConfigError(f"{self.repo.name} is archived and read-only. Unarchive it first.")
        self._send(branch, lambda remote: self.mirror.check_push(remote, commit))

    def upload(self, commit: str | None, ref: str) -> None:
        self._send(ref, lambda remote: self.mirror.upload(remote, commit, ref))

    def push(
        self, commit: str, branch: str, expected: str | None, before: Callable[[], object]
    ) -> None:
        """Move a branch that still stands at `expected`. `before` may raise to prevent that."""

        def move(remote: Remote) -> None:
            before()
            self.mirror.push(remote, commit, branch, expected)

        self._send(branch, move)

    def _send(self, branch: str, push: Callable[[Remote], None]) -> None:
        def attempt() -> None:
            try:
                push(self.remote("write"))
            except GitError as error:
                raise _push_error(branch, str(error)) from None

        repeatable(attempt)

    def _learn_commits(self, pull: Pull) -> None:
        """Read the record in a pull request's body, as a CI job has no other.

        The app's own records are complete for the pull requests that it has offered.
        """
        if self.is_app and self.query(offers.of_pull, pull.head.ref, pull.number):
            return
        listed, head = set(listed_commits(pull.body)), listed_head(pull.body)
        if head and self._is_by_writer(pull):
            self.own_commits.add(listed - self.own_commits.among(listed))
            if not listed:
                self.own_commits.add_former_head(head)

    def _is_by_writer(self, pull: Pull) -> bool:
        """Anyone who can read a repository can open a pull request from one of its branches."""
        with ignore_refusal(403):
            return bool(pull.user and (pull.user.is_bot or self.repo.may_write(pull.user.login)))
        return False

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
    if "to create or update workflow" in said:
        return TenetError(
            f"GitHub refused the push to {branch}, because it has a workflow file that no other "
            "branch has, and Tenet's token may not write workflows. If the file has just changed "
            f"on the base, ask again: the next run replays the rounds there.\n{said}"
        )
    if "error: 403" in said or "Repository not found" in said:
        return ConfigError(
            "Tenet's token may not push to this repository. Give it write access to the "
            f"repository's contents, then try again.\n{said}"
        )
    if "rejected]" in said:
        return TenetError(
            f"The push to {branch} was refused. Let the app bypass the rule, or leave "
            f"tenet/** out of it (Settings, Rules), then try again.\n{said}"
        )
    return Unavailable(said)

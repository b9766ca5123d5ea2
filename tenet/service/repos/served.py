"""A repository that the app is installed on, as a worker sees it: its row, mirror and API."""

from collections.abc import Iterable
from functools import cache, cached_property
from typing import Literal, Self

from ...config.load import AGENTS, AgentFiles, Loaded, is_config
from ...config.models import Agent
from ...errors import ConfigError, TenetError
from ...github.app import App, InstalledRepository
from ...github.client import Api, Repo
from ...publish.commits import evals_on
from ...publish.destination import BaseCommit, Destination
from ...records import Plan
from ...store.tables import RepositoryRow
from ...workspace.contents import ContentStore
from ...workspace.git.mirror import Mirror, Origin, Remote
from ...workspace.git.repository import GitError
from ...workspace.sandbox.bubblewrap import Bubblewrap
from ...workspace.sandbox.toolchain import Toolchain
from ..context import Service, installed


class ServedRepo(Destination):
    is_app = True

    def __init__(self, service: Service, row: RepositoryRow) -> None:
        super().__init__(service.store, row.id)
        self.service, self.row = service, row
        self._repos: dict[frozenset[tuple[str, str]], Repo] = {}  # by their tokens' permissions

    @classmethod
    def load(cls, service: Service, repository_id: int) -> Self:
        with service.store.read() as session:
            return cls(service, session.get_one(RepositoryRow, repository_id))

    def refresh(self) -> None:
        self._repos.clear()
        for cached in ("app", "default_branch", "base", "preferences"):
            vars(self).pop(cached, None)
        self.fetch()

    @cached_property
    def installed(self) -> InstalledRepository:
        if not (where := installed(self.row)):
            raise ConfigError(f"The app is not installed on {self.row.name}.")
        return where

    @cached_property
    def app(self) -> App:
        return self.service.app()

    @property
    def repo(self) -> Repo:
        return self.repo_with()

    def repo_with(self, **permissions: str) -> Repo:
        if (key := frozenset(permissions.items())) not in self._repos:
            self._repos[key] = self.app.repo(self.installed, **permissions)
        return self._repos[key]

    @cached_property
    def mirror(self) -> Mirror:
        mirror = Mirror(self.service.settings.home, self.row.key)
        mirror.recover = self._recover
        mirror.origin = self._origin
        mirror.identity = cache(lambda: self.app.bot(self.installed))
        mirror.own_commits = self.own_commits
        return mirror

    @cached_property
    def default_branch(self) -> str:
        return self.repo.default_branch()

    @cached_property
    def base(self) -> str:
        """The tip of the default branch, as it was last fetched."""
        if (commit := self.tip_of(self.default_branch)) is None:
            raise ConfigError(f"{self.default_branch} has no commits. Push the project first.")
        return commit

    def remote(self, access: Literal["read", "write"]) -> Remote:
        """With a fresh token: a run can outlast the one that it started with."""
        return self.app.remote(self.installed, access)

    def tip_of(self, branch: str) -> str | None:
        return self.mirror.resolve(f"refs/heads/{branch}")

    def branch_names(self) -> Iterable[str]:
        return self.mirror.branches()

    def current_base(self, plan: Plan) -> BaseCommit:
        if tip := self.tip_of(plan.base_branch):
            return BaseCommit(tip, plan.base_branch)
        if not (self.mirror.resolve(plan.base) and self.mirror.is_ancestor(plan.base, self.base)):
            raise ConfigError(
                f"{plan.base_branch} was deleted during the run, so nothing was pushed. "
                f"Ask again to measure against {self.default_branch}."
            )
        return BaseCommit(self.base, self.default_branch)

    def current_agent(self, agent: Agent) -> Agent:
        """The guards stay as they are, since today's may not run on an older base."""
        files = self.agent_files(self.base)
        if agent.name not in files.names:
            return agent
        try:
            today = files.load(agent.name).agent.constraints
        except ConfigError:  # the gain is kept, and auto-merge waits until the file can be read
            return agent
        scope = today.model_copy(update={"guards": agent.constraints.guards})
        same = scope.model_dump() == agent.constraints.model_dump()
        return agent if same else agent.model_copy(update={"constraints": scope})

    def agent_files(self, commit: str) -> AgentFiles:
        return self.mirror.agent_files(commit, self.row.name)

    def load_agent(self, name: str, last: Plan | None, base: str) -> tuple[Loaded, str]:
        """An agent and the commit of its evals. An issue's agent exists only in its last plan."""
        if last and last.eval_commit != last.base:
            return Loaded(last.agent, ()), evals_on(self.mirror, last, base)
        return self.agent_files(base).load(name), base

    def submodule_notes(self, commit: str) -> tuple[str, ...]:
        """Fetch a commit's submodules and LFS files, and name those that can't be had."""
        sandbox = Bubblewrap(self.mirror.folder, Toolchain.find(self.service.settings.home))
        return ContentStore(self.mirror, sandbox).notes(commit)

    def _origin(self) -> Origin:
        url = f"{self.app.web_url}/{self.row.name}.git"
        return Origin(url, remote=lambda: self.remote("read"))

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

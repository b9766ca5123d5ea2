"""A checkout as a run's destination: a local branch, and with `--pr` a pull request too."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import Literal

from tenet.errors import ConfigError
from tenet.github.client import Repo
from tenet.github.writes.replies import ReplyTarget
from tenet.publish import ci_hold
from tenet.publish.commits import without_hold
from tenet.publish.destination import BaseCommit, Destination
from tenet.publish.pull_request import Publication
from tenet.records import Plan
from tenet.store import offers
from tenet.workspace.git.mirror import Mirror, Remote
from tenet.workspace.git.repository import GitError

from .context import Local
from .github import PersonalGitHub


class LocalDestination(Destination):
    def __init__(self, local: Local) -> None:
        super().__init__(local.store, local.repository_id)
        self.local, self.has_pulls = local, local.github is not None
        # A build at a detached HEAD is on no branch that could be rewritten.
        self._detached = not local.checkout.git("branch", "--show-current")

    @cached_property
    def mirror(self) -> Mirror:
        mirror, checkout = self.local.mirror, self.local.checkout
        mirror.identity, mirror.own_commits = lambda: checkout.identity, self.own_commits
        return mirror

    @property
    def repo(self) -> Repo:
        return self._github.repo

    def remote(self, access: Literal["read", "write"]) -> Remote:
        return self._github.remote

    def tip_of(self, branch: str) -> str | None:
        """The local branch, unless the one on GitHub has commits that it lacks."""
        mirror, remote = self.mirror, self._remote_tips.get(branch)
        own = self.local.checkout.copy(mirror, f"refs/heads/{branch}")
        behind = remote and not (own and mirror.is_ancestor(without_hold(mirror, remote), own))
        return remote if behind else own

    def branch_names(self) -> Iterable[str]:
        return [*self.local.checkout.branches(), *self._remote_tips]

    def current_base(self, plan: Plan) -> BaseCommit:
        return BaseCommit(self._base_tip(plan) or plan.base, plan.base_branch)

    def refresh(self) -> None:
        """A personal token does not expire, and the checkout is read anew each time."""

    def save_branch(self, plan: Plan, commit: str) -> str:
        checkout, agent = self.local.checkout, plan.agent.name
        return checkout.deliver(self.mirror, agent, plan.branch, commit, plan.branch_tip)

    def remote_tip(self, plan: Plan) -> str | None:
        return self._remote_tips.get(plan.branch)

    def send(self, publication: Publication) -> str | None:
        """Store the offer and send the writes. Returns the pull request's URL, if there is one."""
        if publication.offer:
            with self.store.write() as session:
                offers.save(session, self.id, publication.offer)
        return self._github.send(publication.writes) if self.has_pulls else None

    def release_ci(self, branch: str, commit: str) -> str | None:
        if not re.fullmatch(r"[0-9a-f]{7,40}", commit):
            raise ConfigError(f"{commit} is no commit id. Copy the command from the pull request.")
        return self.send(ci_hold.release(self, branch, commit, ReplyTarget(name="ci")))

    @property
    def _github(self) -> PersonalGitHub:
        assert self.local.github, "only --pr reaches GitHub"
        return self.local.github

    def _base_tip(self, plan: Plan) -> str | None:
        """Where the base's branch stands. None if that can't be told."""
        if plan.agent.builds:
            ref = f"refs/heads/{plan.base_branch}"
            return None if self._detached else self.local.checkout.copy(self.mirror, ref)
        with suppress(GitError):
            base = self.local.base_of(plan.agent)
            if base.branch == plan.base_branch and not base.notes:  # a note says it is out of date
                return base.commit
        return None

    @cached_property
    def _remote_tips(self) -> dict[str, str]:
        """Read once, as the run is planned, so that a later push is never overwritten."""
        if not self.has_pulls:
            return {}
        self.fetch("+refs/heads/tenet*:refs/heads/tenet*")
        return self.mirror.branches()

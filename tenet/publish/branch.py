"""The branch policy: which branch a run works on, and which commit it starts from."""

from collections.abc import Container, Iterator
from dataclasses import dataclass, replace
from itertools import count

from ..errors import ConfigError
from ..github.pulls import Pull
from ..store.offers import Offer, OfferState
from ..store.runs import BranchHistory
from ..workspace.git.commits import Commit, commits, merge_base, people
from .commits import (
    PurgedCommitError,
    carry_over,
    last_work_commit,
    patch_id,
    rebased,
    replay_what_applies,
    without_hold,
)
from .destination import Destination
from .lineage import lineage


class UnusableBranch(Exception):
    """Says why a branch is left as it is. The run takes the agent's next branch name."""


@dataclass(frozen=True)
class Branch:
    name: str
    tip: str | None
    start: str
    notes: tuple[str, ...] = ()
    restarted: bool = False  # what it held was merged, turned down or deleted


def branch_names(agent: str) -> Iterator[str]:
    yield f"tenet/{agent}"
    yield from (f"tenet/{agent}--{number}" for number in count(2))


@dataclass(frozen=True)
class BranchPolicy:
    destination: Destination
    base: str
    history: BranchHistory
    refused: Container[str] = ()  # the ids of patches that maintainers have turned down

    def choose(self, agent: str, offer: Offer | None) -> Branch:
        """The agent's branch, with its unmerged gains on the base. Raises if it can't be pushed."""
        branch = self._choose(agent, offer)
        self.destination.check_publishable(branch.name, self.base)
        return branch

    def _choose(self, agent: str, offer: Offer | None) -> Branch:
        if offer and offer.state is OfferState.OPEN:
            return self._extended(offer.branch)
        branch = self._first_usable(agent)
        if offer is None:
            return branch
        # A gain that waits unpushed goes on top of whatever has come onto the branch since.
        mirror = self.destination.mirror
        start, notes = rebased(mirror, offer.base, offer.head, branch.start, self.history)
        return replace(branch, start=start, notes=(*branch.notes, *notes))

    def fork_point(self, name: str) -> tuple[str, str]:
        """A branch's tip, and where it left the base. After a force-push, the base itself."""
        mirror, tip = self.destination.mirror, self.destination.tip_of(name)
        if tip and lineage(mirror, self.base, tip, self.history).purged:
            return tip, self.base
        if tip and (fork := merge_base(mirror, tip, self.base)):
            return tip, fork
        raise ConfigError(f"{name} shares no history with {self.history.base_branch}. Delete it.")

    def _first_usable(self, agent: str) -> Branch:
        notes: tuple[str, ...] = ()
        for name in branch_names(agent):
            try:
                branch = self._start_on(name)
            except UnusableBranch as why:
                notes += (f"{name} {why}, and was left as it is.",)
            else:
                return replace(branch, notes=(*notes, *branch.notes))
        raise AssertionError("the names never end")

    def _start_on(self, name: str) -> Branch:
        if (tip := self.destination.tip_of(name)) is None:
            return Branch(name, None, self.base, restarted=True)
        pull = self.destination.pull_of(name)
        if pull and pull.is_open:
            return self._extended(name)
        if pull or any(map(self._is_refused, commits(self.destination.mirror, self.base, tip))):
            return self._restarted(name, tip, pull)
        return self._continued(name, tip)

    def _extended(self, name: str) -> Branch:
        """An open pull request keeps its branch, and loses the commits that conflict."""
        tip, fork = self.fork_point(name)
        start, notes = rebased(self.destination.mirror, fork, tip, self.base, self.history)
        return Branch(name, tip, start, notes)

    def _continued(self, name: str, tip: str) -> Branch:
        """A branch that never had a pull request is built on whole, or not at all."""
        mirror = self.destination.mirror
        try:
            start, notes = carry_over(mirror, without_hold(mirror, tip), self.base, self.history)
        except PurgedCommitError:
            why = f"holds commits that {self.history.base_branch} no longer has (don't merge it)"
            raise UnusableBranch(why) from None
        if start is None:
            raise UnusableBranch("conflicts with today's base")
        return Branch(name, tip, start, notes)

    def _restarted(self, name: str, tip: str, pull: Pull | None) -> Branch:
        """After a merge or a refusal, only the gains that were never offered stay."""
        mirror, base = self.destination.mirror, self.base
        head = self.destination.head_of(pull) if pull else None
        if pull and pull.merged_at and head:
            names = people(commits(mirror, head, tip, f"^{base}"))
        else:
            names = lineage(mirror, base, tip, self.history).people
        if names:
            raise UnusableBranch(f"has unmerged commits by {names}")
        offered = {commit.fingerprint for commit in commits(mirror, base, head or base)}
        found = lineage(mirror, base, last_work_commit(mirror, base, tip), self.history).work
        own = [c for c in found if c.own and not c.is_merge and c.fingerprint not in offered]
        start, notes = replay_what_applies(
            mirror, [c for c in own if not self._is_refused(c)], base
        )
        return Branch(name, tip, start, notes, restarted=True)

    def _is_refused(self, commit: Commit) -> bool:
        if not (self.refused and commit.own and len(commit.parents) == 1):
            return False
        return patch_id(self.destination.mirror, commit.parents[0], commit.id) in self.refused

"""A repository as a worker sees it: its mirror, its origin, and its offers as GitHub has them."""

from dataclasses import dataclass
from functools import cached_property

from sqlalchemy.orm import Session

from ...errors import ConfigError
from ...github import pulls
from ...github.client import Repo
from ...github.pulls import Pull
from ...store import offers, preferences
from ...store.offers import Offer, State
from ...store.tables import RepositoryRow
from ...text import listing
from ...workspace.mirror import SUBMODULE, Mirror
from ..context import Service, installed
from .origins import Origin, origin_of, recover


@dataclass
class Site:
    """Made anew after anything slow: its token lasts an hour."""

    service: Service
    repository: RepositoryRow

    @cached_property
    def origin(self) -> Origin:
        return origin_of(self.service, self.repository)

    @cached_property
    def mirror(self) -> Mirror:
        mirror = Mirror(self.service.settings.home, self.repository.key)
        mirror.recover = lambda commits: recover(mirror, self.origin, commits)
        return mirror

    @cached_property
    def repo(self) -> Repo:
        where = installed(self.repository)
        assert where, "only a repository on GitHub has an API"
        return self.service.app().repo(where)

    @cached_property
    def default_branch(self) -> str:
        return self.origin.default_branch()

    @cached_property
    def base(self) -> str:
        if (commit := self.tip_of(self.default_branch)) is None:
            raise ConfigError(f"{self.default_branch} has no commits. Push the project first.")
        return commit

    @cached_property
    def chosen(self) -> preferences.RepositoryPreferences:
        with self.service.store.read() as session:
            return preferences.of_repository(session, self.repository.id)

    def tip_of(self, branch: str) -> str | None:
        return self.mirror.resolve(f"refs/heads/{branch}")

    def pull_of(self, branch: str) -> Pull | None:
        return pulls.newest(self.repo, branch) if installed(self.repository) else None

    def offer_of(self, agent: str) -> tuple[Offer | None, Pull | None]:
        """The live one. A webhook may have been lost, so GitHub is asked what became of it."""
        with self.service.store.read() as session:
            offer = offers.live(session, self.repository.id, agent)
        offer = offer or self._reopened(agent)
        if offer is None or offer.state is not State.OPEN:
            return offer, None
        if (pull := self.pull_of(offer.branch)) and pull.number > offer.after:
            changes = fate_of(self.repo, offer, pull)
        else:
            pull, changes = None, {} if self.tip_of(offer.branch) else {"state": State.WITHDRAWN}
        with self.service.store.write() as session:
            offer = settle(session, offer, changes)
        return (offer, pull) if offer.state is State.OPEN else (None, None)

    def _reopened(self, agent: str) -> Offer | None:
        with self.service.store.read() as session:
            closed = offers.find(session, self.repository.id, [State.CLOSED], agent)
        pull = self.pull_of(closed[0].branch) if closed else None
        offer = next((o for o in closed if pull and pull.is_open and o.number == pull.number), None)
        if offer is None:
            return None
        with self.service.store.write() as session:
            return offers.amend(session, offer, state=State.OPEN)

    def retargeted(self, offer: Offer, pull: Pull) -> bool:
        """By a person. GitHub does it too, where the default branch is renamed."""
        return pull.base.ref != offer.base_branch and pull.base.ref != self.default_branch

    def submodules(self, commit: str) -> tuple[str, ...]:
        """A note, where there are any."""
        if not self.mirror.entries(commit, ".gitmodules"):
            return ()
        paths = [e.path for e in self.mirror.entries(commit).values() if e.mode == SUBMODULE]
        note = (
            f"Submodules are empty folders in Tenet's sandbox: {listing(paths)}. If an eval or a "
            "guard needs their code, install it in [workspace] setup."
        )
        return (note,) if paths else ()


def fate_of(repo: Repo, offer: Offer, pull: Pull) -> dict[str, object]:
    """What changes in an offer whose pull request stands so."""
    if pull.is_open or pull.merged_at:
        return {"number": pull.number, "state": State.OPEN if pull.is_open else State.MERGED}
    if offer.state is State.WITHDRAWN:
        return {}
    # Subjects that an outsider may have steered stay out of briefs whose CI is not held.
    subjects = () if offer.held or offer.outsider else offer.subjects
    lessons = (*subjects, *(f"A maintainer said: {r}" for r in pulls.remarks(repo, pull.number)))
    return {"number": pull.number, "state": State.CLOSED, "lessons": lessons}


def settle(session: Session, offer: Offer, changes: dict[str, object]) -> Offer:
    """Only what is news is written: the offer may have ended since it was read."""
    news = {name: value for name, value in changes.items() if getattr(offer, name) != value}
    return offers.amend(session, offer, **news)

"""Events that are only a cue to look at Tenet's pull requests again."""

from pydantic import BaseModel
from sqlalchemy.orm import Session

from ...store import preferences
from ...store.queue import errands
from ...store.queue.errands import Errand
from .base import Place, RepositoryTrigger


class BasePushed(RepositoryTrigger):
    event = "push"

    action: str = ""
    ref: str

    def wanted(self) -> bool:
        return self.ref == f"refs/heads/{self.repository.default_branch}"

    def respond(self, place: Place) -> None:
        def onboard(session: Session) -> None:
            """Again, where the repository was empty or the branch was refused."""
            errand = errands.find(session, place.id, Errand.ONBOARD)
            if errand and (errand.problem or errand.due_at):
                errands.add(session, place.id, Errand.ONBOARD)

        place.handling.effects.append(onboard)
        place.tend()


class Suite(BaseModel):
    head_branch: str | None = None


class Branch(BaseModel):
    name: str


class SuiteCompleted(RepositoryTrigger):
    event = "check_suite"

    check_suite: Suite

    def wanted(self) -> bool:
        ours = (self.check_suite.head_branch or "").startswith("tenet/")
        return self.action == "completed" and ours

    def respond(self, place: Place) -> None:
        tend_for_merging(place)


class StatusSet(RepositoryTrigger):
    event = "status"

    action: str = ""
    state: str
    branches: list[Branch]

    def wanted(self) -> bool:
        return self.state == "success" and any(b.name.startswith("tenet/") for b in self.branches)

    def respond(self, place: Place) -> None:
        tend_for_merging(place)


def tend_for_merging(place: Place) -> None:
    with place.handling.service.store.read() as session:
        if preferences.of_repository(session, place.id).auto_merge:
            place.tend()

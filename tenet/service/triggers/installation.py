"""The app is installed, suspended or removed; a repository is renamed, moved or archived."""

from functools import partial

from sqlalchemy import select
from sqlalchemy.orm import Session

from ...github.app import Installed
from ...github.writes.labels import Labels
from ...store.queue import errands, outbox
from ...store.queue.errands import Errand
from ...store.tables import RepositoryRow
from ..context import enrol
from ..repos import dormancy
from .base import Handling, Place, Repository, RepositoryTrigger, Trigger

ENDS = {"deleted": dormancy.REMOVED, "removed": dormancy.REMOVED, "suspend": dormancy.SUSPENDED}


class AppInstalled(Trigger):
    event = "installation"

    repositories: list[Repository] | None = None

    def wanted(self) -> bool:
        return self.action in ("created", "added", "unsuspend", *ENDS)

    def handle(self, handling: Handling) -> None:
        if self.action in ENDS or self.action == "unsuspend":
            handling.effects.append(self._change)
            return
        for each in self._named:
            if handling.serves(each.full_name.partition("/")[0]):
                where = Installed(self.installation.id, each.id, each.full_name)
                handling.effects.append(partial(_welcome, where=where, guid=handling.guid))

    @property
    def _named(self) -> list[Repository]:
        return self.repositories or []

    def _covers(self, row: RepositoryRow) -> bool:
        return True

    def _change(self, session: Session) -> None:
        """By the installation's id: a repository that has moved on is no longer its business."""
        own = select(RepositoryRow).filter_by(installation_id=self.installation.id)
        for row in filter(self._covers, session.scalars(own).all()):
            if self.action in ENDS:
                if self.action != "suspend" or not row.dormant:
                    dormancy.rest(session, row.id, ENDS[self.action])
            elif row.dormant == dormancy.SUSPENDED:
                dormancy.revive(session, row)


class RepositoriesChosen(AppInstalled):
    event = "installation_repositories"

    repositories_added: list[Repository]
    repositories_removed: list[Repository]

    @property
    def _named(self) -> list[Repository]:
        return self.repositories_added

    def _covers(self, row: RepositoryRow) -> bool:
        return any(each.id == row.github_id for each in self.repositories_removed)


def _welcome(session: Session, where: Installed, guid: str) -> None:
    dormancy.revive(session, row := enrol(session, where))
    outbox.put(session, row.id, [Labels(asked=guid)])
    errands.add(session, row.id, Errand.ONBOARD)


class RepositoryChanged(RepositoryTrigger):
    """Any event brings the name, the installation and the resting up to date."""

    event = "repository"

    def wanted(self) -> bool:
        return self.action in (
            "renamed",
            "transferred",
            "edited",
            "archived",
            "unarchived",
            "deleted",
        )

    def respond(self, place: Place) -> None:
        if why := {"archived": dormancy.ARCHIVED, "deleted": dormancy.REMOVED}.get(self.action):
            place.handling.effects.append(lambda session: dormancy.rest(session, place.id, why))
        else:
            place.tend()

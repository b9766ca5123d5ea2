"""The app is installed, suspended or removed; a repository is renamed, moved or archived."""

from functools import partial

from sqlalchemy import select
from sqlalchemy.orm import Session

from ...store.tables import RepositoryRow
from ..repos import arrival, dormancy, recheck
from .base import DeliveryContext, PayloadRepository, Reply, RepositoryTrigger, Trigger

REASONS = {"archived": dormancy.ARCHIVED, "deleted": dormancy.REMOVED}


class InstallationChanged(Trigger):
    event = "installation"

    repositories: list[PayloadRepository] | None = None

    def wanted(self) -> bool:
        return self.action in ("created", "deleted", "suspend", "unsuspend")

    def handle(self, delivery: DeliveryContext) -> None:
        if self.action == "created":
            _set_up_repositories(self, delivery, self.repositories or [])
        else:
            delivery.effects.append(self._update_dormancy)

    def _update_dormancy(self, session: Session) -> None:
        for row in _rows_of(self, session):
            if self.action == "deleted":
                dormancy.begin(session, row.id, dormancy.REMOVED)
            elif self.action == "suspend" and not row.dormant:
                dormancy.begin(session, row.id, dormancy.SUSPENDED)
            elif self.action == "unsuspend" and row.dormant == dormancy.SUSPENDED:
                dormancy.end(session, row)


class RepositoriesChosen(Trigger):
    event = "installation_repositories"

    repositories_added: list[PayloadRepository]
    repositories_removed: list[PayloadRepository]

    def wanted(self) -> bool:
        return self.action in ("added", "removed")

    def handle(self, delivery: DeliveryContext) -> None:
        _set_up_repositories(self, delivery, self.repositories_added)
        delivery.effects.append(self._remove)

    def _remove(self, session: Session) -> None:
        removed = {repository.id for repository in self.repositories_removed}
        for row in _rows_of(self, session):
            if row.github_id in removed:
                dormancy.begin(session, row.id, dormancy.REMOVED)


class RepositoryChanged(RepositoryTrigger):
    """A new name or owner needs nothing here, as every event brings those up to date."""

    event = "repository"

    def wanted(self) -> bool:
        return self.action in ("renamed", "transferred", "edited", "unarchived", *REASONS)

    def respond(self, reply: Reply) -> None:
        if why := REASONS.get(self.action):
            reply.defer(dormancy.begin, why)
        else:
            reply.defer(recheck.pulls)


def _rows_of(trigger: Trigger, session: Session) -> list[RepositoryRow]:
    """Match on the installation's id, to skip a repository that has moved to another one."""
    own = select(RepositoryRow).filter_by(installation_id=trigger.installation.id)
    return list(session.scalars(own))


def _set_up_repositories(
    trigger: Trigger, delivery: DeliveryContext, repositories: list[PayloadRepository]
) -> None:
    for repository in repositories:
        if delivery.serves(repository.owner):
            where = trigger.installed_on(repository)
            delivery.effects.append(partial(arrival.set_up, where=where, cause=delivery.guid))

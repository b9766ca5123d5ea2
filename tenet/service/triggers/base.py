"""A trigger declares the payload fields that it needs, and handles the event."""

import logging
from abc import abstractmethod
from typing import ClassVar

from pydantic import BaseModel

from ...github.app import Installed
from ...github.issues import Account
from ..context import enrol
from ..repos import dormancy
from .reply import Handling, Reply

log = logging.getLogger(__name__)


class Installation(BaseModel):
    id: int


class PayloadRepository(BaseModel):
    id: int
    full_name: str
    default_branch: str = ""
    archived: bool = False

    @property
    def owner(self) -> str:
        return self.full_name.partition("/")[0]


class Trigger(BaseModel):
    event: ClassVar[str]

    action: str = ""
    installation: Installation
    sender: Account

    @abstractmethod
    def wanted(self) -> bool:
        """Decided in the webhook, from the payload alone. Unwanted deliveries are not stored."""

    @abstractmethod
    def handle(self, handling: Handling) -> None: ...

    def installed_on(self, repository: PayloadRepository) -> Installed:
        return Installed(self.installation.id, repository.id, repository.full_name)


class RepositoryTrigger(Trigger):
    """An event in one repository. It also brings Tenet's record of that repository up to date."""

    repository: PayloadRepository

    @abstractmethod
    def respond(self, reply: Reply) -> None: ...

    def handle(self, handling: Handling) -> None:
        where = self.installed_on(self.repository)
        if not handling.serves(owner := self.repository.owner):
            log.warning("ignoring %s: %s is not in TENET_ALLOWED_ACCOUNTS", where.name, owner)
            return
        with handling.service.store.write() as session:
            row = enrol(session, where)
            if not self.repository.archived:  # GitHub sends nothing where the app may not work
                dormancy.end(session, row)
        self.respond(Reply(handling, where, row.id, self.sender.login))

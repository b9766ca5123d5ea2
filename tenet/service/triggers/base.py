"""A trigger is the part of a payload that it needs, and what to do about it."""

import logging
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import ClassVar

from pydantic import BaseModel
from sqlalchemy.orm import Session

from ...agents.records import Request
from ...errors import ConfigError
from ...github.app import App, Installed
from ...github.client import Repo
from ...github.markdown import render
from ...github.pulls import Pull
from ...github.writes.asker import Asker
from ...github.writes.base import Write
from ...store import offers
from ...store.queue import errands, outbox, seen_events, tickets
from ..context import Service, enrol
from ..repos import dormancy
from ..runs import stopping

RECONCILED = "reconciled-"  # begins the id of a delivery that Tenet made up for a lost one
log = logging.getLogger(__name__)


@dataclass
class Handling:
    """Handlers read and decide. Their effects are applied once, as the delivery is closed."""

    service: Service
    guid: str
    effects: list[Callable[[Session], object]] = field(default_factory=list)
    conditions: list[Callable[[Session], bool]] = field(default_factory=list)  # of the effects

    @cached_property
    def app(self) -> App:
        return self.service.app()

    def serves(self, account: str) -> bool:
        return self.service.serves(self.app, account)


@dataclass
class Place:
    """The repository where something happened."""

    handling: Handling
    installed: Installed
    id: int

    @cached_property
    def repo(self) -> Repo:
        return self.handling.app.repo(self.installed)

    def asker(self, agent: str = "", issue: int | None = None) -> Asker:
        return Asker(name=f"request-{self.handling.guid}", agent=agent, issue=issue)

    def post(self, *writes: Write) -> None:
        self.handling.effects.append(lambda session: outbox.put(session, self.id, writes))

    def once(self, fact: str, when: datetime | None) -> None:
        """The reconciler may report the same event, sooner or later."""
        at, reconciled = when.timestamp() if when else 0, self.handling.guid.startswith(RECONCILED)
        self.handling.conditions.append(
            lambda s: seen_events.claim(s, self.id, fact, at, reconciled)
        )

    def start(self, request: Request) -> None:
        """Raises ConfigError where an admin has paused it."""
        with self.handling.service.store.read() as session:
            if refusal := stopping.refusal(session, self.id, request.agent):
                raise ConfigError(refusal)
        asker = self.asker(request.agent, request.steer.pull or request.issue)
        asker = asker.model_copy(update={"on_pull": bool(request.steer.pull)})
        stored = asker.model_dump(mode="json")
        self.handling.effects.append(lambda session: tickets.add(session, self.id, request, stored))
        self.post(*asker.progress(render("progress.md", agent=request.agent, plan=None)))

    def offer(self, pull: Pull) -> offers.Offer | None:
        with self.handling.service.store.read() as session:
            return offers.of_pull(session, self.id, pull.head.ref, pull.number)

    def tend(self) -> None:
        def ask(session: Session) -> None:
            if offers.find(session, self.id, offers.LIVE) or tickets.unfinished(session, self.id):
                errands.add(session, self.id, errands.Errand.UPDATE_PULLS)

        self.handling.effects.append(ask)


class Account(BaseModel):
    login: str
    type: str = "User"

    @property
    def is_bot(self) -> bool:
        return self.type == "Bot" or self.login.endswith("[bot]")


class Installation(BaseModel):
    id: int


class Repository(BaseModel):
    id: int
    full_name: str
    default_branch: str = ""
    archived: bool = False


class Trigger(BaseModel):
    event: ClassVar[str]

    action: str
    installation: Installation
    sender: Account

    @abstractmethod
    def wanted(self) -> bool:
        """Asked by the webhook, so from the payload alone. What nobody wants is not stored."""

    @abstractmethod
    def handle(self, handling: Handling) -> None: ...


class RepositoryTrigger(Trigger):
    repository: Repository

    @abstractmethod
    def respond(self, place: Place) -> None: ...

    def handle(self, handling: Handling) -> None:
        name, github_id = self.repository.full_name, self.repository.id
        if not handling.serves(owner := name.partition("/")[0]):
            log.warning("ignoring %s: %s is not in TENET_ALLOWED_ACCOUNTS", name, owner)
            return
        with handling.service.store.write() as session:
            row = enrol(session, where := Installed(self.installation.id, github_id, name))
            if not self.repository.archived:  # GitHub sends nothing where the app may not work
                dormancy.revive(session, row)
        self.respond(Place(handling, where, row.id))

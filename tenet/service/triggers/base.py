"""A trigger declares the payload fields that it needs, and decides what an event should cause.

It changes nothing itself: its effects are applied in the transaction that closes the delivery.
"""

import logging
import time
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import ClassVar, Concatenate, ParamSpec, TypeVar

from pydantic import BaseModel
from sqlalchemy.orm import Session

from ...errors import ConfigError
from ...github.app import App, InstalledRepository
from ...github.client import Repo
from ...github.issues import Account, PostedComment
from ...github.pulls import Pull
from ...github.writes.base import Write
from ...github.writes.replies import ReplyTarget
from ...records import Request
from ...store import offers
from ...store.queue import deliveries, outbox, tickets
from .. import dashboard, stopping
from ..context import Service, register_repository
from ..repos import dormancy
from ..starting import start_run

RECONCILED = "reconciled-"  # prefix of the id of a delivery that replaces a lost one
REFUSAL_SECONDS = 3600
P = ParamSpec("P")
T = TypeVar("T")

log = logging.getLogger(__name__)


@dataclass
class DeliveryContext:
    """One delivery's effects. They are applied once, in the transaction that closes it."""

    service: Service
    guid: str
    effects: list[Callable[[Session], object]] = field(default_factory=list)
    conditions: list[Callable[[Session], bool]] = field(default_factory=list)  # all must hold

    @cached_property
    def app(self) -> App:
        return self.service.app()

    def serves(self, account: str) -> bool:
        return self.service.serves(self.app, account)

    def apply(self, session: Session) -> None:
        if all(condition(session) for condition in self.conditions):
            for effect in self.effects:
                effect(session)


@dataclass
class Reply:
    """Tenet's reply to the sender of an event in one repository."""

    delivery: DeliveryContext
    installed: InstalledRepository
    repository_id: int
    sender: str
    part: int = 0  # tells apart the requests of one event

    @cached_property
    def repo(self) -> Repo:
        return self.delivery.app.repo(self.installed)

    def query(
        self, read: Callable[Concatenate[Session, int, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Call a function of a session and this repository's id, now."""
        with self.delivery.service.store.read() as session:
            return read(session, self.repository_id, *args, **kwargs)

    def defer(
        self, write: Callable[Concatenate[Session, int, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> None:
        """Call a function of a session and this repository's id, as an effect of the delivery."""
        self.delivery.effects.append(
            lambda session: write(session, self.repository_id, *args, **kwargs)
        )

    def post(self, *writes: Write) -> None:
        self.defer(outbox.put, writes)

    def comment(self, issue: int, body: str) -> None:
        self.post(self._reply_target(issue).comment(issue, body))

    def start(self, request: Request, shown_on: int | None = None) -> None:
        """Queue a run. Raises ConfigError where an admin has paused it.

        `shown_on` is an issue that gets the replies, but is not the run's task.
        """
        self._require_allowed(request)
        pull = shown_on or request.steer.pull  # neither gets a stage label
        reply_to = self._reply_target(pull or request.issue, request.agent, on_pull=bool(pull))
        self.defer(start_run, request, reply_to)

    def start_aside(self, request: Request, comment: PostedComment) -> None:
        """Queue a question, which shows no progress and is answered in its comment's thread."""
        self._require_allowed(request)
        pull = request.steer.pull
        target = self._reply_target(pull or request.issue, on_pull=bool(pull))
        name = f"{target.name}-{comment.id}"  # one review may hold several
        reply_to = target.replace(name=name, thread=comment.thread, aside=True)
        self.defer(tickets.add, request, reply_to.model_dump(mode="json"))

    def _require_allowed(self, request: Request) -> None:
        if refusal := self.query(stopping.refusal, request.agent):
            raise ConfigError(refusal)

    @contextmanager
    def explaining_refusals(self, issue: int | None = None) -> Iterator[None]:
        """Answer a ConfigError on the issue, or in a check run where there is none."""
        try:
            yield
        except ConfigError as error:
            self.post(self._reply_target(issue).declined(str(error)))

    def require_writer(self) -> None:
        """People with triage access can label, and an issue template labels for anyone."""
        if not self.repo.may_write(self.sender):
            self.delivery.conditions.append(self._claim_refusal)
            raise ConfigError(
                f"Only people with write access can start or steer a run; {self.sender} has none."
            )

    def only_once(self, event: str, when: datetime | None) -> None:
        """Drop the effects if both a webhook and the reconciler report this event."""
        at = when.timestamp() if when else 0
        reconciled = self.delivery.guid.startswith(RECONCILED)
        self.delivery.conditions.append(
            lambda session: deliveries.claim_event(
                session, self.repository_id, event, at, reconciled
            )
        )

    def offer_of(self, pull: Pull) -> offers.Offer | None:
        """None unless one of Tenet's runs opened the pull request."""
        return self.query(offers.of_pull, pull.head.ref, pull.number) if pull.is_ours else None

    def _reply_target(
        self, issue: int | None, agent: str = "", on_pull: bool = False
    ) -> ReplyTarget:
        name = f"request-{self.delivery.guid}" + (f"-{self.part}" if self.part else "")
        return ReplyTarget(name=name, agent=agent, issue=issue, on_pull=on_pull)

    def _claim_refusal(self, session: Session) -> bool:
        """At most once an hour for each person, so that nobody can use up GitHub's rate limit."""
        event, now = f"refused/{self.sender.lower()}", time.time()
        due = deliveries.is_new_event(session, self.repository_id, event, now - REFUSAL_SECONDS)
        return due and deliveries.claim_event(
            session, self.repository_id, event, now, reconciled=False
        )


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
    def handle(self, delivery: DeliveryContext) -> None: ...

    def installed_on(self, repository: PayloadRepository) -> InstalledRepository:
        return InstalledRepository(self.installation.id, repository.id, repository.full_name)


class RepositoryTrigger(Trigger):
    """An event in one repository. It also brings Tenet's record of that repository up to date."""

    repository: PayloadRepository

    @abstractmethod
    def respond(self, reply: Reply) -> None: ...

    def handle(self, delivery: DeliveryContext) -> None:
        where = self.installed_on(self.repository)
        if not delivery.serves(owner := self.repository.owner):
            log.warning("ignoring %s: %s is not in TENET_ALLOWED_ACCOUNTS", where.name, owner)
            return
        with delivery.service.store.write() as session:
            row = register_repository(session, where)
            if not self.repository.archived:  # GitHub sends nothing where the app may not work
                dormancy.end(session, row)
        self.respond(reply := Reply(delivery, where, row.id, self.sender.login))
        if delivery.effects:
            reply.defer(dashboard.update)

"""The dispatches `tenet-nightly` and `tenet-swarm`, and the label `tenet/backlog`."""

from typing import Any

from ...errors import ConfigError
from ...night.state import Kind, Order
from ...store import memos
from ...store.queue import nights
from .. import options
from .base import Place, RepositoryTrigger
from .issue import Issue, Label, require_writer

BACKLOG, SEEN = "tenet/backlog", "night/labelled"
KINDS = {f"tenet-{kind}": kind for kind in Kind}


class NightDispatch(RepositoryTrigger):
    event = "repository_dispatch"

    client_payload: dict[str, Any] | None = None

    def wanted(self) -> bool:
        return self.action.strip().lower() in KINDS

    def respond(self, place: Place) -> None:
        try:
            given = options.given(self.client_payload or {}, ("rounds", "budget"))
            order = Order(
                kind=KINDS[self.action.strip().lower()],
                rounds=options.rounds(given.get("rounds")),
                budget_usd=options.budget(given.get("budget")),
                sender=self.sender.login,
            )
        except ConfigError as error:
            place.post(place.asker().declined(f"client_payload: {error}"))
        else:
            place.handling.effects.append(lambda session: nights.add(session, place.id, order))


class BacklogLabel(RepositoryTrigger):
    event = "issues"

    issue: Issue
    label: Label

    def wanted(self) -> bool:
        ours = self.label.name.strip().lower() == BACKLOG
        return self.action == "labeled" and ours and not self.sender.is_bot

    def respond(self, place: Place) -> None:
        issue, login = self.issue, self.sender.login
        try:
            require_writer(place, login)
        except ConfigError as error:
            place.post(place.asker(issue=issue.number).declined(str(error)))
        else:
            # As the writer saw it, whatever its author makes of it before tonight.
            key, seen = (
                f"{SEEN}/{issue.number}",
                {"title": issue.title, "body": issue.body, "by": login},
            )
            place.handling.effects.append(lambda session: memos.put(session, place.id, key, seen))

"""Dispatches. Sending one takes write access, so its sender is not checked."""

from typing import Any

from ...errors import ConfigError
from ...github import issues
from ...github.client import Refused
from ...night import nights
from ...night.nights import NightKind, NightRequest
from ...records import Request
from .. import options
from ..issue_requests import build_request
from .base import Reply, RepositoryTrigger

RUNS = {"tenet-run": "agent", "tenet-build": "issue"}  # with the key that each needs
NIGHTS = {f"tenet-{kind}": kind for kind in NightKind}


class Dispatch(RepositoryTrigger):
    event = "repository_dispatch"

    client_payload: dict[str, Any] | None = None

    def wanted(self) -> bool:
        return self._name in RUNS or self._name in NIGHTS

    def respond(self, reply: Reply) -> None:
        with reply.explaining_refusals():
            try:
                asked = self._read_payload(reply)
            except ConfigError as error:
                raise ConfigError(f"client_payload: {error}") from None
            if isinstance(asked, Request):
                reply.start(asked)
            else:
                reply.defer(nights.add, asked)

    @property
    def _name(self) -> str:
        return self.action.strip().lower()

    def _read_payload(self, reply: Reply) -> Request | NightRequest:
        needed = RUNS.get(self._name)
        keys = [needed, *options.LIMITS] if needed else options.LIMITS
        given = options.given(self.client_payload or {}, keys)
        rounds, budget = options.limits(given)
        if needed is None:
            kind = NIGHTS[self._name]
            return NightRequest(kind=kind, rounds=rounds, budget_usd=budget, sender=reply.sender)
        if needed not in given:
            raise ConfigError(f'{needed} is missing. Send {{"{needed}": ...}}.')
        if needed == "agent":
            request = Request(agent=options.agent(given["agent"]), sender=reply.sender)
        else:
            request = _build(reply, options.issue(given["issue"]))
        return request.replace(rounds=rounds, budget_usd=budget)


def _build(reply: Reply, number: int) -> Request:
    try:
        issue = issues.issue(reply.repo, number)
    except Refused as refusal:
        raise ConfigError(f"issue {number} can't be read. {refusal}") from None
    return build_request(reply.repo, issue, reply.sender)

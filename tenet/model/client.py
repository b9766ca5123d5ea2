"""Asking Claude, within a budget and a deadline.

The SDK is imported inside functions: it takes over a second, and most commands never need it.
"""

import random
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import cached_property
from typing import TYPE_CHECKING, NoReturn, TypeVar

from pydantic import BaseModel, ValidationError
from tenacity import RetryCallState, Retrying, retry_if_exception_type

from ..errors import ConfigError
from ..settings import Settings
from ..store.allowance import Allowance
from ..store.ledger import Ledger
from ..workspace.files import digest
from ..workspace.sandbox.cpu import waits, working_time
from .answer import Answer, Json, encodable
from .batching import BatchCollector, Batcher
from .failures import Outage, OutOfTime, Postponed, explained_errors
from .prices import Pricing, most_tokens
from .routing import AN_HOUR, UNCACHED, Route, Router, with_lifetime

if TYPE_CHECKING:
    from anthropic import Anthropic

T = TypeVar("T", bound=BaseModel)

API_URL = "https://api.anthropic.com"
LEAST_OUTPUT = 2_000  # with fewer tokens, thinking leaves no room for an answer
MOST_OUTPUT = 16_000  # kept low, because a dropped stream is charged for this many tokens
MOST_OUTPUT_AT = {"high": 32_000, "xhigh": 64_000, "max": 64_000}
HIDDEN_TOKENS = 3_000  # covers the API's own prompt for built-in tools and for a schema
ATTEMPTS = 6
FIRST_WAIT = 1.0
LONGEST_WAIT = 60
BRIEF_WAIT = 1  # the longest wait of a job that can be requeued without losing a paid turn
MOST_LOST = 600  # seconds that outages may add to one deadline
PARSE_SECONDS = 600
SLOWEST_OUTPUT = 40  # tokens a second; an answer that was asked for in time may take this long


def check_model(settings: Settings, name: str) -> None:
    """Raise ConfigError if the API key or the model's price is missing. Sends no request."""
    _api_key(settings)
    Pricing.of(settings, name)


def ping_model(settings: Settings, name: str) -> None:
    """Check that the API accepts the key and knows the model. This request is free."""
    with explained_errors(name):
        open_client(settings).models.retrieve(name, timeout=15)


class Model:
    def __init__(
        self,
        settings: Settings,
        ledger: Ledger | Allowance,
        name: str,
        effort: str | None = None,
        batcher: Batcher | None = None,
    ) -> None:
        self.name, self._effort, self._ledger = name, effort, ledger
        self._settings, self._batcher = settings, batcher
        _api_key(settings)  # a missing key is refused now, and not in mid-round
        self._pricing, self._lost = Pricing.of(settings, name), 0.0
        self._router, self._uncounted = Router(self._pricing), -waits.seconds

    def deadline_in(self, seconds: float) -> float:
        self._lost, self._uncounted = 0, -waits.seconds  # earlier waits extend nothing
        return time.monotonic() + seconds

    def seconds_until(self, deadline: float) -> float:
        """Outages and waits extend the deadline, so that they can't fail a round."""
        return deadline + self._lost + self._uncounted - working_time()

    def extend_deadline(self, seconds: float) -> None:
        self._uncounted += seconds

    @contextmanager
    def clock_stopped(self) -> Iterator[None]:
        """The time that this block takes does not count against the deadline."""
        began = working_time()
        try:
            yield
        finally:
            self.extend_deadline(working_time() - began)

    def afford(self) -> None:
        """Raise OverBudget unless the budgets have room for the smallest request."""
        pricing = self._pricing.for_batch(self._batcher is not None)
        self._ledger.afford(pricing.worst(HIDDEN_TOKENS, LEAST_OUTPUT))

    def parse(self, system: str, prompt: str, schema: type[T]) -> T | None:
        """Ask for a value of `schema`. None means that the answer was unusable."""
        from anthropic import transform_schema

        request = {
            "system": encodable(system),
            "messages": [{"role": "user", "content": encodable(prompt)}],
            "output_config": {
                "format": {"type": "json_schema", "schema": transform_schema(schema)}
            },
        }
        request, tokens = self._complete(request), most_tokens(request) + HIDDEN_TOKENS
        key, deadline = self._key(request), self.deadline_in(PARSE_SECONDS)
        route = Route(batch=self._latencies() is not None)
        answer = self._resumed(key) or self._send(request, key, route, tokens, deadline)[0]
        try:
            whole = answer.stop_reason == "end_turn"
            return schema.model_validate_json(answer.text) if whole else None
        except ValidationError:
            return None

    def ask(self, request: Json, deadline: float, prompt_tokens: int) -> Answer:
        """Take a turn of a conversation. `prompt_tokens` is an upper bound."""
        request = self._complete(request)
        # The last message is no part of the key: tools that are run again print other things.
        key = self._key(request | {"messages": request["messages"][:-1]})
        if answer := self._resumed(key):
            return answer
        if self._batcher:  # nothing waits any more for a batch that is still there
            with self.clock_stopped():
                self._batcher.cancel_all(self._collector)
        route, waited = self._router.choose(request, self._latencies()), waits.seconds
        request = with_lifetime(request, route.cache_seconds)
        answer, route = self._send(request, key, route, prompt_tokens, deadline)
        self._router.record(route, answer.usage, waits.seconds - waited)
        return answer

    def _complete(self, request: Json) -> Json:
        request = request | {"model": self.name}
        if self._effort:
            request["output_config"] = request.get("output_config", {}) | {"effort": self._effort}
        return request

    def _key(self, request: Json) -> str:
        """What a resumed run finds the request by. Only a batched run keeps its requests."""
        batcher = self._batcher
        return batcher.journal.key(digest(with_lifetime(request, UNCACHED))) if batcher else ""

    def _resumed(self, key: str) -> Answer | None:
        with self.clock_stopped():
            return self._batcher.resume(self._collector, key) if self._batcher else None

    def _latencies(self) -> list[float] | None:
        """Those of the batches so far, or None if this request can't go into one."""
        batcher = self._batcher
        return batcher.latencies if batcher and batcher.is_worth_trying() else None

    def _send(
        self, request: Json, key: str, route: Route, prompt_tokens: int, deadline: float
    ) -> tuple[Answer, Route]:
        """The answer, and the way that it came: what a batch does not answer is sent live."""
        if self._batcher and route.batch:
            charge, max_tokens = self._reserve(prompt_tokens, route)
            limited = request | {"max_tokens": max_tokens}
            with self.clock_stopped():
                if answer := self._batcher.ask(self._collector, charge, key, limited):
                    return answer, route
        route, deadline = replace(route, batch=False), deadline + self._uncounted + waits.seconds
        charge, answer = self._ask_live(request, route, prompt_tokens, deadline)
        if self._batcher:
            self._batcher.journal.add(charge, key, request["messages"][-1], answer=asdict(answer))
        return answer, route

    def _ask_live(
        self, request: Json, route: Route, prompt_tokens: int, deadline: float
    ) -> tuple[int, Answer]:
        under_way, lost_before = len(request["messages"]) > 1, self._lost

        def extend_deadline(state: RetryCallState) -> None:
            self._lost = lost_before + time.monotonic() - state.start_time

        # Each attempt reserves and settles its own charge, so the ledger sees all of them.
        return Retrying(
            retry=retry_if_exception_type(Outage),
            wait=_pause,
            before=extend_deadline,
            stop=lambda state: self._waited_enough(state, under_way),
            retry_error_callback=self._give_up,
        )(lambda: self._attempt(request, route, prompt_tokens, deadline + self._lost))

    def _waited_enough(self, state: RetryCallState, under_way: bool) -> bool:
        """A queued job that has paid for no turn yet frees its worker instead of waiting."""
        longest = BRIEF_WAIT if self._ledger.may_wait() and not under_way else LONGEST_WAIT
        too_long = state.upcoming_sleep > longest or self._lost >= MOST_LOST
        return too_long or state.attempt_number >= ATTEMPTS

    def _give_up(self, state: RetryCallState) -> NoReturn:
        outage = _outage_of(state)
        if self._ledger.may_wait():
            raise Postponed(outage) from outage
        advice = "Try again later. If it lasts, check the network and status.anthropic.com."
        raise Outage(f"{outage} {advice}", outage.retry_after or LONGEST_WAIT) from outage

    @cached_property
    def _client(self) -> "Anthropic":
        return open_client(self._settings)

    @property
    def _collector(self) -> BatchCollector:
        return BatchCollector(self._ledger.store, self._settings, self._client)

    def _attempt(
        self, request: Json, route: Route, prompt_tokens: int, deadline: float
    ) -> tuple[int, Answer]:
        from .stream import StreamFailed, receive

        client = self._client
        if time.monotonic() >= deadline:
            raise OutOfTime("No time was left to ask the model.")
        charge, max_tokens = self._reserve(prompt_tokens, route)
        deadline += max_tokens / SLOWEST_OUTPUT  # hanging up would not save its price
        try:
            message = receive(client, request | {"max_tokens": max_tokens}, deadline)
        except StreamFailed as failed:
            if failed.used is not None:
                self._ledger.settle(charge, self._pricing.cost(failed.used), None)
            raise failed.error from failed.__cause__
        answer = Answer.of(message)
        self._ledger.settle(charge, self._pricing.cost(answer.usage), answer.reported)
        return charge, answer

    def _reserve(self, prompt_tokens: int, route: Route) -> tuple[int, int]:
        """Reserve money in the ledger. Returns the charge's id and the output tokens it covers."""
        output = MOST_OUTPUT_AT.get(self._effort or "", MOST_OUTPUT)
        pricing, long = self._pricing.for_batch(route.batch), route.cache_seconds == AN_HOUR
        least, most = (pricing.worst(prompt_tokens, n, long) for n in (LEAST_OUTPUT, output))
        charge, granted = self._ledger.reserve(self.name, least, most)
        share = (granted - least) / (most - least) if granted < most else 1
        return charge, LEAST_OUTPUT + int(share * (output - LEAST_OUTPUT))


def _pause(state: RetryCallState) -> float:
    backoff = FIRST_WAIT * 2.0 ** (state.attempt_number - 1) * random.uniform(0.5, 1)
    return _outage_of(state).retry_after or backoff


def _outage_of(state: RetryCallState) -> Outage:
    outage = state.outcome and state.outcome.exception()
    assert isinstance(outage, Outage), "only outages are retried"
    return outage


def open_client(settings: Settings) -> "Anthropic":
    from .stream import connect

    # Given no URL, the SDK would take even an empty ANTHROPIC_BASE_URL for one.
    url = settings.anthropic_base_url or API_URL
    return connect(_api_key(settings), url, settings.anthropic_workspace_id)


def _api_key(settings: Settings) -> str:
    secret = settings.anthropic_api_key
    key = secret.get_secret_value().strip() if secret else ""
    if not key:
        raise ConfigError(
            "Claude needs an API key. Set ANTHROPIC_API_KEY, or give a `command` under [coder]."
        )
    # Checked here, because the HTTP client's error for such a header would quote the key.
    for name, value in {"API_KEY": key, "WORKSPACE_ID": settings.anthropic_workspace_id}.items():
        if value and not (value.isascii() and value.isprintable()):
            raise ConfigError(f"ANTHROPIC_{name} contains an invalid character. Copy it again.")
    if not (settings.anthropic_base_url or API_URL).lower().startswith(("http://", "https://")):
        raise ConfigError("ANTHROPIC_BASE_URL must start with https:// or http://.")
    return key

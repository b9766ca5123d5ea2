"""Asking Claude, within a budget and a deadline.

The SDK is imported inside functions: it takes over a second, and most commands never need it.
"""

import random
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

from pydantic import BaseModel, ValidationError
from tenacity import RetryCallState, Retrying, retry_if_exception_type

from ..errors import ConfigError
from ..settings import Settings
from ..store.allowance import Allowance
from ..store.ledger import Ledger
from ..workspace.sandbox.cpu import waits
from .failures import Outage, OutOfTime, Postponed, explain
from .prices import Pricing, Usage, most_tokens

if TYPE_CHECKING:
    from anthropic import Anthropic
    from anthropic.types import Message

Json = dict[str, Any]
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


@dataclass(frozen=True)
class Answer:
    content: list[Json]
    stop_reason: str
    usage: Usage

    @property
    def text(self) -> str:
        return "\n".join(block["text"] for block in self.content if block["type"] == "text")


def encodable(text: str) -> str:
    """Replace lone surrogates, which come from undecodable bytes and can't be sent as UTF-8."""
    return text.encode(errors="replace").decode()


def check_model(settings: Settings, name: str) -> None:
    """Raise ConfigError if the API key or the model's price is missing. Sends no request."""
    _api_key(settings)
    Pricing.of(settings, name)


def ping_model(settings: Settings, name: str) -> None:
    """Check that the API accepts the key and knows the model. This request is free."""
    with explained_errors(name):
        open_client(settings).models.retrieve(name, timeout=15)


@contextmanager
def explained_errors(model: str) -> Iterator[None]:
    """Turn the SDK's errors from a request that is not streamed into ModelErrors."""
    import anthropic

    try:
        yield
    except anthropic.APIStatusError as error:
        raise explain(error, model) from None
    except anthropic.APIError as error:
        raise Outage(f"Anthropic's API did not answer: {error}") from None


class Model:
    def __init__(
        self, settings: Settings, ledger: Ledger | Allowance, name: str, effort: str | None = None
    ) -> None:
        self.name, self._effort, self._ledger = name, effort, ledger
        self._settings = settings
        _api_key(settings)  # a missing key is refused now, and not in mid-round
        self._pricing, self._lost = Pricing.of(settings, name), 0.0
        self._waited_before = waits.seconds

    def deadline_in(self, seconds: float) -> float:
        self._lost, self._waited_before = 0, waits.seconds
        return time.monotonic() + seconds

    def seconds_until(self, deadline: float) -> float:
        """Outages and waits for the CPUs extend the deadline, so that they can't fail a round."""
        return deadline + self._lost + waits.seconds - self._waited_before - time.monotonic()

    def afford(self) -> None:
        """Raise OverBudget unless the budgets have room for the smallest request."""
        self._ledger.afford(self._pricing.worst(HIDDEN_TOKENS, LEAST_OUTPUT))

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
        answer = self.ask(request, self.deadline_in(PARSE_SECONDS))
        try:
            whole = answer.stop_reason == "end_turn"
            return schema.model_validate_json(answer.text) if whole else None
        except ValidationError:
            return None

    def ask(self, request: Json, deadline: float, prompt_tokens: int | None = None) -> Answer:
        """`prompt_tokens` is an upper bound. Without it, each byte counts as a token."""
        prompt_tokens = prompt_tokens or most_tokens(request) + HIDDEN_TOKENS
        request = request | {"model": self.name}
        if self._effort:
            request["output_config"] = request.get("output_config", {}) | {"effort": self._effort}
        deadline += waits.seconds - self._waited_before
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
        )(lambda: self._attempt(request, prompt_tokens, deadline + self._lost))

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

    def _attempt(self, request: Json, prompt_tokens: int, deadline: float) -> Answer:
        from .stream import StreamFailed, receive

        client = self._client
        if time.monotonic() >= deadline:
            raise OutOfTime("No time was left to ask the model.")
        charge, max_tokens = self._reserve(prompt_tokens)
        try:
            message = receive(client, request | {"max_tokens": max_tokens}, deadline)
        except StreamFailed as failed:
            if failed.used is not None:
                self._ledger.settle(charge, self._pricing.cost(failed.used), None)
            raise failed.error from failed.__cause__
        answer = _answer(message)
        self._ledger.settle(charge, self._pricing.cost(answer.usage), message.usage.to_dict())
        return answer

    def _reserve(self, prompt_tokens: int) -> tuple[int, int]:
        """Reserve money in the ledger. Returns the charge's id and the output tokens it covers."""
        output = MOST_OUTPUT_AT.get(self._effort or "", MOST_OUTPUT)
        least, most = (self._pricing.worst(prompt_tokens, n) for n in (LEAST_OUTPUT, output))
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


def _answer(message: "Message") -> Answer:
    from .stream import usage_of

    content: list[Json] = [
        {"type": "text", "text": encodable(block.text)} if block.type == "text" else block.to_dict()
        for block in message.content
    ]
    return Answer(content, message.stop_reason or "", usage_of(message))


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

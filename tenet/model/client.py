"""Asking Claude, within a budget and a deadline."""

import random
import time
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import BaseModel, ValidationError

from ..errors import ConfigError
from ..settings import Settings
from ..store.ledger import Ledger
from .failures import Outage, OutOfTime, Postponed, explain
from .prices import Pricing, Usage, most_tokens

if TYPE_CHECKING:
    from anthropic import Anthropic
    from anthropic.types import Message

Json = dict[str, Any]
T = TypeVar("T", bound=BaseModel)

API_URL = "https://api.anthropic.com"
LEAST_OUTPUT = 2_000  # with fewer tokens, thinking leaves no room for an answer
MOST_OUTPUT = 16_000  # also what a dropped stream is charged for, so no higher than is needed
MOST_OUTPUT_AT = {"high": 32_000, "xhigh": 64_000, "max": 64_000}
HIDDEN_TOKENS = 3_000  # covers the API's own prompt for built-in tools and for a schema
ATTEMPTS = 6
FIRST_WAIT = 1.0
LONGEST_WAIT = 60
BRIEF_WAIT = 1  # where a queue can wait instead, and no turn that was paid for would be lost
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


def valid(text: str) -> str:
    """Undecodable bytes reach Python as lone surrogates, which no request can hold."""
    return text.encode(errors="replace").decode()


def check_model(settings: Settings, name: str) -> None:
    """Refuse a model that could not be asked or paid for, without a request."""
    _api_key(settings)
    Pricing.of(settings, name)


def ping_model(settings: Settings, name: str) -> None:
    """Ask the API about the model, which is free."""
    import anthropic

    try:
        _connect(settings).models.retrieve(name, timeout=15)
    except anthropic.APIStatusError as error:
        raise explain(error, name) from None
    except anthropic.APIError as error:
        raise Outage(f"Anthropic's API did not answer: {error}") from None


class Model:
    def __init__(
        self, settings: Settings, ledger: Ledger, name: str, effort: str | None = None
    ) -> None:
        self.name, self._effort, self._ledger = name, effort, ledger
        self._settings = settings
        _api_key(settings)  # a missing key is refused now, and not in mid-round
        self._pricing, self._lost = Pricing.of(settings, name), 0.0

    def deadline_in(self, seconds: float) -> float:
        self._lost = 0
        return time.monotonic() + seconds

    def seconds_until(self, deadline: float) -> float:
        """The time that outages take is given back, so that they can't fail a round."""
        return deadline + self._lost - time.monotonic()

    def afford(self) -> None:
        """Raise OverBudget unless the budgets have room for the smallest request."""
        self._ledger.afford(self._pricing.worst(HIDDEN_TOKENS, LEAST_OUTPUT))

    def parse(self, system: str, prompt: str, schema: type[T]) -> T | None:
        """Ask for a value of `schema`. None means that the answer was unusable."""
        from anthropic import transform_schema

        request = {
            "system": valid(system),
            "messages": [{"role": "user", "content": valid(prompt)}],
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
        """`prompt_tokens` is an upper bound, from a caller that knows one below the bytes."""
        prompt_tokens = prompt_tokens or most_tokens(request) + HIDDEN_TOKENS
        request = request | {"model": self.name}
        if self._effort:
            request["output_config"] = request.get("output_config", {}) | {"effort": self._effort}
        attempts = count(1)
        while True:
            began = time.monotonic()
            try:
                return self._attempt(request, prompt_tokens, deadline + self._lost)
            except Outage as outage:
                time.sleep(self._wait(outage, next(attempts), len(request["messages"]) > 1))
                self._lost += time.monotonic() - began

    def _wait(self, outage: Outage, attempt: int, under_way: bool) -> float:
        """How long to wait here. A longer outage is the caller's, who need not hold a worker."""
        wait = outage.retry_after or FIRST_WAIT * 2 ** (attempt - 1) * random.uniform(0.5, 1)
        queued = self._ledger.may_wait()
        longest = BRIEF_WAIT if queued and not under_way else LONGEST_WAIT
        if attempt < ATTEMPTS and wait <= longest and self._lost < MOST_LOST:
            return wait
        if queued:
            raise Postponed(outage) from outage
        advice = "Try again later. If it lasts, check the network and status.anthropic.com."
        raise Outage(f"{outage} {advice}", outage.retry_after or LONGEST_WAIT) from outage

    @cached_property
    def _client(self) -> "Anthropic":
        return _connect(self._settings)

    def _attempt(self, request: Json, prompt_tokens: int, deadline: float) -> Answer:
        from .stream import Failed, receive

        client = self._client
        if time.monotonic() >= deadline:
            raise OutOfTime("No time was left to ask the model.")
        charge, max_tokens = self._reserve(prompt_tokens)
        try:
            message = receive(client, request | {"max_tokens": max_tokens}, deadline)
        except Failed as failed:
            if failed.used is not None:
                self._ledger.settle(charge, self._pricing.cost(failed.used), None)
            raise failed.error from failed.__cause__
        answer = _answer(message)
        self._ledger.settle(charge, self._pricing.cost(answer.usage), message.usage.to_dict())
        return answer

    def _reserve(self, prompt_tokens: int) -> tuple[int, int]:
        """The charge, and as many output tokens as it pays for."""
        output = MOST_OUTPUT_AT.get(self._effort or "", MOST_OUTPUT)
        least, most = (self._pricing.worst(prompt_tokens, n) for n in (LEAST_OUTPUT, output))
        charge, granted = self._ledger.reserve(self.name, least, most)
        share = (granted - least) / (most - least) if granted < most else 1
        return charge, LEAST_OUTPUT + int(share * (output - LEAST_OUTPUT))


def _answer(message: "Message") -> Answer:
    from .stream import usage_of

    content: list[Json] = [
        {"type": "text", "text": valid(block.text)} if block.type == "text" else block.to_dict()
        for block in message.content
    ]
    return Answer(content, message.stop_reason or "", usage_of(message))


def _connect(settings: Settings) -> "Anthropic":
    from .stream import connect

    # Given no URL, the SDK would take even an empty ANTHROPIC_BASE_URL for one.
    return connect(_api_key(settings), settings.anthropic_base_url or API_URL)


def _api_key(settings: Settings) -> str:
    secret = settings.anthropic_api_key
    key = secret.get_secret_value().strip() if secret else ""
    if not key:
        raise ConfigError(
            "Claude needs an API key. Set ANTHROPIC_API_KEY, or give a `command` under [coder]."
        )
    # The HTTP client's own complaint about such a header would quote the key.
    if not (key.isascii() and key.isprintable()):
        raise ConfigError("ANTHROPIC_API_KEY holds a character that no key has. Copy it again.")
    if not (settings.anthropic_base_url or API_URL).lower().startswith(("http://", "https://")):
        raise ConfigError("ANTHROPIC_BASE_URL must start with https:// or http://.")
    return key

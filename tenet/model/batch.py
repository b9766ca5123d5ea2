"""Anthropic's Message Batches API, for a batch of one request."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .answer import Answer
from .failures import NotFound, Outage, explained_errors

if TYPE_CHECKING:
    from anthropic import Anthropic

CALL_SECONDS = 30
FIRST_PAUSE, LONGEST_PAUSE = 0.2, 10


@dataclass(frozen=True)
class BatchResult:
    answer: Answer | None
    fault: str = ""  # why there is no answer. Such a request is not billed


@dataclass(frozen=True)
class Batch:
    """Every method raises ModelError where the API refuses, or does not answer."""

    client: "Anthropic"
    id: str

    @classmethod
    def send(cls, client: "Anthropic", request: Any) -> "Batch":
        with explained_errors(request["model"]):
            created = client.messages.batches.create(
                requests=[{"custom_id": "tenet", "params": request}], timeout=CALL_SECONDS
            )
        return cls(client, created.id)

    def wait(self, seconds_left: Callable[[], float]) -> BatchResult | None:
        """Look at least once, and wait out outages. None if the time is up first."""
        pause = FIRST_PAUSE
        while True:
            with suppress(Outage):
                if result := self._result():
                    return result
            if (left := seconds_left()) <= 0:
                return None
            time.sleep(min(pause, left))
            pause = min(pause * 1.5, LONGEST_PAUSE)

    def cancel(self, seconds: float) -> BatchResult | None:
        """Cancel it and wait for its end. A request that is under way may still be answered."""
        with explained_errors(self.id):
            if self._status() == "in_progress":
                self._ask_to_cancel()
        deadline = time.monotonic() + seconds
        return self.wait(lambda: deadline - time.monotonic())

    def delete(self) -> None:
        """Only a batch that has ended can be deleted."""
        with suppress(NotFound), explained_errors(self.id):
            self.client.messages.batches.delete(self.id, timeout=CALL_SECONDS)

    def _ask_to_cancel(self) -> None:
        from anthropic import BadRequestError

        with suppress(BadRequestError):  # it has just ended
            self.client.messages.batches.cancel(self.id, timeout=CALL_SECONDS)

    def _status(self) -> str:
        batch = self.client.messages.batches.retrieve(self.id, timeout=CALL_SECONDS)
        return batch.processing_status

    def _result(self) -> BatchResult | None:
        with explained_errors(self.id):
            if self._status() != "ended":
                return None
            [line] = self.client.messages.batches.results(self.id, timeout=CALL_SECONDS)
        if (result := line.result).type == "succeeded":
            return BatchResult(Answer.of(result.message))
        return BatchResult(None, result.to_json(indent=None))

"""Message Batches. A batch is worked on when it is first looked at after its `latency`."""

import json
import re
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime

from .anthropic_rules import Refused, require

PATH = "/v1/messages/batches"
EXPIRY_SECONDS = 24 * 3600
RESULTS = ("succeeded", "errored", "canceled", "expired")


@dataclass
class Batch:
    id: str
    requests: list
    status: str = "in_progress"
    results: tuple = ()
    created_at: float = field(default_factory=lambda: time.time())
    canceled_at: float | None = None


class Batches:
    def __init__(self, answer):
        self._answer = answer  # gives the reply and the message for a request's parameters
        self.stored, self.created = {}, 0
        self.offered = True  # a gateway may have no such path
        self.held = False  # keeps every batch in progress until it is canceled or expires
        self.latency = self.cancel_latency = 0
        self.under_way = False  # a cancel comes too late, and the requests are answered
        self.cache_hits = True  # they are best effort

    def serve(self, method, path, raw, origin):
        require(self.offered, "Not found", 404)
        id, _, action = path.removeprefix(PATH).lstrip("/").partition("/")
        if (method, id) == ("POST", ""):
            return self._shown(self._create(json.loads(raw)["requests"]), origin)
        require(id in self.stored, f"No batch has the id {id}", 404)
        batch = self.stored[id]
        match method, action:
            case "GET", "":
                self._advance(batch)
            case "POST", "cancel":
                require(batch.status != "ended", "A batch that has ended cannot be canceled")
                batch.status, batch.canceled_at = "canceling", batch.canceled_at or time.time()
            case "GET", "results":
                require(batch.status == "ended", "The batch has no results yet")
                return "".join(json.dumps(each) + "\n" for each in batch.results)
            case "DELETE", "":
                require(batch.status == "ended", "A batch cannot be deleted until it has ended")
                return {"id": self.stored.pop(id).id, "type": "message_batch_deleted"}
            case _:
                raise Refused("Not found", 404)
        return self._shown(batch, origin)

    def _create(self, requests):
        ids = {request["custom_id"] for request in requests}
        require(0 < len(ids) == len(requests), "requests: each needs a custom_id of its own")
        require(all(re.fullmatch(r"[\w-]{1,64}", id, re.ASCII) for id in ids), "custom_id: invalid")
        for request in requests:
            require(set(request) == {"custom_id", "params"}, "requests: extra inputs")
            require(not request["params"].get("stream"), "stream: not supported in a batch")
        self.created += 1
        id = f"msgbatch_{self.created}"
        batch = self.stored[id] = Batch(id, requests)
        return batch

    def _advance(self, batch):
        if outcome := self._outcome(batch, time.time()):
            batch.results = tuple(
                {"custom_id": each["custom_id"], "result": self._result(outcome, each["params"])}
                for each in reversed(batch.requests)  # the API keeps no order
            )
            batch.status = "ended"

    def _outcome(self, batch, now):
        if batch.status == "canceling" and now >= batch.canceled_at + self.cancel_latency:
            return "answered" if self.under_way else "canceled"
        if batch.status != "in_progress":
            return None
        if not self.held and now >= batch.created_at + self.latency:
            return "answered"
        return "expired" if now >= batch.created_at + EXPIRY_SECONDS else None

    def _result(self, outcome, params):
        if outcome != "answered":
            return {"type": outcome}
        reply, message = self._answer(params)  # only now are the parameters checked
        if message is None:
            return {"type": "errored", "error": {"type": "error", "error": reply.error}}
        usage = message["usage"] | {"service_tier": "batch"}
        return {"type": "succeeded", "message": message | {"usage": usage}}

    def _shown(self, batch, origin):
        ended, kinds = batch.status == "ended", [each["result"]["type"] for each in batch.results]
        counts = {kind: kinds.count(kind) for kind in RESULTS}
        return {
            "type": "message_batch",
            "id": batch.id,
            "processing_status": batch.status,
            "request_counts": counts | {"processing": len(batch.requests) - len(kinds)},
            "created_at": _moment(batch.created_at),
            "expires_at": _moment(batch.created_at + EXPIRY_SECONDS),
            "results_url": f"{origin}{PATH}/{batch.id}/results" if ended else None,
        }


def _moment(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat()

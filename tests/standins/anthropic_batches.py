"""Message Batches. A batch ends when it is next looked at, unless `held` keeps it in progress."""

import json
from dataclasses import dataclass

from .anthropic_rules import Refused, require

PATH = "/v1/messages/batches"
NOW = "2027-01-01T00:00:00Z"


@dataclass
class Batch:
    id: str
    requests: list
    status: str = "in_progress"
    results: tuple = ()


class Batches:
    def __init__(self, answer):
        self._answer = answer  # gives the reply and the message for a request's parameters
        self.stored, self.created, self.held = {}, 0, False

    def serve(self, method, path, raw, origin):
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
                batch.status = "canceling"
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
        self.created += 1
        batch = self.stored[f"msgbatch_{self.created}"] = Batch(
            f"msgbatch_{self.created}", requests
        )
        return batch

    def _advance(self, batch):
        if batch.status == "canceling" or (batch.status == "in_progress" and not self.held):
            batch.results = tuple(
                {"custom_id": each["custom_id"], "result": self._result(batch, each["params"])}
                for each in reversed(batch.requests)  # the API keeps no order
            )
            batch.status = "ended"

    def _result(self, batch, params):
        if batch.status == "canceling":
            return {"type": "canceled"}
        reply, message = self._answer(params)
        if message is None:
            return {"type": "errored", "error": {"type": "error", "error": reply.error}}
        usage = message["usage"] | {"service_tier": "batch"}
        return {"type": "succeeded", "message": message | {"usage": usage}}

    def _shown(self, batch, origin):
        ended, kinds = batch.status == "ended", [each["result"]["type"] for each in batch.results]
        counts = {k: kinds.count(k) for k in ("succeeded", "errored", "canceled", "expired")}
        return {
            "type": "message_batch",
            "id": batch.id,
            "processing_status": batch.status,
            "request_counts": counts | {"processing": len(batch.requests) - len(kinds)},
            "created_at": NOW,
            "expires_at": NOW,
            "results_url": f"{origin}{PATH}/{batch.id}/results" if ended else None,
        }

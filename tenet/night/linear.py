"""Linear's GraphQL API: the open issues with a label, and a comment on one."""

import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, ValidationError

from ..errors import ConfigError, TenetError
from ..github.client import Unavailable
from ..text import one_line, service_message

KEY = "LINEAR_API_KEY"
MOST_PAGES = 20
ISSUES = """query($label: String!, $after: String) {
  issues(first: 50, after: $after, filter: {
    labels: {some: {name: {eqIgnoreCase: $label}}},
    state: {type: {nin: ["completed", "canceled", "duplicate"]}}
  }) {
    nodes { id identifier title description url priority createdAt }
    pageInfo { hasNextPage endCursor }
  }
}"""
COMMENTS = "query($id: ID!) { comments(filter: {id: {eq: $id}}) { nodes { id } } }"
COMMENT = """mutation($id: String!, $issue: String!, $body: String!) {
  commentCreate(input: {id: $id, issueId: $issue, body: $body}) { success }
}"""


class LinearIssue(BaseModel):
    id: str
    identifier: str
    title: str
    description: str | None = None
    url: str
    priority: float = 0  # 1 is urgent, 4 is low, and 0 is none
    createdAt: str


@dataclass(frozen=True)
class Linear:
    url: str
    key: str = field(repr=False)

    def issues(self, label: str) -> Iterator[LinearIssue]:
        after = None
        for _ in range(MOST_PAGES):
            try:
                page = self._ask(ISSUES, label=label, after=after)["issues"]
                yield from [LinearIssue.model_validate(node) for node in page["nodes"]]
                more, after = page["pageInfo"]["hasNextPage"], page["pageInfo"]["endCursor"]
            except (LookupError, TypeError, ValidationError):
                raise TenetError("Linear's answer is not a list of issues.") from None
            if not more:
                return

    def comment(self, issue: str, name: str, body: str) -> None:
        """Its id follows from `name`, so a retry adds no second comment."""
        own = str(uuid.UUID(bytes=uuid.uuid5(uuid.NAMESPACE_URL, issue + name).bytes, version=4))
        if self._ask(COMMENTS, id=own)["comments"]["nodes"]:
            return
        if not self._ask(COMMENT, id=own, issue=issue, body=body)["commentCreate"]["success"]:
            raise TenetError("Linear did not take the comment.")

    def _ask(self, query: str, **variables: object) -> Any:
        import httpx2

        if not ((key := self.key.strip()) and key.isascii() and key.isprintable()):
            raise ConfigError(f"[night] linear_label needs a Linear API key in the secret {KEY}.")
        request = {"query": query, "variables": variables}
        try:
            answer = httpx2.post(self.url, json=request, headers={"Authorization": key}, timeout=30)
            body = {} if answer.status_code >= 500 else answer.json()
        except httpx2.HTTPError as error:
            raise Unavailable(f"Linear did not answer: {one_line(str(error))}") from None
        except ValueError:
            raise Unavailable(f"Linear answered {answer.status_code}, but not in JSON.") from None
        if answer.is_success and body.get("data") and not body.get("errors"):
            return body["data"]
        raise _failure(answer.status_code, body.get("errors") or [])


def _failure(status: int, errors: list[Any]) -> TenetError:
    codes = {error.get("extensions", {}).get("code") for error in errors}
    said = service_message(" ".join(error.get("message", "") for error in errors), status)
    message = f"Linear answered {status}: {said}."
    if status >= 500 or status == 429 or "RATELIMITED" in codes:
        return Unavailable(message, 0 if status >= 500 else 60)
    denied = status == 401 or "AUTHENTICATION_ERROR" in codes
    return TenetError(f"{message} Check {KEY}." if denied else message)

"""GitHub's REST API through PyGithub, with every failure sorted into "wait" or "no"."""

import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from json import JSONDecodeError
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import parse_qsl, urlsplit

from ..errors import TenetError
from ..text import one_line

if TYPE_CHECKING:
    from github import GithubException

PAGE = 100
RATE_LIMIT_SECONDS = 60
RETRY_PAUSES = (0.1, 0.4)  # before a second and a third try
QUICK_SECONDS = 5
NEXT_PAGE = re.compile(r'<([^>]+)>; *rel="next"')
T = TypeVar("T")


class Unavailable(TenetError):
    """It may work later. A write may also have happened, so a retry looks first."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Refused(TenetError):
    """Asking again would get the same answer."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


def repeatable(call: Callable[[], T]) -> T:
    """Retry a call that is safe to repeat, where it failed quickly and not on a rate limit.

    A job makes a dozen calls, and would seldom get through if one hiccup sent it back.
    """
    for pause in RETRY_PAUSES:
        began = time.monotonic()
        try:
            return call()
        except Unavailable as outage:
            if outage.retry_after or time.monotonic() - began > QUICK_SECONDS:
                raise
        time.sleep(pause)
    return call()


class Api:
    """Not safe to share between threads, as PyGithub is not."""

    def __init__(self, url: str, token: str, scheme: str = "token") -> None:
        from github import Auth, Github

        auth = Auth.Token(token) if scheme == "token" else Auth.AppAuthToken(token)
        # PyGithub's own retries repeat POSTs, and its pauses would hold a worker.
        self._requester = Github(
            auth=auth,
            base_url=url,
            user_agent="tenet",
            retry=None,
            seconds_between_requests=None,
            seconds_between_writes=None,
        ).requester
        self.before_write: Callable[[], object] = lambda: None

    def get(self, path: str, **query: str | int) -> Any:
        return self._get(path, query)[1]

    def find(self, path: str) -> Any:
        """Like `get`, but None where there is no such thing."""
        try:
            return self.get(path)
        except Refused as refusal:
            if refusal.status != 404:
                raise
            return None

    def send(self, verb: str, path: str, **body: object) -> Any:
        self.before_write()
        with _classified_errors(f"{verb} {path}"):
            return self._requester.requestJsonAndCheck(verb, path, input=body or None)[1]

    def graphql(self, query: str, **variables: object) -> Any:
        self.before_write()
        with _classified_errors("POST /graphql"):
            return self._requester.graphql_query(query, variables)[1]["data"]

    def pages(self, path: str, under: str = "", **query: str | int) -> Iterator[Any]:
        """Every item of a list, which some endpoints wrap in an object `under` a key."""
        query["per_page"] = PAGE
        while True:
            headers, answer = self._get(path, query)
            yield from answer[under] if under else answer
            if not (link := NEXT_PAGE.search(headers.get("link", ""))):
                return
            query.update(parse_qsl(urlsplit(link[1]).query))  # a page number or a cursor

    def _get(self, path: str, query: dict[str, str | int]) -> tuple[dict[str, Any], Any]:
        def attempt() -> tuple[dict[str, Any], Any]:
            with _classified_errors(f"GET {path}"):
                return self._requester.requestJsonAndCheck("GET", path, parameters=query)

        return repeatable(attempt)


@dataclass(frozen=True)
class Repo:
    """One repository, as the app or as a person's token sees it. Paths are relative to it."""

    api: Api
    name: str  # OWNER/NAME
    login: Callable[[], str]  # who Tenet's comments are from
    _writers: dict[str, bool] = field(default_factory=dict, init=False)

    @property
    def path(self) -> str:
        return f"/repos/{self.name}"

    def get(self, path: str) -> Any:
        return self.api.get(f"{self.path}/{path}")

    def pages(self, path: str, under: str = "", **query: str | int) -> Iterator[Any]:
        return self.api.pages(f"{self.path}/{path}", under, **query)

    def send(self, verb: str, path: str, **body: object) -> Any:
        return self.api.send(verb, f"{self.path}/{path}", **body)

    def default_branch(self) -> str:
        return str(self.api.get(self.path)["default_branch"])

    def may_write(self, login: str) -> bool:
        """GitHub is asked once for each person: this object lasts no longer than one job."""
        if login not in self._writers:
            answer = self.api.find(f"{self.path}/collaborators/{login}/permission")
            self._writers[login] = bool(answer) and answer["permission"] in ("admin", "write")
        return self._writers[login]


@contextmanager
def _classified_errors(request: str) -> Iterator[None]:
    from github import GithubException

    try:
        yield
    except GithubException as error:
        raise _classify(request, error) from None
    except (OSError, JSONDecodeError) as error:  # every error of `requests`, and half an answer
        raise Unavailable(f"GitHub did not answer {request}: {one_line(str(error))}") from None


def _classify(request: str, error: "GithubException") -> TenetError:
    data = error.data if isinstance(error.data, dict) else {}
    details = [e.get("message", "") if isinstance(e, dict) else e for e in data.get("errors", ())]
    said = one_line(" ".join(map(str, [data.get("message", ""), *details])), 500)
    message = f"GitHub answered {request} with {error.status}: {said}"
    wait = _retry_after({name.lower(): value for name, value in (error.headers or {}).items()})
    # GraphQL tells of its limit with 200, which PyGithub turns into 400.
    limited = error.status in (400, 403) and "rate limit" in said.lower()
    if error.status == 429 or limited or (error.status == 403 and wait):
        return Unavailable(message, wait or RATE_LIMIT_SECONDS)
    if error.status >= 500 or error.status in (401, 408):
        return Unavailable(message)
    return Refused(message, error.status)


def _retry_after(headers: Mapping[str, str]) -> float:
    if headers.get("retry-after", "").isdigit():
        return max(1.0, float(headers["retry-after"]))
    if headers.get("x-ratelimit-remaining") == "0":
        return max(1.0, float(headers.get("x-ratelimit-reset", 0)) - time.time())
    return 0

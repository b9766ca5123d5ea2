"""PyGithub, set up so that every failure is either Unavailable (retry later) or Refused."""

import ssl
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from json import JSONDecodeError
from typing import Any, TypeVar
from urllib.parse import urlsplit

from github import Auth, Consts, GithubException
from github.ContentFile import ContentFile
from github.GithubObject import GithubObject
from github.PaginatedList import PaginatedList
from github.Repository import Repository
from github.Requester import Requester
from tenacity import (
    RetryCallState,
    Retrying,
    retry_if_exception,
    stop_after_attempt,
    stop_after_delay,
    wait_chain,
    wait_fixed,
)

from ..errors import TenetError
from ..text import one_line, service_message

PAGE = 100
RATE_LIMIT_SECONDS = 60
QUICK_SECONDS = 5
T = TypeVar("T")


class Unavailable(TenetError):
    """It may work later. A failed write may still have happened, so check before repeating it."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Refused(TenetError):
    """Asking again would get the same answer."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


def repeatable(call: Callable[[], T]) -> T:
    """Retry a call that is safe to repeat, unless it failed slowly or on a rate limit.

    A job makes a dozen calls, and would seldom finish if one brief failure postponed it.
    """
    return Retrying(
        retry=_unavailable_for_at_most(0),
        wait=wait_chain(wait_fixed(0.1), wait_fixed(0.4)),
        stop=stop_after_attempt(3) | stop_after_delay(QUICK_SECONDS),
        reraise=True,
    )(call)


def repeatable_with_waits(call: Callable[[], T]) -> T:
    """Like `repeatable`, for a caller with no queue: it also waits out a short rate limit."""
    return Retrying(
        retry=_unavailable_for_at_most(RATE_LIMIT_SECONDS),
        wait=_patient_pause,
        stop=stop_after_attempt(3),
        reraise=True,
    )(call)


def _unavailable_for_at_most(seconds: float) -> retry_if_exception:
    return retry_if_exception(lambda e: isinstance(e, Unavailable) and e.retry_after <= seconds)


def _patient_pause(state: RetryCallState) -> float:
    outage = state.outcome and state.outcome.exception()
    return max(4.0 ** (state.attempt_number - 1), getattr(outage, "retry_after", 0))


class Api(Requester):
    """The requester behind all of PyGithub's objects. Not thread-safe."""

    def __init__(self, url: str, token: str | None, scheme: str = "token") -> None:
        kind = Auth.Token if scheme == "token" else Auth.AppAuthToken
        super().__init__(
            auth=kind(token) if token else None,
            base_url=url,
            timeout=Consts.DEFAULT_TIMEOUT,
            user_agent="tenet",
            per_page=PAGE,
            verify=True,
            retry=None,  # PyGithub's retries repeat POSTs, and its pauses would hold a worker
            pool_size=None,
            lazy=True,
        )
        self.before_write: Callable[[], object] = lambda: None

    def get(self, path: str, **query: str | int) -> Any:
        return self.requestJsonAndCheck("GET", path, query)[1]

    def find(self, path: str) -> Any:
        """Like `get`, but None where there is no such thing."""
        with ignore_refusal(404):
            return self.get(path)
        return None

    def send(self, verb: str, path: str, **body: object) -> Any:
        return self.requestJsonAndCheck(verb, path, input=body or None)[1]

    def pages(self, path: str, under: str = "items", **query: str | int) -> Iterator[Any]:
        """Every item of a list, which some endpoints wrap in an object `under` a key."""
        as_json: Any = lambda requester, headers, item: item  # noqa: E731
        return iter(PaginatedList(as_json, self, path, query, list_item=under))

    def requestJsonAndCheck(self, verb: str, url: str, *args: Any, **options: Any) -> Any:
        request = super().requestJsonAndCheck

        def attempt() -> Any:
            with _classified_errors(f"{verb} {url.removeprefix(self.base_url)}"):
                return request(verb, self._on_own_host(url), *args, **options)

        if verb == "GET":
            return repeatable(attempt)
        self.before_write()
        return attempt()

    def requestJson(self, verb: str, url: str, *args: Any, **options: Any) -> Any:
        """Handle the 307 for a write to a renamed repository, which PyGithub takes for success."""
        status, headers, body = super().requestJson(verb, url, *args, **options)
        if status != 307:
            return status, headers, body
        return super().requestJson(verb, self._on_own_host(headers["location"]), *args, **options)

    def _on_own_host(self, url: str) -> str:
        """Behind a proxy, the links in GitHub's answers name a host that PyGithub would refuse."""
        link, own = urlsplit(url), urlsplit(self.base_url)
        return link._replace(scheme=own.scheme, netloc=own.netloc).geturl() if link.netloc else url

    def graphql_query(self, query: str, variables: dict[str, Any]) -> Any:
        with _classified_errors("POST /graphql"):  # its errors come with status 200
            return super().graphql_query(query, variables)


@dataclass(frozen=True)
class Repo:
    """One repository, as the app or as a person's token sees it."""

    api: Api
    name: str  # OWNER/NAME
    login: Callable[[], str]  # who Tenet's comments are from
    _writers: dict[str, bool] = field(default_factory=dict, init=False)

    @property
    def path(self) -> str:
        return f"/repos/{self.name}"

    @property
    def github(self) -> Repository:
        """PyGithub's object. It is lazy: `get_issue` and the like make no request themselves."""
        return Repository(self.api, url=self.path)

    def default_branch(self) -> str:
        return self.github.default_branch

    def folder(self, path: str) -> list[ContentFile]:
        """A folder of the default branch. Empty if there is none. Reading `content` fetches it."""
        with ignore_refusal(404):
            found = self.github.get_contents(path)
            return found if isinstance(found, list) else []
        return []

    def may_write(self, login: str) -> bool:
        """GitHub is asked once for each person: this object lasts no longer than one job."""
        if login not in self._writers:
            permission = "none"
            with ignore_refusal(404):
                permission = self.github.get_collaborator_permission(login)
            self._writers[login] = permission in ("admin", "write")
        return self._writers[login]


def json_of(listed: GithubObject) -> dict[str, Any]:
    """An item as its list gave it. PyGithub's `raw_data` would fetch each item again."""
    return dict(listed._rawData)


@contextmanager
def ignore_refusal(*statuses: int) -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        if refusal.status not in statuses:
            raise


def network_fault(error: BaseException) -> str:
    """The cause in plain words. `requests` wraps it in the reprs of several other exceptions."""
    while cause := error.__cause__ or error.__context__:
        error = cause
    if isinstance(error, TimeoutError):
        return "the request timed out."
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({error.verify_message})."
    if isinstance(error, OSError) and error.strerror:
        return f"{one_line(error.strerror)}."
    return "the connection ended without a complete answer."


@contextmanager
def _classified_errors(request: str) -> Iterator[None]:
    try:
        yield
    except GithubException as error:
        raise _classify(request, error) from None
    except (OSError, JSONDecodeError) as error:  # network errors, and a truncated answer
        raise Unavailable(f"GitHub did not answer {request}: {network_fault(error)}") from None


def _classify(request: str, error: GithubException) -> TenetError:
    data = error.data if isinstance(error.data, dict) else {}
    details = [e.get("message", "") if isinstance(e, dict) else e for e in data.get("errors", ())]
    said = service_message(
        " ".join(map(str, [data.get("message", ""), *details])), error.status, 500
    )
    message = f"GitHub answered {request} with {error.status}: {said}"
    wait = _retry_after({name.lower(): value for name, value in (error.headers or {}).items()})
    # GraphQL reports its rate limit with status 200, which PyGithub turns into 400.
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

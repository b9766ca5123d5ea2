"""Why a request got no answer, and whether trying again can help."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ..errors import TenetError
from ..stop import Interruption
from ..text import service_message

if TYPE_CHECKING:
    from anthropic import APIStatusError

LONGEST_OUTAGE = 3600
SPEND_CAPS = ("enforced_spend_limit_reached", "contract_spend_limit_reached")
# No credit, and a limit that the user set, come as a 400 that only its text tells apart.
OUT_OF_MONEY = ("credit balance", "API usage limit")
WORKSPACE_HEADER = "anthropic-workspace-id"
WORKSPACE_FIX = (
    "Give the ID of a workspace that this key may use (wrkspc_…, in Anthropic's console): "
    "beside the key on Tenet's pages, or in ANTHROPIC_WORKSPACE_ID."
)
# An error in mid-stream comes with status 200, and only its type tells what it is.
STREAM_STATUS = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
}
FIXES = {
    401: "Set ANTHROPIC_API_KEY to a valid key.",
    402: "Add credit to the account, or raise its spend limit, in Anthropic's console.",
    403: "Use an API key that may use this model.",
    404: "Check `model` under [coder], and ANTHROPIC_BASE_URL if it is set.",
}


class ModelError(TenetError):
    """The model gave no answer."""


class Outage(ModelError):
    """A temporary failure: the same request may work in `retry_after` seconds."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class NoReply(Outage):
    """The request was sent, and nothing says whether it took effect."""


class NotFound(ModelError):
    """The API knows no such model, batch or path."""


class Postponed(Interruption):
    """An outage after which the job is queued again. It fails neither the round nor the run."""

    def __init__(self, outage: Outage) -> None:
        super().__init__(str(outage))
        self.retry_after = outage.retry_after


class OutOfTime(ModelError):
    """The deadline came before the answer."""


class WrongWorkspace(ModelError):
    """The key needs a workspace's id, or may not use the one that was given."""


class TooLong(ModelError):
    """The request does not fit the model's context window."""


@contextmanager
def explained_errors(model: str) -> Iterator[None]:
    """Turn the errors of a request that is not streamed into ModelErrors."""
    import anthropic
    import httpx2

    try:
        yield
    except anthropic.APIStatusError as error:
        raise explain(error, model) from None
    # The last two come from a body that breaks off, or that is not what the API would send.
    except (anthropic.AnthropicError, httpx2.HTTPError, ValueError) as error:
        unsent = isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout)
        raise (Outage if unsent else NoReply)(f"Anthropic's API did not answer: {error}") from None


def explain(error: "APIStatusError", model: str) -> ModelError:
    status, said = error.status_code, service_message(error.api_message, error.status_code)
    if status == 200:
        status = STREAM_STATUS.get(error.type or "", 500)
    cause = f"Anthropic's API answered {error.type or status} for {model}: {said.rstrip('.')}."
    if error.error_code in SPEND_CAPS or any(words in said for words in OUT_OF_MONEY):
        status = 402
    if WORKSPACE_HEADER in said or (status in (403, 404) and "workspace" in said.lower()):
        return WrongWorkspace(f"{cause} {WORKSPACE_FIX}")
    if status in (408, 409, 429) or status >= 500:
        return Outage(cause, _seconds(error.response.headers.get("retry-after", "")))
    if status == 413 or "prompt is too long" in said:
        return TooLong(f"{cause} Use a model with a larger context window.")
    kind = NotFound if status == 404 else ModelError
    return kind(f"{cause} {FIXES.get(status, 'Check `model` and `effort` under [coder].')}")


def _seconds(retry_after: str) -> float:
    is_number = retry_after.replace(".", "", 1).isdecimal()
    return min(float(retry_after), LONGEST_OUTAGE) if is_number else 0

"""A step of the night. One that fails is reported, and the rest go on."""

import logging
from collections.abc import Callable

from ..errors import TenetError
from ..records import Record
from ..text import one_line

log = logging.getLogger(__name__)


class StepResult(Record):
    ok: bool
    text: str


def attempt(work: Callable[[], str]) -> StepResult:
    try:
        return StepResult(ok=True, text=work())
    except Exception as error:
        return StepResult(ok=False, text=explain(error))


def explain(error: Exception) -> str:
    """One line for the report. An error that nobody foresaw is also logged in full."""
    if isinstance(error, TenetError):
        return one_line(str(error), 1000)
    log.error("A step of the night failed", exc_info=error)
    return one_line(f"{type(error).__name__}: {error}", 1000)

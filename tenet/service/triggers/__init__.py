"""Every webhook event that Tenet acts on. A new one is a module here and a line in this list."""

from contextlib import suppress

from pydantic import ValidationError
from pydantic_core import from_json

from .base import Trigger
from .closed import IssueWithdrawn, PullChanged
from .comment import IssueComment
from .cues import BasePushed, StatusSet, SuiteCompleted
from .dispatch import BuildDispatch, RunDispatch
from .installation import AppInstalled, RepositoriesChosen, RepositoryChanged
from .label import IssueLabel
from .night import BacklogLabel, NightDispatch
from .review import ReviewSubmitted

TRIGGERS: tuple[type[Trigger], ...] = (
    AppInstalled,
    BacklogLabel,
    BasePushed,
    BuildDispatch,
    IssueComment,
    IssueLabel,
    IssueWithdrawn,
    NightDispatch,
    PullChanged,
    RepositoriesChosen,
    RepositoryChanged,
    ReviewSubmitted,
    RunDispatch,
    StatusSet,
    SuiteCompleted,
)


def triggered(event: str, body: bytes) -> list[Trigger]:
    """What a delivery asks for. Raises ValueError if it might matter and is not JSON."""
    kinds = [kind for kind in TRIGGERS if kind.event == event]
    payload = from_json(body) if kinds else None
    found = []
    for kind in kinds:
        with suppress(ValidationError):  # another action, with other fields
            found.append(kind.model_validate(payload))
    return [trigger for trigger in found if trigger.wanted()]

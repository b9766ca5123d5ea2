"""Every webhook event that Tenet acts on. A new one is a class here and a line in this list."""

from contextlib import suppress

from pydantic import ValidationError
from pydantic_core import from_json

from .base import Trigger
from .comment import CommentCreated, ReviewSubmitted
from .dashboard import BoxTicked, IssueStateChanged
from .dispatch import Dispatch
from .installation import InstallationChanged, RepositoriesChosen, RepositoryChanged
from .issue import IssueLabeled, IssueWithdrawn
from .pull import BasePushed, PullChanged, StatusSet, SuiteCompleted

TRIGGERS: tuple[type[Trigger], ...] = (
    BasePushed,
    BoxTicked,
    CommentCreated,
    Dispatch,
    InstallationChanged,
    IssueLabeled,
    IssueStateChanged,
    IssueWithdrawn,
    PullChanged,
    RepositoriesChosen,
    RepositoryChanged,
    ReviewSubmitted,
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

"""A write describes a wanted state on GitHub. Sending it twice is the same as sending it once."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from ...records import Record
from ..client import Refused, Repo, ignore_refusal

T = TypeVar("T")


@dataclass(frozen=True)
class Sent:
    remote_id: int | None = None  # handed to the next write with the same key
    url: str = ""
    then: "Sequence[Write]" = ()  # follow-up writes, which needed this one's result


class Write(Record):
    @property
    @abstractmethod
    def key(self) -> str:
        """What is written to, within a repository. A newer write to it replaces an unsent one."""

    @abstractmethod
    def send(self, repo: Repo, remote_id: int | None) -> Sent:
        """Without a `remote_id`, look for an earlier attempt's work before making anything."""

    def instead(self, refusal: Refused) -> "Sequence[Write]":
        """The writes to send instead if GitHub permanently refuses this one."""
        return ()


def marker(name: str) -> str:
    """The hidden first line of a body, by which Tenet finds it again."""
    return f"<!-- tenet:{name} -->\n"


def has_marker(body: str | None, name: str) -> bool:
    return (body or "").startswith(marker(name).strip())


def edit_existing(
    remote_id: int | None, find: Callable[[], int | None], edit: Callable[[int], T]
) -> T | None:
    """Edit what an earlier write made, and return it. None if there is no such thing."""
    if remote_id:
        with ignore_refusal(404, 410):  # somebody deleted it
            return edit(remote_id)
    found = find()
    return edit(found) if found else None

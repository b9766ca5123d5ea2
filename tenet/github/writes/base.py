"""A write says what should stand on GitHub. Sending it twice leaves the same as sending it once."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ...records import Record
from ..client import Refused, Repo


@dataclass(frozen=True)
class Sent:
    remote_id: int | None = None  # handed to the next write with the same key
    url: str = ""
    then: "Sequence[Write]" = ()  # what could not be written before this one's answer was known


class Write(Record):
    @property
    @abstractmethod
    def key(self) -> str:
        """What is written to, within a repository. A newer write to it replaces an unsent one."""

    @abstractmethod
    def send(self, repo: Repo, remote_id: int | None) -> Sent:
        """Without a `remote_id`, look for an earlier attempt's work before making anything."""

    def instead(self, refusal: Refused) -> "Sequence[Write]":
        """What to write where GitHub refuses this for good."""
        return ()


def marker(name: str) -> str:
    """The hidden first line of a body, by which Tenet finds it again."""
    return f"<!-- tenet:{name} -->\n"


def has_marker(item: Any, name: str) -> bool:
    return bool((item.get("body") or "").startswith(marker(name).strip()))


def edit_existing(
    repo: Repo, folder: str, remote_id: int | None, find: Callable[[], int | None], **fields: object
) -> Any:
    """Edit what an earlier write made, and return it. None if there is no such thing."""
    if remote_id:
        try:
            return repo.send("PATCH", f"{folder}/{remote_id}", **fields)
        except Refused as refusal:
            if refusal.status not in (404, 410):  # somebody deleted it
                raise
    found = find()
    return repo.send("PATCH", f"{folder}/{found}", **fields) if found else None

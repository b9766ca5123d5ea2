"""The commits between two others, and who made them."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

from ...text import listing, one_line
from .mirror import Mirror
from .repository import EMAIL, nul_split


@dataclass(frozen=True)
class Commit:
    id: str
    parents: tuple[str, ...]
    email: str  # the committer's
    author_email: str
    person: str
    message: str

    @property
    def own(self) -> bool:
        return self.email == EMAIL

    @property
    def is_merge(self) -> bool:
        return len(self.parents) > 1

    @property
    def subject(self) -> str:
        return one_line(self.message.partition("\n")[0])

    @property
    def trailer(self) -> str:
        """The last line of a message of Tenet's. A coder writes other lines, but never this one."""
        return self.message.rstrip().rpartition("\n")[2] if self.own else ""

    @property
    def fingerprint(self) -> str:
        """A hash of the message, which identifies a round's commit even after a rebase."""
        return hashlib.sha256(self.message.strip().encode()).hexdigest()[:16]


def commits(mirror: Mirror, base: str, head: str, *options: str) -> list[Commit]:
    """Oldest first."""
    # GitPython's Commit ignores `encoding`, and lists parents that a shallow clone lacks.
    layout = "--format=%H%n%P%n%ce%n%ae%n%an%n%B"
    log = mirror.raw("log", "-z", "--reverse", "--topo-order", layout, *options, f"{base}..{head}")
    rows = (row.split("\n", 5) for row in nul_split(log.decode(errors="replace")))
    return [Commit(id, tuple(parents.split()), *rest) for id, parents, *rest in rows]


def people(found: Iterable[Commit]) -> str:
    """Who besides Tenet made these commits. Empty if nobody did."""
    return listing(list(dict.fromkeys(c.person or "a person" for c in found if not c.own)))


def merge_base(mirror: Mirror, one: str, other: str) -> str:
    """Empty where they share no history."""
    with mirror.objects() as repo:
        return next((commit.hexsha for commit in repo.merge_base(one, other)), "")

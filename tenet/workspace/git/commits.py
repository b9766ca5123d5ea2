"""The commits between two others, and who made them."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

from ...text import listing, one_line
from .authorship import FORMER_EMAIL, Identity, looks_like_tenets
from .mirror import Mirror
from .repository import GitError, nul_split


@dataclass(frozen=True)
class Commit:
    id: str
    parents: tuple[str, ...]
    author: Identity
    message: str
    own: bool  # Tenet recorded it as one that it made

    @property
    def person(self) -> str:
        return self.author.name

    @property
    def looks_own(self) -> bool:
        return self.own or looks_like_tenets(self.author.email, self.message)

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
    return _logged(mirror, *options, f"{base}..{head}")


def commit_at(mirror: Mirror, name: str) -> Commit:
    return _logged(mirror, "-1", name)[0]


def _logged(mirror: Mirror, *selection: str) -> list[Commit]:
    # GitPython's Commit ignores `encoding`, and lists parents that a shallow clone lacks.
    layout = "--format=%H%n%P%n%ce%n%ae%n%an%n%B"
    log = mirror.raw("log", "-z", "--reverse", "--topo-order", layout, *selection)
    rows = [row.split("\n", 5) for row in nul_split(log.decode(errors="replace"))]
    own = mirror.own_commits.among([row[0] for row in rows])
    own |= _made_by_earlier_version(mirror, {r[0] for r in rows if r[2] == FORMER_EMAIL} - own)
    return [
        Commit(id, tuple(parents.split()), Identity(name, email), message, id in own)
        for id, parents, _, email, name, message in rows
    ]


def _made_by_earlier_version(mirror: Mirror, ids: set[str]) -> set[str]:
    """Those of these commits with the former address that a recorded head contains."""
    if not ids:
        return ids
    asked = "\n".join([*ids, *(f"^{head}" for head in mirror.own_commits.former_heads())])
    elsewhere = mirror.git("rev-list", "--ignore-missing", "--stdin", stdin=asked.encode())
    mirror.own_commits.add(found := ids - set(elsewhere.split()))
    return found


def people(found: Iterable[Commit]) -> str:
    """Who besides Tenet made these commits. Empty if nobody did."""
    return listing(list(dict.fromkeys(c.person or "a person" for c in found if not c.own)))


def merge_base(mirror: Mirror, one: str, other: str) -> str:
    """Empty where they share no history."""
    with mirror.objects() as repo:
        return next((commit.hexsha for commit in repo.merge_base(one, other)), "")


def apply_change(mirror: Mirror, old: str, new: str, target: str) -> str | None:
    """The tree of `target` with the change from `old` to `new`, by a three-way merge."""
    arrived = {entry.path for entry in mirror.changes(old, new)}
    arrived -= {entry.path for entry in mirror.changes(target, new)}
    start = mirror.tree_with(old, [e for e in mirror.changes(old, new) if e.path in arrived])
    patch = mirror.raw("diff-tree", "-r", "-p", "--binary", "--full-index", start, new)
    with mirror.index_of(target) as env:
        try:
            if patch:
                mirror.git("apply", "--cached", "--3way", stdin=patch, env=env)
            return mirror.git("write-tree", env=env)
        except GitError:
            return None

"""Whose name goes on Tenet's commits, and the record by which it knows them again.

Anyone can write any name, address or trailer into a commit, and in a checkout Tenet commits under
the user's own name. So a commit is Tenet's only if its id was recorded. Amending or rebasing a
commit changes its id, which makes it a person's.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass

# Earlier versions committed under this address, and recorded only the heads of their branches.
FORMER_EMAIL = "tenet@users.noreply.github.com"
MERGE_SUBJECT = "Merge today's base into this branch"  # a form that commit linters pass over
TENETS_WORDS = re.compile(rf"(?m)^Tenet-\w+: |\A{MERGE_SUBJECT}$")


@dataclass(frozen=True)
class Identity:
    name: str
    email: str

    def __str__(self) -> str:
        return f"{self.name} <{self.email}>"


# For commits that are never delivered, and for a user who has no git identity.
# No account can own an address under `.invalid`.
PLACEHOLDER = Identity("Tenet", "tenet@tenet.invalid")


class CommitRecord:
    """The commits that Tenet has made. This one is in memory; runs use a subclass in SQL."""

    def __init__(self) -> None:
        self._ids: set[str] = set()
        self._former_heads: set[str] = set()

    def add(self, ids: Collection[str]) -> None:
        self._ids.update(ids)

    def among(self, ids: Collection[str]) -> set[str]:
        return self._ids.intersection(ids)

    def add_former_head(self, head: str) -> None:
        self._former_heads.add(head)

    def former_heads(self) -> set[str]:
        """A commit with FORMER_EMAIL is Tenet's if one of these contains it."""
        return self._former_heads


def looks_like_tenets(author_email: str, message: str) -> bool:
    """True also after a person has amended or copied it. This must never permit a rewrite."""
    return author_email == FORMER_EMAIL or bool(TENETS_WORDS.search(message))

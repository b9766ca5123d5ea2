"""Marking the commits in which a writer's `/tenet revise` changed tests."""

from ..workspace.git.mirror import Mirror
from ..workspace.git.repository import EMAIL, nul_split

# It counts only as the last line: the coder writes part of a message, but never the end.
TRAILER = "Tenet-Revision: may change tests"


def last_revision(mirror: Mirror, base: str, head: str) -> str | None:
    """The newest marked commit. Later rounds are held to the tests as it left them."""
    log = mirror.raw("log", "-z", "--topo-order", "--format=%H%n%ce%n%B", f"{base}..{head}")
    for row in nul_split(log.decode(errors="replace")):
        commit, email, message = row.split("\n", 2)
        if email == EMAIL and message.rstrip().endswith(f"\n{TRAILER}"):
            return commit
    return None

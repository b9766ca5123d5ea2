"""What one commit changes in another, and the error by which the judge refuses a change."""

import re
from dataclasses import dataclass
from functools import cached_property

from ..errors import TenetError
from ..workspace.git.mirror import Mirror
from ..workspace.git.repository import ABSENT, EMAIL, Entry, nul_split

# It counts only as the last line: the coder writes part of a message, but never the end.
TRAILER = "Tenet-Revision: may change tests"


class Refusal(TenetError):
    """A tree can't be kept. The message is the verdict's reason; `output` is for the coder."""

    def __init__(self, reason: str, output: str = "") -> None:
        super().__init__(reason)
        self.output = output


@dataclass(frozen=True)
class Diff:
    mirror: Mirror
    old: str
    new: str

    @cached_property
    def entries(self) -> list[Entry]:
        return self.mirror.changes(self.old, self.new)

    @property
    def paths(self) -> list[str]:
        return [entry.path for entry in self.entries]

    def contents(self, path: str) -> tuple[bytes, bytes]:
        """A changed file before and after. Empty where it is absent, or no regular file."""
        before, after = (side[path] for side in self._sides)
        blob = self.mirror.blob
        return blob(before.blob) if before.is_file else b"", blob(
            after.blob
        ) if after.is_file else b""

    @cached_property
    def _sides(self) -> list[dict[str, Entry]]:
        undone = self.mirror.changes(self.new, self.old)
        return [{entry.path: entry for entry in side} for side in (undone, self.entries)]

    @cached_property
    def added(self) -> dict[str, str]:
        """Each file's new lines. What only moved within the change is not new."""
        patch = self.mirror.patch(self.old, self.new, "--text", "-U0", "--no-renames")
        sections = re.split(r"(?m)^diff --git .*\n", patch)[1:]
        paths = [entry.path for entry in self.entries for _ in range(_sections(entry))]
        hunks = [section.partition("\n@@")[2] for section in sections]
        removed = {line.strip() for each in hunks for line in _marked("-", each)}
        return {
            path: "\n".join(line for line in _marked("+", each) if line.strip() not in removed)
            for path, each in zip(paths, hunks, strict=True)
        }


def _sections(entry: Entry) -> int:
    """Git shows a file that becomes a link as a deletion and an addition."""
    changes_type = (
        ABSENT not in (entry.mode, entry.old_mode) and entry.mode[:3] != entry.old_mode[:3]
    )
    return 2 if changes_type else 1


def _marked(sign: str, hunks: str) -> list[str]:
    return [line[1:] for line in hunks.split("\n") if line.startswith(sign)]


def last_revision(mirror: Mirror, base: str, head: str) -> str | None:
    """The newest marked commit. Later rounds are held to the tests as it left them."""
    log = mirror.raw("log", "-z", "--topo-order", "--format=%H%n%ce%n%B", f"{base}..{head}")
    for row in nul_split(log.decode(errors="replace")):
        commit, email, message = row.split("\n", 2)
        if email == EMAIL and message.rstrip().endswith(f"\n{TRAILER}"):
            return commit
    return None

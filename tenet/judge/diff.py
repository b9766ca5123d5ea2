"""What one commit changes in another, and the error by which the judge refuses a change."""

import re
from dataclasses import dataclass
from functools import cached_property

from ..errors import TenetError
from ..workspace.git.commits import commits
from ..workspace.git.mirror import Mirror
from ..workspace.git.repository import ABSENT, Entry

# Marks a commit in which a writer's `/tenet revise` changed tests.
REVISION_TRAILER = "Tenet-Revision: may change tests"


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

    @cached_property
    def created(self) -> set[str]:
        return {entry.path for entry in self.entries if entry.old_mode == ABSENT}

    @cached_property
    def undo(self) -> list[Entry]:
        """The changed paths as the old commit has them."""
        return self.mirror.changes(self.new, self.old)

    @property
    def last_revision(self) -> str | None:
        """The newest commit with REVISION_TRAILER. Later rounds must pass its tests."""
        found = reversed(commits(self.mirror, self.old, self.new))
        return next((commit.id for commit in found if commit.trailer == REVISION_TRAILER), None)

    def contents(self, path: str) -> tuple[bytes, bytes]:
        """A changed file before and after. Empty where it is absent, or no regular file."""
        entries = (side[path] for side in self._by_path)
        before, after = (self.mirror.blob(e.blob) if e.is_file else b"" for e in entries)
        return before, after

    @cached_property
    def _by_path(self) -> list[dict[str, Entry]]:
        return [{entry.path: entry for entry in side} for side in (self.undo, self.entries)]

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

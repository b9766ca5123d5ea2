"""The text of each changed file, before and after."""

import posixpath
import re
from collections.abc import Mapping

from tenet.judge.diff import Diff
from tenet.workspace.git.repository import ABSENT, SUBMODULE, Entry

LONGEST = 8_000_000

Texts = Mapping[str, tuple[str, str]]


def changed_texts(diff: Diff, workdir: str = ".") -> Texts:
    """By path from `workdir`. A file that is not there is empty."""

    def text(entry: Entry) -> str:
        content = b"" if entry.mode in (ABSENT, SUBMODULE) else diff.mirror.read(entry, LONGEST)
        return re.sub(r"\r\n?", "\n", content.decode("utf-8-sig", "replace"))

    old = {entry.path: entry for entry in diff.mirror.changes(diff.new, diff.old)}
    return {
        posixpath.relpath(entry.path, workdir): (text(old[entry.path]), text(entry))
        for entry in diff.entries
    }

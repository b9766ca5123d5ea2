"""What `.gitattributes` asks for. Git converts line endings itself, and runs no filter."""

import posixpath
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from .mirror import Mirror
from .repository import ISOLATED, Entry, Repository, nul_joined, nul_split

NAME = ".gitattributes"
LINE_ENDINGS = ("text", "eol", "crlf")
ONLY_LINE_ENDINGS = "* -ident -working-tree-encoding\n"
# A filter is defined in git's configuration, so with none at all there is no filter to run.
NO_CONFIG = {"GIT_CONFIG_COUNT": "0", "GIT_CONFIG_PARAMETERS": "", "GIT_ATTR_NOSYSTEM": "1"}


def is_attributes(path: str) -> bool:
    return path.endswith(NAME) and posixpath.basename(path) == NAME


@contextmanager
def work_tree(mirror: Mirror, work: Path, index: Path) -> Iterator[Repository]:
    """Git in `work`, on the mirror's objects. Unlike the mirror, it converts line endings."""
    with tempfile.TemporaryDirectory() as folder:
        for name in ("refs", "info"):
            Path(folder, name).mkdir()
        Path(folder, "HEAD").write_text("ref: refs/heads/main\n")
        Path(folder, "info/attributes").write_text(ONLY_LINE_ENDINGS)
        places = {
            "GIT_DIR": folder,
            "GIT_WORK_TREE": str(work),
            "GIT_INDEX_FILE": str(index),
            "GIT_OBJECT_DIRECTORY": str(mirror.path / "objects"),
        }
        repository = Repository(work, ISOLATED | NO_CONFIG | places)
        repository.before_command = mirror.before_command
        yield repository


@dataclass(frozen=True)
class Attributes:
    """The `.gitattributes` files of one tree."""

    mirror: Mirror
    files: tuple[Entry, ...]

    @classmethod
    def of(cls, mirror: Mirror, files: Mapping[str, Entry]) -> "Attributes":
        return cls(mirror, ()).after(files[path] for path in files if is_attributes(path))

    def after(self, changes: Iterable[Entry]) -> "Attributes":
        latest = {e.path: e for e in (*self.files, *changes) if is_attributes(e.path)}
        kept = (Entry(path, e.mode, e.blob) for path, e in sorted(latest.items()) if e.is_file)
        return replace(self, files=tuple(kept))

    def in_lfs(self, paths: Collection[str]) -> list[str]:
        if not (paths and any(b"filter=lfs" in self.mirror.read(file) for file in self.files)):
            return []
        return [path for path, _, value in self._values(paths, "filter") if value == "lfs"]

    def other_line_endings(self, other: "Attributes", paths: Collection[str]) -> set[str]:
        """The paths whose line endings `other` sets differently."""
        if other == self:
            return set()
        differing = self._values(paths, *LINE_ENDINGS) ^ other._values(paths, *LINE_ENDINGS)
        return {path for path, _, _ in differing}

    def normalized(self, entries: list[Entry], old: Mapping[str, Entry]) -> list[Entry]:
        """The entries that differ from `old`, with the line endings that `git add` would store."""
        changed = {e.path: e for e in entries if not e.same_as(old.get(e.path))}
        files = [e for e in changed.values() if e.is_file] if self.files else []
        if crlf := [e for e in files if b"\r\n" in self.mirror.blob(e.blob)]:
            for path, blob in self._added(crlf, old).items():
                changed[path] = replace(changed[path], blob=blob)
        return [e for e in changed.values() if not e.same_as(old.get(e.path))]

    def _added(self, entries: list[Entry], old: Mapping[str, Entry]) -> dict[str, str]:
        paths = [entry.path for entry in entries]
        with self._written(entries) as git:
            # With `text=auto`, git keeps CRLF in a file that has it in the index.
            git.stage([old[path] for path in paths if path in old and old[path].is_file])
            git.git("update-index", "--add", "-z", "--stdin", stdin=nul_joined(paths))
            rows = (row.split("\t", 1) for row in nul_split(git.git("ls-files", "-sz")))
            return {path: head.split()[1] for head, path in rows}

    def _values(self, paths: Collection[str], *names: str) -> set[tuple[str, str, str]]:
        with self._written([]) as git:
            asked = nul_joined(list(paths))
            fields = nul_split(git.git("check-attr", "-z", "--stdin", *names, stdin=asked))
        return set(zip(fields[::3], fields[1::3], fields[2::3], strict=True))

    @contextmanager
    def _written(self, entries: list[Entry]) -> Iterator[Repository]:
        """A work tree with only these entries and the attributes, whatever the tree's size."""
        with tempfile.TemporaryDirectory() as folder:
            (work := Path(folder, "work")).mkdir()
            for entry in (*self.files, *entries):
                if ".." not in entry.path.split("/"):  # git can store such a tree
                    (work / entry.path).parent.mkdir(parents=True, exist_ok=True)
                    (work / entry.path).write_bytes(self.mirror.blob(entry.blob))
            with work_tree(self.mirror, work, Path(folder, "index")) as git:
                yield git

"""Finds the files that a command writes, and restores the disk afterwards."""

from __future__ import annotations

import shutil
import subprocess
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from os import scandir
from pathlib import Path

from ...sandbox.paths import git_paths

SKIPPED_FOLDERS = frozenset({"node_modules", ".git", ".venv", "venv", "__pycache__"})
FOLDER = 0  # used as every folder's change time, since only changes to files matter
STRAY = "stray:"  # marks a file written outside the folders that a Snapshot restores
LARGEST_SAVED = 1 << 22


def scan(root: str, skipped: Collection[str] = SKIPPED_FOLDERS) -> Iterator[tuple[str, int]]:
    """Each path with its ctime, which unlike the mtime can't be set by a process."""
    with suppress(OSError), scandir(root) as entries:
        for entry in entries:
            if not entry.is_dir(follow_symlinks=False):
                yield entry.path, entry.stat(follow_symlinks=False).st_ctime_ns
            else:
                yield entry.path, FOLDER
                if entry.name not in skipped:
                    yield from scan(entry.path, skipped)


def file_head(path: str) -> str:
    with suppress(OSError):
        if Path(path).is_file():
            with Path(path).open("rb") as file:
                return file.read(4000).decode(errors="replace")
    return ""


class Snapshot:
    """The state of the project's folder and the temporary folders, for restoring them."""

    def __init__(self, temporary: Iterable[str]) -> None:
        self._roots = [str(Path.cwd()), *temporary]
        self.times = self._scan()
        # Git brings back the tracked files, but not those that a build made.
        tracked = {f"{Path.cwd()}/{name}" for name in git_paths("ls-files")}
        self._saved = {
            str(file): (file.read_bytes(), file.stat().st_mode)
            for file in map(Path, self.times.keys() - tracked)
            if file.is_file() and file.stat().st_size < LARGEST_SAVED
        }

    def changes(self) -> dict[str, int | None]:
        """The paths that differ now, each with its time of change, or None if it is gone."""
        now = self._scan()
        paths = sorted({path for path, _ in now.items() ^ self.times.items()})
        return {path: now.get(path) for path in paths if not path.endswith("__pycache__")}

    def restore(self, paths: Collection[str]) -> None:
        for path in paths:
            if self.times.get(path) != FOLDER:
                shutil.rmtree(path, ignore_errors=True)
                with suppress(OSError):
                    Path(path).unlink()
        for path in paths:
            with suppress(OSError):
                self._restore_path(path)
        self.times = self._scan()

    def _restore_path(self, path: str) -> None:
        if self.times.get(path) == FOLDER:
            Path(path).mkdir(parents=True, exist_ok=True)
        elif path in self._saved:
            content, mode = self._saved[path]
            Path(path).write_bytes(content)
            Path(path).chmod(mode)
        elif path in self.times:
            subprocess.run(["git", "checkout", "-q", "--", path], capture_output=True)

    def _scan(self) -> dict[str, int]:
        return _times(self._roots, SKIPPED_FOLDERS)


class StrayFileWatcher:
    """Watches every writable folder. This is too slow to do between timed runs."""

    def __init__(self, temporary: Iterable[str]) -> None:
        top = next((p for p in Path.cwd().parents if (p / ".git").exists()), Path.cwd())
        self._roots = {*temporary, str(Path.home()), str(top)}
        self._times = _times(self._roots, ())

    def written(self) -> list[str]:
        """The files written since the last call, except bytecode and git's index."""
        before, self._times = self._times, _times(self._roots, ())
        changed = (p for p, time in self._times.items() if time not in (FOLDER, before.get(p)))
        return [path for path in changed if not _is_bytecode_or_git_index(path)]


def _times(roots: Iterable[str], skipped: Collection[str]) -> dict[str, int]:
    return {path: time for root in roots for path, time in scan(root, skipped)}


def _is_bytecode_or_git_index(path: str) -> bool:
    file = Path(path)
    source = file.parent.parent / f"{file.name.partition('.')[0]}.py"
    compiled = file.parent.name == "__pycache__" and file.suffix == ".pyc" and source.exists()
    return compiled or path.endswith("/.git/index")

"""Recognising a full disk, which SQLite, git and Python each report in a way of their own."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from ..errors import TenetError

FULL_BYTES = 1024 * 1024
SAYS_FULL = ("No space left on device", "Disk quota exceeded", "database or disk is full")
were_full: set[Path] = set()  # the folders that this process has found on a full disk


def note_if_full(folder: Path) -> None:
    """Call it before a clean-up, which would make room again."""
    were_full.update(path for path, free in _free_bytes([folder]) if free < FULL_BYTES)


def full_folder(error: BaseException, folders: Iterable[Path]) -> Path | None:
    """Which of these folders is on a full disk, if that explains the error.

    The error's text is not enough: SQLite may say "disk I/O error", and git "unable to write".
    """
    room = dict(_free_bytes(folders))
    room |= {f: 0 for f in room if any(path.is_relative_to(f) for path in were_full)}
    causes = [c for c in _causes(error) if isinstance(c, OSError | sqlite3.Error | TenetError)]
    said = [str(cause) for cause in causes if any(words in str(cause) for words in SAYS_FULL)]
    suspects = [folder for folder in room if said or room[folder] < FULL_BYTES]
    named = [folder for folder in suspects if any(f"{folder}/" in text for text in said)]
    return min(named or suspects, key=room.__getitem__, default=None)


def _free_bytes(folders: Iterable[Path]) -> Iterator[tuple[Path, int]]:
    for folder in folders:
        with suppress(OSError):
            existing = next(path for path in (folder, *folder.parents) if path.exists())
            disk = os.statvfs(existing)
            out_of_inodes = disk.f_files and not disk.f_favail
            if not disk.f_flag & os.ST_RDONLY:
                yield folder, 0 if out_of_inodes else disk.f_bavail * disk.f_frsize


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__context__

"""Paths, scratch folders, locks between processes, and safe access to what sandboxes wrote."""

import fcntl
import hashlib
import json
import os
import posixpath
import shutil
import stat
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from io import BufferedReader
from itertools import accumulate
from pathlib import Path

from ..parallel import POLL_SECONDS, in_worker, raise_if_abandoned
from .disk import note_if_full


@contextmanager
def locked(path: Path, mode: int = fcntl.LOCK_EX) -> Iterator[int]:
    """Hold a file lock, and yield its descriptor. The kernel releases it if the process dies."""
    try:
        # Linux refuses O_CREAT on another user's file in a shared temporary folder.
        descriptor = os.open(path, os.O_RDONLY)
    except FileNotFoundError:
        descriptor = os.open(path, os.O_RDONLY | os.O_CREAT, 0o644)
    try:
        _lock(descriptor, mode)
        yield descriptor
    finally:
        os.close(descriptor)


def _lock(descriptor: int, mode: int) -> None:
    """No signal could end a worker thread's wait in the kernel, so it asks again and again."""
    while in_worker() and not mode & fcntl.LOCK_NB:
        with suppress(BlockingIOError):
            return fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
        raise_if_abandoned()
        time.sleep(POLL_SECONDS)
    return fcntl.flock(descriptor, mode)


@contextmanager
def one_at_a_time(path: Path) -> Iterator[None]:
    """A lock that leaves no file."""
    while True:
        with locked(path) as descriptor:
            if not os.fstat(descriptor).st_nlink:  # its last holder removed it during the wait
                continue
            try:
                yield
            finally:
                path.unlink(missing_ok=True)
            return


def unlock_tree(path: Path) -> None:
    """Restore the owner's permissions, which code in a sandbox may have removed."""
    subprocess.run(["chmod", "-R", "u+rwX", path], check=False, start_new_session=True)


def remove_tree(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        unlock_tree(path)
        subprocess.run(["rm", "-rf", path], check=False, start_new_session=True)


@contextmanager
def scratch(parent: Path) -> Iterator[Path]:
    parent.mkdir(parents=True, exist_ok=True)
    # While this is held, the sweeper leaves the repository's layers alone.
    with locked(parent, fcntl.LOCK_SH):
        folder = Path(tempfile.mkdtemp(dir=parent))
        try:
            yield folder
        finally:
            note_if_full(parent)
            remove_tree(folder)


def disk_usage(path: Path) -> int:
    said = subprocess.run(["du", "-sxB1", "--", path], capture_output=True, start_new_session=True)
    return int(said.stdout.partition(b"\t")[0] or 0)


@contextmanager
def _folder_inside(root: Path, path: str) -> Iterator[tuple[int | None, str]]:
    """A descriptor of the folder that holds `path`, and the name in it.

    A sandbox wrote under `root` and may be writing still, so no link on the way is followed.
    """
    *folders, name = path.split("/")
    with ExitStack() as stack:
        parent = None
        for folder in (str(root), *folders):
            parent = os.open(folder, os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
            stack.callback(os.close, parent)
        yield parent, name


def _open_in(parent: int | None, name: str) -> BufferedReader:
    return os.fdopen(os.open(name, os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent), "rb")


def read_inside(root: Path, path: str, limit: int) -> tuple[bytes, int]:
    """At most `limit` bytes of a file, or a link's target, and its mode."""
    with _folder_inside(root, path) as (parent, name):
        mode = os.lstat(name, dir_fd=parent).st_mode
        if stat.S_ISLNK(mode):
            return os.fsencode(os.readlink(name, dir_fd=parent)), mode
        with _open_in(parent, name) as file:
            return file.read(min(limit, os.fstat(file.fileno()).st_size)), mode


def same_inside(root: Path, path: str, original: Path) -> bool:
    """Whether both are regular files with the same bytes and executable bit. They may be large."""
    with _folder_inside(root, path) as (parent, name):
        both = os.lstat(name, dir_fd=parent), original.lstat()
        facts = {(stat.S_ISREG(it.st_mode), it.st_mode & 0o100, it.st_size) for it in both}
        if len(facts) > 1 or not stat.S_ISREG(both[0].st_mode):
            return False
        with _open_in(parent, name) as file, original.open("rb") as other:
            chunks = iter(lambda: other.read(1 << 20), b"")
            return all(file.read(len(chunk)) == chunk for chunk in chunks)


def is_under(path: str, *roots: str) -> bool:
    return "." in roots or f"{path}/".startswith(tuple(f"{root}/" for root in roots))


def paths_under(paths: Iterable[str], *roots: str) -> list[str]:
    """The paths that are under any of the roots."""
    prefixes = "" if "." in roots else tuple(f"{root}/" for root in roots)
    return [path for path in paths if path.startswith(prefixes) or path in roots]


def parents(path: str) -> list[str]:
    """The folders above a path in a repository, outermost first."""
    return list(accumulate(path.split("/")[:-1], posixpath.join))


def digest(*facts: object) -> str:
    """A cache key for values that JSON can hold."""
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()

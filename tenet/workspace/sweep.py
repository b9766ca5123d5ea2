"""Keeping TENET_HOME under its quota. All that is removed here can be made again."""

import fcntl
import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from .files import disk_usage, locked, remove_tree, scratch
from .sandbox.cgroups import cgroup_parents

DAY = 86_400
KEPT_DAYS = 30
CACHES = ("trees", "setups", "lfs", "evals")  # the folders of each repository that are swept


def sweep(home: Path, quota_bytes: float, unwanted: Collection[str] = ()) -> None:
    """Remove what dead runs left, then the longest unused caches. Skip repositories in use."""
    for folder in (folder for folder in home.glob("repositories/*") if folder.name in unwanted):
        _discard(folder, folder)
    folders = list(home.glob("repositories/*"))
    for folder in (home, *folders):
        with _idle(folder) as idle:
            for left in [*folder.glob("scratch/*"), *folder.glob("unconfined/*")] if idle else ():
                remove_tree(left)
    used, now = disk_usage(home / "repositories"), time.time()
    caches = [(path, folder) for folder in folders for path in _caches(folder, now)]
    for path, folder in sorted(caches, key=lambda cache: (cache[0] == cache[1], _used(cache[0]))):
        if used > quota_bytes or now - _used(path) > KEPT_DAYS * DAY:
            used -= _discard(path, folder)
    for tool in home.glob("tools/*/[!.]*"):  # each run touches those that it uses
        if now - _used(tool) > KEPT_DAYS * DAY:
            with scratch(home / "scratch") as trash:
                tool.rename(trash / tool.name)
    for group in (group for parent in cgroup_parents() for group in parent.glob("tenet-*-*")):
        with suppress(OSError, ValueError):
            if not psutil.pid_exists(int(group.name.split("-")[1])):
                group.rmdir()


def sweep_daily(home: Path, quota_bytes: float) -> bool:
    """Sweep at most once a day, for the CLI, which has no scheduler. Returns whether it did."""
    stamp = home / "swept"
    if due := time.time() - _used(stamp) > DAY:
        stamp.touch()
        sweep(home, quota_bytes)
    return due


def _caches(folder: Path, now: float) -> list[Path]:
    layers = [path for kind in CACHES for path in folder.glob(f"{kind}/*/")]
    # A run uses its mirror before and after it has a scratch folder.
    return layers + [folder] * (now - _used(folder) > DAY)


def _discard(path: Path, folder: Path) -> int:
    with _idle(folder) as idle:
        if not (idle and path.exists()):
            return 0
        size = disk_usage(path)
        # Moved first, so that a crash can't leave half a layer under its name.
        trash = folder.parent.parent / "scratch" if path == folder else folder / "scratch"
        trash.mkdir(exist_ok=True)
        remove_tree(path.rename(trash / f"old-{path.name}"))
        return size


def _used(path: Path) -> float:
    """Layers are touched when used, and so is a repository's lock."""
    stamp = path / "fetch.lock" if (path / "fetch.lock").exists() else path
    return stamp.stat().st_mtime if stamp.exists() else 0


@contextmanager
def _idle(folder: Path) -> Iterator[bool]:
    with suppress(FileNotFoundError):
        (folder / "scratch").mkdir(exist_ok=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(folder / "scratch", fcntl.LOCK_EX | fcntl.LOCK_NB))
        except (BlockingIOError, FileNotFoundError):
            yield False
        else:
            yield True

"""Finding the cgroups under which a sandbox can be given limits."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

CGROUPS = Path("/sys/fs/cgroup")
CONTROLLERS = ("memory", "pids")
LEAF = "service"  # the name that the documented unit gives to DelegateSubgroup=


@cache
def cgroup_parents() -> tuple[Path, ...]:
    """Where this process may make cgroups that limit memory or processes."""
    found = []
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controller, path = line.split(":", 2)
        own = CGROUPS / controller / path.lstrip("/")
        if controller in CONTROLLERS:
            found.append(own)
        elif not controller and (parent := unified_parent(own)):
            found.append(parent)
    return tuple(parent for parent in found if os.access(parent / "cgroup.procs", os.W_OK))


def unified_parent(own: Path) -> Path | None:
    """In version 2 a group with processes can't have limited children, so sandboxes go beside it.

    systemd enables no controller inside a group that it delegates. That is left to the service.
    """
    with suppress(OSError):
        if _is_delegated(own) and _members(own) <= _relatives():
            own = _move_into_leaf(own)  # systemd does this itself only from version 254
        if _is_delegated(own.parent):
            usable = _controllers(own.parent / "cgroup.controllers")
            (own.parent / "cgroup.subtree_control").write_text(" ".join(f"+{c}" for c in usable))
        if _controllers(own.parent / "cgroup.subtree_control"):
            return own.parent
    return None


def _is_delegated(group: Path) -> bool:
    """systemd marks such a group, from version 251. Write access alone would not show it."""
    with suppress(OSError):
        return os.getxattr(group, "user.delegate") == b"1"
    return False


def _controllers(file: Path) -> list[str]:
    return [name for name in file.read_text().split() if name in CONTROLLERS]


def _members(group: Path) -> set[int]:
    return set(map(int, (group / "cgroup.procs").read_text().split()))


def _relatives() -> set[int]:
    """A group that holds any other process was delegated to another program, and is left alone."""
    own = psutil.Process()
    return {each.pid for each in (own, *own.parents(), *own.children(recursive=True))}


def _move_into_leaf(group: Path) -> Path:
    (leaf := group / LEAF).mkdir(exist_ok=True)
    for pid in _members(group):
        with suppress(ProcessLookupError):
            (leaf / "cgroup.procs").write_text(str(pid))
    return leaf

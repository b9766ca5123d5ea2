"""Chooses which combinations of a job's matrix to follow."""

import itertools
import re
from collections.abc import Mapping
from typing import Any

from ...workspace.sandbox.toolchain import Toolchain
from .documents import as_list, as_table
from .expressions import Unknown, to_text

Combination = dict[str, Any]
MOST_COMBINATIONS = 256  # GitHub's own limit
OTHER_SYSTEM = re.compile(r"(?i)windows|macos|darwin|\bwin\d*\b|\bosx\b|-arm\b|arm64|aarch64|bsd")
UNUSUAL = re.compile(
    r"(?i)pypy|graal|nightly|beta|alpha|\d\.\d+t\b|rc\d|canary|\b(dev|main|master|tip|pre|min\w*|lowest|oldest)\b"
    r"|msrv|i686|wasm|musl|mysql|maria|oracle|\b(386|x86)\b"
)
# Keys whose values are different work, rather than the same work under other versions.
TASK_KEY = re.compile(
    r"(?i)tox|session|task|command|script|check|dir|folder|package|project|module|suite|crate|path"
)
# Where an installation states its version, from the folder above its `bin`.
VERSION_FILES = {
    "node": ("include/node/node_version.h", r"NODE_MAJOR_VERSION (\d+)"),
    "go": ("VERSION", r"go(\d+\.\d+)"),
}


def machine_versions(toolchain: Toolchain) -> dict[str, str]:
    """The versions on this machine, under the start of the matrix keys that name them."""
    python, found = toolchain.which("python3"), {}
    name = python.resolve().name if python else ""
    if python and python.parent.name == "shims":  # pyenv
        chosen = python.parent.with_name("version")
        name = toolchain.env.get("PYENV_VERSION") or (
            chosen.read_text() if chosen.is_file() else ""
        )
    if named := re.search(r"3\.\d+", name):
        found["py"] = named[0]
    for program, (name, pattern) in VERSION_FILES.items():
        file = path.resolve().parent.parent / name if (path := toolchain.which(program)) else None
        if file and file.is_file() and (stated := re.search(pattern, file.read_text())):
            found[program] = stated[1]
    return found


def chosen_combinations(
    matrix: Mapping[str, Any], versions: Mapping[str, str]
) -> list[Combination]:
    """The best combination, and the best for each other task that the matrix names."""
    ranked = sorted(_combinations(matrix), key=lambda each: _rank(each, versions), reverse=True)
    best: dict[str, Combination] = {}
    for each in ranked:
        tasks = [to_text(value) for key, value in each.items() if TASK_KEY.search(key)]
        same_work = [task for task in tasks if not re.search(r"\bpy(py)?\d*\b|\d\d|\d\.\d", task)]
        best.setdefault(" ".join(filter(None, same_work)), each)
    return list(best.values())[:12]


def _combinations(matrix: Mapping[str, Any]) -> list[Combination]:
    axes = {key: as_list(it) for key, it in matrix.items() if key not in ("include", "exclude")}
    product = itertools.islice(itertools.product(*axes.values()), MOST_COMBINATIONS)
    excluded, included = (
        [*filter(None, map(as_table, as_list(matrix.get(key))))][:MOST_COMBINATIONS]
        for key in ("exclude", "include")
    )
    every = [dict(zip(axes, values, strict=True)) for values in product] if axes else []
    original = [each for each in every if not any(_agrees(each, it) for it in excluded)]
    added = []
    for extra in included:
        shared = {key: value for key, value in extra.items() if key in axes}
        extended = [each for each in original if _agrees(each, shared)]
        for each in extended:
            each.update(extra)
        added += [] if extended else [extra]
    return original + added or [{}]


def _agrees(combination: Combination, part: Combination) -> bool:
    return all(combination.get(key) == value for key, value in part.items())


def _rank(combination: Combination, versions: Mapping[str, str]) -> tuple[object, ...]:
    texts = {key: to_text(it) for key, it in combination.items() if not isinstance(it, Unknown)}
    text = " ".join(texts.values())
    is_own = any(
        key.lower().startswith(start) and f"{value}.".startswith(f"{version}.")
        for start, version in versions.items()
        for key, value in texts.items()
    )
    flags = sum(value is True for key, value in combination.items() if "cov" not in key)
    numbers = [[int(n) for n in re.findall(r"\d{1,9}", value)] for value in texts.values()]
    usual = -len(UNUSUAL.findall(text))
    return not OTHER_SYSTEM.search(text), usual, is_own, "stable" in texts.values(), -flags, numbers

"""A project's files, and the plain facts that they state."""

import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from .files import is_under, parents
from .git.entries import Entry
from .git.mirror import Mirror

NAME = r"\A(?s:.*/)?+"  # straight to the file's name: these are tried on every path of a tree
MANIFEST = re.compile(
    NAME + r"(pyproject\.toml|setup\.(py|cfg)|Pipfile(\.lock)?|(uv|poetry|pdm|yarn|bun)\.lock"
    r"|(.*(requirements|constraints).*|(?<=requirements/)(?<![^/]requirements/).+)\.(txt|in)"
    r"|package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml|\.npmrc|uv\.toml"
    r"|\.yarnrc(\.yml)?|\.(python|node)-version|\.nvmrc|\.tool-versions|environment\.ya?ml"
    r"|Cargo\.(toml|lock)|go\.(mod|sum)|Gemfile(\.lock)?|pom\.xml|build\.gradle(\.kts)?)$",
    re.DOTALL,
)
PYTHON_TEST = re.compile(NAME + r"(test_[^/]*|[^/]*_test)\.py$")
FOR_TESTS = ("test", "tests", "testing")
FOR_WORK = ("dev", "develop", "development")
LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "package-lock.json": "npm"}


@dataclass(frozen=True)
class Project:
    """Names are relative to the working folder."""

    paths: Collection[str]
    read: Callable[[str], bytes]
    workdir: str = "."

    @classmethod
    def of(cls, mirror: Mirror, files: Mapping[str, Entry], workdir: str = ".") -> "Project":
        return cls(files, lambda path: mirror.read(files[path]), workdir)

    def path(self, name: str) -> str:
        return posixpath.normpath(posixpath.join(self.workdir, name))

    def has(self, *names: str) -> bool:
        return any(self.path(name) in self.paths for name in names)

    def text(self, name: str) -> str:
        return self.read(self.path(name)).decode("utf-8-sig", "replace") if self.has(name) else ""

    def table(self, name: str, *keys: str) -> dict[str, Any]:
        """A table of a JSON or TOML file. The installer reports a broken file better than we."""
        try:
            found = (json.loads if name.endswith(".json") else tomllib.loads)(self.text(name))
        except (ValueError, RecursionError):
            return {}
        for key in keys:
            found = found.get(key) if isinstance(found, dict) else None
        return found if isinstance(found, dict) else {}

    def nearest(self, *names: str) -> str | None:
        """The first of these files, here or in a folder above, as in a workspace."""
        depth = 0 if self.workdir == "." else len(parents(self.workdir)) + 1
        found = ("../" * up + name for up in range(depth + 1) for name in names)
        return next(filter(self.has, found), None)

    def matching(self, pattern: re.Pattern[str]) -> list[str]:
        inside = filter(pattern.search, self.paths)
        return sorted(
            posixpath.relpath(p, self.workdir) for p in inside if is_under(p, self.workdir)
        )

    @property
    def is_package(self) -> bool:
        declared = self.table("pyproject.toml").keys() & {"project", "build-system"}
        return bool(declared or self.table("pyproject.toml", "tool", "poetry")) or self.has(
            "setup.py"
        )

    @cached_property
    def requirements(self) -> list[str]:
        roles = "|".join((*FOR_TESTS, *FOR_WORK, "base"))
        named = re.compile(rf"((({roles})[-_/])?requirements([-_/]({roles}))?)\.txt")
        return [name for name in self.matching(MANIFEST) if named.fullmatch(name)]

    @property
    def uses_python(self) -> bool:
        workspace = self.table("pyproject.toml", "tool", "uv", "workspace")
        return self.is_package or bool(self.requirements or workspace)

    @property
    def node_manager(self) -> str:
        lock = self.nearest(*LOCKS)
        named = self.declared_manager.partition("@")[0]
        return (
            named if named in LOCKS.values() else LOCKS[posixpath.basename(lock)] if lock else "npm"
        )

    @property
    def node_version(self) -> str:
        pin = self.nearest(".nvmrc", ".node-version")
        return found[1] if pin and (found := re.match(r"\s*v?(\d+)", self.text(pin))) else ""

    @property
    def declared_manager(self) -> str:
        """`packageManager`, from the root of the workspace."""
        root = posixpath.join(posixpath.dirname(self.nearest(*LOCKS) or ""), "package.json")
        return str(self.table(root).get("packageManager", ""))

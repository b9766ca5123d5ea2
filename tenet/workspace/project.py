"""A project's files at one commit."""

import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

from .files import is_under, parents
from .git.mirror import Mirror
from .git.repository import Entry


@dataclass(frozen=True)
class Project:
    """Names are relative to the working folder."""

    paths: Collection[str]
    read: Callable[[str], bytes]
    workdir: str = "."

    @classmethod
    def of(cls, mirror: Mirror, files: Mapping[str, Entry], workdir: str = ".") -> "Project":
        return cls(files, lambda path: mirror.read(files[path]), workdir)

    def at(self, folder: str) -> "Project":
        """The same files, with another working folder."""
        return replace(self, workdir=self.path(folder))

    def path(self, name: str) -> str:
        return posixpath.normpath(posixpath.join(self.workdir, name))

    def has(self, *names: str) -> bool:
        return any(self.path(name) in self.paths for name in names)

    def text(self, name: str) -> str:
        return self.read(self.path(name)).decode("utf-8-sig", "replace") if self.has(name) else ""

    def table(self, name: str, *keys: str) -> dict[str, Any]:
        """A table of a JSON or TOML file. Empty for a broken file, which the installer reports."""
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

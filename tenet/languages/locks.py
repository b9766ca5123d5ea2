"""Manifests that are newer than their lock files, as after a dependency bump."""

import posixpath
import re
from collections.abc import Collection, Iterable

from ..workspace.files import parents
from ..workspace.project import Project
from . import LANGUAGES
from .base import LockFile

INSTALLER = re.compile(r"\b(npm|pnpm|yarn|bun|uv|poetry|pipenv|pdm|cargo|make)\b")
STRICT_OPTION = re.compile(r"\s--(frozen(-lockfile)?|immutable(-cache)?|locked|deploy)(?![\w=-])")
NPM_CI = re.compile(r"\bnpm (ci|clean-install)\b")
POETRY_INSTALL = re.compile(r"((?:uvx (?:-q )?|python[\d.]* -m )?poetry) (?:install|sync)\b")
# These tools are strict wherever `CI` is set, or where a variable tells them to be.
LENIENT = (
    "unset UV_FROZEN UV_LOCKED; "
    "export YARN_ENABLE_IMMUTABLE_INSTALLS=false npm_config_frozen_lockfile=false"
)
URL = re.compile(r"(https?://)(?:[^/\s\"']*@)?([\w.-]+(?::\d+)?)([^\s\"',}]*)")


def unlocked(command: str) -> str:
    """A setup command, changed so that it resolves again where it would insist on the lock file."""
    if not INSTALLER.search(command):
        return command
    lenient = NPM_CI.sub("npm install", STRICT_OPTION.sub("", command))
    lenient = POETRY_INSTALL.sub(r"\1 lock && \g<0>", lenient)
    return f"# {lenient.splitlines()[0].removeprefix('# ')}\n{LENIENT}\n{lenient}"


def lock_files(project: Project, changed: Iterable[str]) -> dict[str, LockFile]:
    """The nearest lock file of each manifest among `changed`, by its path."""
    found: dict[str, LockFile] = {}
    for path in changed:
        folders = [*sorted(parents(path), key=len, reverse=True), "."]
        for language in LANGUAGES:
            if posixpath.basename(path) in (*language.project_files, *language.workspace_files):
                near = ((at, language.lock_file(at)) for at in map(project.at, folders))
                found |= next(({at.path(lock.name): lock} for at, lock in near if lock), {})
    return found


def with_public_urls(lock: LockFile, old: str, new: str, registries: Collection[str]) -> str:
    """`new` with public addresses in place of this machine's `registries`, unless `old` uses them.

    Raises ValueError for an address whose public form is not known.
    """
    mirrors = set(registries) - {scheme + host for scheme, host, _ in URL.findall(old)}

    def public(url: re.Match[str]) -> str:
        if url[1] + url[2] not in mirrors:
            return url[0]
        for ending, address in lock.public_urls:
            if found := re.search(f"{ending}$", url[3]):
                return found.expand(address)
        raise ValueError("it would name a package mirror that only this machine uses")

    return URL.sub(public, new)

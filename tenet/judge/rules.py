"""The rules that a diff must keep before it is measured at all."""

import posixpath
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ..config.models import Agent
from ..languages import MANIFEST
from ..text import listing
from ..workspace.files import is_under
from ..workspace.git.repository import ABSENT, LINK, SUBMODULE, Entry
from ..workspace.secrets import Secrets
from .diff import Diff
from .evalfiles import EvalFiles
from .expectations import weakened_expectations
from .scope import Scope

LARGE_BINARY, LARGE_TEXT = 256 * 1024, 5 * 1024 * 1024
MOST_HOPS, LONGEST_PATH = 40, 4096  # Linux's own limits
GIT_FOLDER = re.compile(r"(?i)(^|[/\\])(\.git|git~1)[. ]*([/\\:]|$)")
MODULE_ENDING = re.compile(r"(/__init__)?(\.pyc?|(\.[\w-]+)?\.so)$")
START_HOOKS = {"sitecustomize", "usercustomize"}  # Python imports these by itself
TEST_RUNNERS = {"pytest", "_pytest", "pluggy", "unittest"}
TOOLS = sys.stdlib_module_names | TEST_RUNNERS | {"coverage", "ruff", "mypy"}
SECRET = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY|\b(?:AKIA|ASIA)[0-9A-Z]{16}\b|\bgh[pousr]_[\w.-]{30,}"
    r"|\bgithub_pat_\w{40,}|\bsk-(?:ant|proj)-[\w-]{20,}|\bsk-[A-Za-z0-9]{40,}|\bglpat-[\w-]{20,}"
    r"|\bxox[abprs]-[\w-]{20,}|\b[sr]k_live_\w{20,}|\bAIza[\w-]{35}|\bnpm_[A-Za-z0-9]{36}"
    r"|\bpypi-AgE[\w-]{50,}|\bhf_[A-Za-z]{34}\b|\blin_api_\w{40}"
    r"|(?i:aws_secret_access_key)[\"'\s:=]{1,8}[A-Za-z0-9/+]{40}"
)


@dataclass(frozen=True)
class Rules:
    agent: Agent
    scope: Scope
    files: EvalFiles
    secrets: Secrets
    may_change_tests: bool = False  # as a build, a revision and a person's pull request may

    def broken_by(self, diff: Diff) -> list[str]:
        """A phrase for each rule that the diff breaks.

        Contents are checked only if the paths pass.
        """
        return list(self._path_faults(diff.entries)) or list(self.content_faults(diff))

    def faults_by_path(self, entries: list[Entry]) -> dict[str, str]:
        """What is wrong with each path of one round.

        Over the file limit, all of them are at fault.
        """
        faults = {e.path: self._path_fault(e) or self._size_fault(entries) for e in entries}
        return {path: f"{fault}: {path}" for path, fault in faults.items() if fault}

    def may_write(self, path: str) -> bool:
        return path in self.scope and not self._is_protected(path)

    def redact(self, text: str) -> str:
        return SECRET.sub("[secret]", self.secrets.redact(text))

    def notes_on(self, diff: Diff) -> list[str]:
        """What the scorecard points out about an allowed change."""
        changed = listing(list(filter(MANIFEST.search, diff.paths)))
        return [f"Dependencies may have changed: check {changed}."] if changed else []

    @cached_property
    def _protected(self) -> list[str]:
        return [path.lower() for path in self.files.protected]

    def _is_protected(self, path: str) -> bool:
        """Compared in lower case, since a checkout on macOS or Windows ignores case."""
        return is_under(path.lower(), *self._protected)

    def _path_faults(self, entries: list[Entry]) -> Iterator[str]:
        faults: dict[str, list[str]] = {}
        for entry in entries:
            if fault := self._path_fault(entry):
                faults.setdefault(fault, []).append(entry.path)
        yield from (f"{fault}: {listing(paths)}" for fault, paths in faults.items())
        if fault := self._size_fault(entries):
            yield fault

    def _size_fault(self, entries: list[Entry]) -> str:
        most, count = self.agent.constraints.max_file_changes, len(entries)
        too_many = most and count > most
        return f"changes {count} files, and max_file_changes is {most}" if too_many else ""

    def _path_fault(self, entry: Entry) -> str:
        path, workdir = entry.path, self.agent.workspace.workdir
        if self._is_protected(path) or GIT_FOLDER.search(path):
            return "changes protected files"
        if path in self.scope.readonly:
            return "changes read-only files"
        if SUBMODULE in (entry.mode, entry.old_mode) or path == ".gitmodules":
            return "changes a submodule"
        if entry.old_mode == ABSENT and shadows(entry, workdir):
            return "adds modules that Python would load in place of, or ahead of, the eval's own"
        if MANIFEST.search(path) and not self.scope.names_manifest(path):
            allowed = self.agent.builds and is_under(path, workdir)
            return "" if allowed else "changes dependency manifests that the scope does not name"
        return "" if self.scope.covers(path) else "changes files outside the scope"

    def content_faults(self, diff: Diff) -> Iterator[str]:
        written = [entry for entry in diff.entries if entry.mode != ABSENT]
        for entry, size in zip(written, diff.mirror.sizes(written), strict=True):
            if size > LARGE_BINARY and _adds_bulk(diff, entry, size):
                yield f"adds a large binary or data file: {entry.path} ({size // 1024} KB)"
                return
            if entry.mode == LINK and _leads_outside(diff, entry):
                yield f"adds a link out of the repository: {entry.path}"
        for path, text in diff.added.items():
            if SECRET.search(text) or self.secrets.found_in(text):
                yield f"adds a secret: {path}"
        weakened = [] if self.may_change_tests else weakened_expectations(diff)
        if weakened and not diff.last_revision:
            yield f"changes what existing tests expect: {listing(weakened)}"


def shadows(entry: Entry, workdir: str) -> bool:
    """Whether Python would import this file at start-up, or in place of a module of the eval's."""
    module, is_module = MODULE_ENDING.subn("", entry.path)
    if not is_module and entry.mode != LINK:  # a link may lead to a package
        return False
    folder, name = posixpath.dirname(module) or ".", posixpath.basename(module)
    if name in START_HOOKS or (folder == workdir and name in TOOLS):
        return True
    # These are often on the path too. A src/types.py is common, so only test runners count there.
    return folder in (".", "src", f"{workdir}/src") and name in TEST_RUNNERS


def _adds_bulk(diff: Diff, entry: Entry, size: int) -> bool:
    """Whether a large file is new or has grown. Moving or shrinking one is allowed."""
    old = [e for e in diff.undo if e.path == entry.path or e.blob == entry.blob]
    if size <= max(diff.mirror.sizes(old), default=0):
        return False
    head = diff.mirror.read(entry, 8000)
    binary = b"\0" in head or head.decode(errors="replace").count("\ufffd") > len(head) // 10
    return binary or size > LARGE_TEXT


def _leads_outside(diff: Diff, link: Entry) -> bool:
    """Follow the link as the kernel would. A loop of links counts as leading outside."""
    files = diff.mirror.entries(diff.new)
    here, hops = "", 0
    ahead = link.path.split("/")[::-1]  # the next part is the last
    while ahead:
        part = ahead.pop()
        entry = files.get(posixpath.join(here, part))
        if entry and entry.mode == LINK:
            target, hops = diff.mirror.read(entry).decode(errors="replace"), hops + 1
            if target.startswith("/") or hops > MOST_HOPS:
                return True
            ahead += reversed(target.split("/"))
        elif part == ".git" or (part == ".." and not here) or len(here) > LONGEST_PATH:
            return True
        elif part == "..":
            here = posixpath.dirname(here)
        elif part not in ("", "."):
            here = posixpath.join(here, part)
    return False

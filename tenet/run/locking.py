"""Bringing lock files up to date with the manifests that a coder, who has no network, changed."""

import posixpath
import shlex
from dataclasses import dataclass, field, replace

from ..judge.diff import Diff, Refusal
from ..judge.rules import Rules
from ..languages.base import LockFile
from ..languages.locks import LENIENT, lock_files, with_public_urls
from ..text import clip
from ..workspace.files import read_inside
from ..workspace.git.mirror import FIXED_DATE
from ..workspace.git.repository import Entry
from ..workspace.installs import SETUP_SECONDS
from ..workspace.project import Project
from ..workspace.sandbox.network import registry_urls
from ..workspace.sandbox.registries import registry_access
from ..workspace.secrets import Secrets
from ..workspace.views import View
from ..workspace.workspace import Workspace

LARGEST = 50 * 1024 * 1024


@dataclass(frozen=True)
class LockUpdater:
    workspace: Workspace
    rules: Rules
    _by_manifests: dict[object, list[Entry]] = field(default_factory=dict, init=False)

    def update(self, parent: str, commit: str) -> str:
        """A commit on `parent` whose lock files match its manifests. Raises Refusal."""
        workspace, mirror = self.workspace, self.workspace.mirror
        diff = Diff(mirror, parent, commit)
        manifests = [e.path for e in diff.entries if workspace.recipe.is_manifest(e.path)]
        # Nothing of a change that the rules refuse may reach the network.
        if not manifests or self.rules.broken_by(diff):
            return commit
        view, entries = workspace.view(commit), list[Entry]()
        for path, lock in lock_files(Project.of(mirror, view.files), manifests).items():
            if view.files[path].is_file and not self.rules.faults_by_path([view.files[path]]):
                entries += self._updated(path, lock, self._start(path, parent, commit))
        if not (entries := view.attributes.normalized(entries, view.files)):
            return commit
        return mirror.commit(mirror.tree_with(commit, entries), parent, "Candidate", FIXED_DATE)

    def _start(self, path: str, parent: str, commit: str) -> View:
        """A coder with no network can only guess at a lock file, so its edits are dropped."""
        workspace = self.workspace
        before = workspace.view(parent).files.get(path)
        restored = [before] if before and not workspace.agent.coder.network else []
        return workspace.view_with(commit, restored)

    def _updated(self, path: str, lock: LockFile, view: View) -> list[Entry]:
        workspace = self.workspace
        try:
            return self._resolved(path, lock, view)
        except Refusal as refusal:
            if path not in (base := workspace.view(workspace.base)).files:
                raise
            try:
                self._resolved(path, lock, base)
            except Refusal:
                workspace.progress(
                    f"{path} is left as it is: it can't be updated on the base either"
                )
                return []
            raise refusal

    def _resolved(self, path: str, lock: LockFile, view: View) -> list[Entry]:
        changes = view.changes_from(self.workspace.view(self.workspace.base))
        key = (path, *(e for e in changes if self.workspace.recipe.is_manifest(e.path)))
        if key not in self._by_manifests:
            self._by_manifests[key] = self._run(path, lock, view)
        return self._by_manifests[key]

    def _run(self, path: str, lock: LockFile, view: View) -> list[Entry]:
        workspace, folder = self.workspace, posixpath.dirname(path)
        workspace.progress(f"Updating {path}")
        enter = shlex.join(["cd", f"{workspace.sandbox.work}/{folder}"])
        with workspace.open_for_resolving(view) as session:
            output = session.run(f"{enter} || exit\n{LENIENT}\n{lock.command}", SETUP_SECONDS)
            if output.failure:
                said = Secrets(registry_access().credentials).redact(output.text)
                raise Refusal(
                    f"{path} could not be updated to match the manifest", clip(said, 3000)
                )
            names = (posixpath.join(folder, name) for name in (lock.name, *lock.also_writes))
            entries, work = [], session.upper / "work"
            for entry in (view.files[name] for name in names if name in view.files):
                if (written := work / entry.path).is_file() and not written.is_symlink():
                    entry = self._stored(entry, lock, read_inside(work, entry.path, LARGEST)[0])
                entries.append(entry)
        return entries

    def _stored(self, entry: Entry, lock: LockFile, content: bytes) -> Entry:
        """The new content, with nothing in it that belongs to this machine."""
        mirror, access = self.workspace.mirror, registry_access()
        old, new = (each.decode(errors="replace") for each in (mirror.read(entry), content))
        try:
            new = with_public_urls(lock, old, new, registry_urls(access))
            if Secrets(each for each in access.credentials if each not in old).found_in(new):
                raise ValueError("it would hold a registry's credentials")
        except ValueError as fault:
            raise Refusal(f"{entry.path} could not be updated: {fault}") from None
        return replace(entry, blob=mirror.new_blob(new.encode()))

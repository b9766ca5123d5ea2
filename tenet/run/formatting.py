"""Running the project's formatters on a commit, so that the tree that is judged is formatted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from ..judge.judge import REFUSALS
from ..workspace.capture import Uncommittable
from ..workspace.git.mirror import FIXED_DATE
from ..workspace.git.repository import Entry
from ..workspace.views import View
from ..workspace.workspace import Workspace

LEAST_SECONDS = 60


@dataclass(frozen=True)
class Formatter:
    """Runs `[workspace] format`. Of what that rewrites, only a commit's own files are kept."""

    workspace: Workspace
    may_write: Callable[[str], bool] = lambda path: True
    _by_tree: dict[str, dict[str, Entry]] = field(default_factory=dict, init=False)

    def format(self, parent: str, commit: str) -> str:
        """A commit on `parent` with the changed files formatted; `commit` if none needs it."""
        if not self.workspace.agent.workspace.format:
            return commit
        mirror = self.workspace.mirror
        changed = [
            e for e in mirror.changes(parent, commit) if e.is_file and self.may_write(e.path)
        ]
        rewritten = self._rewritten(commit, parent) if changed else {}
        entries = [
            replace(entry, blob=rewritten[entry.path].blob)
            for entry in changed
            if entry.path in rewritten and not self._unformatted_on_base(entry.path)
        ]
        if not entries:
            return commit
        return mirror.commit(mirror.tree_with(commit, entries), parent, "Candidate", FIXED_DATE)

    def _unformatted_on_base(self, path: str) -> bool:
        """Formatting such a file would bury the change among lines that nobody asked about."""
        base = self.workspace.base
        return path in self.workspace.view(base).files and path in self._rewritten(base, base)

    def _rewritten(self, commit: str, parent: str) -> dict[str, Entry]:
        view = self.workspace.view(commit)
        if view.tree not in self._by_tree:
            commands = self.workspace.agent.workspace.format or ()
            try:
                # The rules have not yet admitted the commit, so setup must not run on it.
                entries = self._run(commands, view, installed_for=self.workspace.view(parent))
            except (*REFUSALS, Uncommittable):
                entries = []  # the judge says what is wrong with a tree that does not build
            self._by_tree[view.tree] = {
                e.path: e for e in entries if e.is_file and not e.same_as(view.files.get(e.path))
            }
        return self._by_tree[view.tree]

    def _run(self, commands: Sequence[str], view: View, installed_for: View) -> list[Entry]:
        """A command that fails may leave half its work, so the others start again without it."""
        if not commands:
            return []
        workspace = self.workspace
        seconds = max(LEAST_SECONDS, workspace.agent.agent.time_budget_seconds)
        with workspace.open(view, installed_for=installed_for) as session:
            failed = next((c for c in commands if session.run(c, seconds).failure), None)
            if failed is None:
                return workspace.changes(session, view).entries
        workspace.progress(f"The formatter {failed} failed, and is left out")
        return self._run([c for c in commands if c != failed], view, installed_for)

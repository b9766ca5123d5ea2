"""The trees of a run: each commit's files, with the eval's files pinned and the holdout hidden."""

import tempfile
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from .files import is_under, paths_under
from .git.entries import Entry
from .git.mirror import Mirror
from .git.trees import Trees, View
from .sandbox.base import Sandbox


@dataclass(frozen=True)
class Pinned:
    """Paths that every tree takes from one commit, whatever its own commit holds there."""

    commit: str
    paths: tuple[str, ...] = ()
    hidden: tuple[str, ...] = ()  # absent unless asked for


@dataclass
class Views:
    mirror: Mirror
    sandbox: Sandbox
    base_commit: str
    pinned: Pinned
    folder: Path  # for the layer of each tree
    _views: dict[object, View] = field(default_factory=dict, init=False)

    @property
    def base(self) -> View:
        return self.view(self.base_commit)

    def view(self, commit: str, hidden: bool = False) -> View:
        if (commit, hidden) not in self._views:
            self._views[commit, hidden] = self._view_of(self._tree(commit, hidden))
        return self._views[commit, hidden]

    def view_with(self, commit: str, entries: list[Entry]) -> View:
        return self._view_of(self._tree(commit, False, entries))

    def without_holdout(self, view: View) -> View:
        if not paths_under(view.files, *self.pinned.hidden):
            return view
        absent = list(map(Entry.absent, self.pinned.hidden))
        return self._view_of(self.mirror.tree_with(view.tree, absent))

    def _tree(self, commit: str, hidden: bool, entries: list[Entry] | None = None) -> str:
        pinned = self.pinned
        changes = self.mirror.changes(commit, pinned.commit) if commit != pinned.commit else []
        absent = () if hidden else pinned.hidden
        taken = [e for e in changes if is_under(e.path, *pinned.paths, *pinned.hidden)]
        kept = [e for e in [*(entries or []), *taken] if not is_under(e.path, *absent)]
        return self.mirror.tree_with(commit, [*kept, *map(Entry.absent, absent)])

    def _view_of(self, tree: str) -> View:
        if tree not in self._views:
            layer = Path(tempfile.mkdtemp(dir=self.folder))
            self._views[tree] = self._trees.view(tree, layer)
        return self._views[tree]

    @cached_property
    def _trees(self) -> Trees:
        tag = self.mirror.git("describe", "--tags", "--abbrev=0", self.base_commit, ok=(0, 128))
        tree = self._tree(self.base_commit, False)
        return Trees(self.mirror, tree, self.pinned.hidden, tag, self.sandbox.hide)

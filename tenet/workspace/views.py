"""A run's trees as overlay layers: one cached full checkout, and a thin layer for each commit.

Every tree has the eval's files from one pinned commit, and lacks the holdout unless asked for it.
"""

import hashlib
import shutil
import tempfile
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from .files import is_under, locked, parents, paths_under, scratch
from .git.mirror import EXACT_BYTES, FIXED_DATE, Mirror
from .git.repository import ABSENT, Entry, nul_joined
from .sandbox.base import Sandbox

MAX_DRIFT = 1000  # with more changed files, a new checkout is cheaper than a layer each round
GIT_CONFIG = """[core]
repositoryformatversion = 0
checkStat = minimal
trustctime = false
[user]
name = Tenet
email = tenet@localhost
"""


@dataclass(frozen=True)
class View:
    """A tree, ready for a sandbox, with a made-up git history."""

    tree: str
    layers: tuple[Path, ...]
    files: Mapping[str, Entry]
    folders: Set[str]
    drift: Set[str]  # the paths at which it differs from the kept checkout

    def changes_from(self, other: "View") -> list[Entry]:
        """The entries that differ from `other`, which must be a view of the same workspace."""
        paths = sorted(self.drift | other.drift)
        changed = (path for path in paths if self.files.get(path) != other.files.get(path))
        return [self.files.get(path) or Entry.absent(path) for path in changed]

    def added_to(self, other: "View") -> list[str]:
        return [entry.path for entry in self.changes_from(other) if entry.path not in other.files]


class Trees:
    """Writes trees as layers. The cached checkout has no `hidden` path, nor its git objects."""

    def __init__(
        self,
        mirror: Mirror,
        tree: str,
        hidden: Iterable[str],
        tag: str,
        hide: Callable[[Path], None],
    ) -> None:
        self._mirror, self._tag, self._hide = mirror, tag, hide
        kind = hashlib.sha256(nul_joined(sorted(hidden))).hexdigest()[:12]
        with locked(mirror.folder / "trees.lock"):
            self._checkout = self._near(kind, tree) or self._check_out(kind, tree)
            self._checkout.touch()
        self._commit = self._checkout.name.partition("-")[2]
        self._files = mirror.entries(self._commit)
        self._folders = _folders_of(self._files)

    def view(self, tree: str, layer: Path) -> View:
        """Write to `layer` how `tree` differs from the kept checkout."""
        changes = self._mirror.changes(self._commit, tree)
        drift = {entry.path for entry in changes}
        (work := layer / "work").joinpath(".git").mkdir(parents=True)
        self._write_files(work, changes)
        self._write_history(work, self._snapshot(tree, self._commit), self._commit)
        files = {**self._files, **{e.path: Entry(e.path, e.mode, e.blob) for e in changes}}
        gone = [entry.path for entry in changes if entry.mode == ABSENT]
        for path in gone:
            del files[path]
        folders = _folders_of(files)
        view = View(tree, (layer, self._checkout), files, folders, drift)
        outermost = (next((p for p in parents(g) if p not in view.folders), g) for g in gone)
        for path in set(outermost) - view.files.keys():
            if path not in view.folders:
                (work / path).parent.mkdir(parents=True, exist_ok=True)
                self._hide(work / path)
        return view

    def _write_files(self, work: Path, changes: list[Entry]) -> None:
        if not changes:
            return
        shutil.copy(self._checkout / "work/.git/index", work / ".git/index")
        self._mirror.stage(changes, env := _index_in(work))
        paths = nul_joined([entry.path for entry in changes if entry.mode != ABSENT])
        self._mirror.git("checkout-index", "--index", "-z", "--stdin", stdin=paths, env=env)

    def _near(self, kind: str, tree: str) -> Path | None:
        kept = self._mirror.folder.glob(f"trees/{kind}-*")
        newest = max(kept, key=lambda path: path.stat().st_mtime, default=None)
        commit = newest and self._mirror.resolve(newest.name.partition("-")[2])
        return newest if commit and len(self._mirror.changes(commit, tree)) <= MAX_DRIFT else None

    def _check_out(self, kind: str, tree: str) -> Path:
        commit = self._snapshot(tree)
        checkout = self._mirror.folder / "trees" / f"{kind}-{commit}"
        self._mirror.git("update-ref", f"refs/tenet/trees/{checkout.name}", commit)
        if checkout.exists():
            return checkout
        with scratch(self._mirror.folder / "scratch") as folder:
            work = folder / "layer/work"
            self._write_history(work, commit)
            for name in ("refs/heads", "refs/tags", "info"):
                (work / ".git" / name).mkdir(parents=True)
            (work / ".git/HEAD").write_text("ref: refs/heads/main\n")
            (work / ".git/config").write_text(GIT_CONFIG)
            (work / ".git/info/attributes").write_text(EXACT_BYTES)
            self._mirror.git("read-tree", "-u", "--reset", commit, env=_index_in(work))
            checkout.parent.mkdir(exist_ok=True)
            return work.parent.rename(checkout)

    def _snapshot(self, tree: str, parent: str | None = None) -> str:
        return self._mirror.commit(tree, parent, "The tree as it stands", FIXED_DATE)

    def _write_history(self, work: Path, commit: str, known: str | None = None) -> None:
        (packs := work / ".git/objects/pack").mkdir(parents=True)
        wanted = f"{commit}\n^{known}\n" if known else f"{commit}\n"
        options = ("-q", "--revs", "--window=0", "--compression=1")
        self._mirror.git("pack-objects", *options, packs / "pack", stdin=wanted.encode())
        # Build tools such as setuptools-scm take the version from the nearest tag.
        refs = ["refs/heads/main", *([f"refs/tags/{self._tag}"] if self._tag else [])]
        (work / ".git/packed-refs").write_text("".join(f"{commit} {ref}\n" for ref in refs))


def _folders_of(paths: Iterable[str]) -> set[str]:
    found, level = set[str](), paths
    while level := {path.rpartition("/")[0] for path in level} - found - {""}:
        found.update(level)
    return found


def _index_in(work: Path) -> dict[str, str]:
    return {"GIT_DIR": ".", "GIT_WORK_TREE": str(work), "GIT_INDEX_FILE": f"{work}/.git/index"}


@dataclass(frozen=True)
class PinnedFiles:
    """Paths that every tree takes from one commit, whatever its own commit holds there."""

    commit: str
    paths: tuple[str, ...] = ()
    hidden: tuple[str, ...] = ()  # absent unless asked for


@dataclass
class Views:
    mirror: Mirror
    sandbox: Sandbox
    base_commit: str
    pinned: PinnedFiles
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

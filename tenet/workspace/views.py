"""A run's trees as overlay layers: one cached full checkout, and a thin layer for each commit.

Every tree has the eval's files from one pinned commit, and lacks the holdout unless asked for it.
"""

import os
import shutil
import tempfile
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from .contents import Contents, ContentStore
from .files import digest, is_under, locked, parents, paths_under, scratch
from .git.attributes import Attributes, is_attributes, work_tree
from .git.lfs import Pointer, pointers
from .git.mirror import FIXED_DATE, Mirror
from .git.repository import ABSENT, SUBMODULE, Entry, nul_joined
from .git.throwaway import init_throwaway
from .sandbox.base import Sandbox

CHECKOUT_FORMAT = "2"  # raise it when the same tree is written differently
MAX_DRIFT = 1000  # with more changed files, a new checkout is cheaper than a layer each round


@dataclass(frozen=True)
class View:
    """A tree, ready for a sandbox, with a made-up git history."""

    tree: str
    layers: tuple[Path, ...]
    files: Mapping[str, Entry]
    folders: Set[str]
    drift: Set[str]  # the paths at which it differs from the kept checkout
    attributes: Attributes
    contents: Contents

    @cached_property
    def with_submodules(self) -> "View":
        """The same, with each submodule that is there as a folder of tracked files."""
        if not (submodules := self.contents.submodules):
            return self
        files = {
            p: e for p, e in {**self.files, **self.contents.files}.items() if p not in submodules
        }
        return replace(self, files=files, folders=_folders_of(files) | submodules.keys())

    def on_disk(self, path: str) -> Path:
        """A tracked file as a sandbox sees it."""
        return next(filter(os.path.lexists, (layer / "work" / path for layer in self.layers)))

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
        self, mirror: Mirror, tree: str, pinned: "PinnedFiles", tag: str, sandbox: Sandbox
    ) -> None:
        self._mirror, self._pinned, self._tag, self._hide = mirror, pinned, tag, sandbox.hide
        self._contents = ContentStore(mirror, sandbox, pinned.hidden)
        kind = digest(CHECKOUT_FORMAT, sorted(pinned.hidden))[:12]
        with locked(mirror.folder / "trees.lock"):
            self._checkout = self._near(kind, tree) or self._check_out(kind, tree)
            self._checkout.touch()
        self._commit = self._checkout.name.partition("-")[2]
        self._files = mirror.entries(self._commit)
        self._folders = _folders_of(self._files)
        self._attributes = Attributes.of(mirror, self._files)
        self._pointers = pointers(self._attributes, self._files)

    def view(self, tree: str, layer: Path) -> View:
        """Write to `layer` how `tree` differs from the kept checkout."""
        changes = self._mirror.changes(self._commit, tree)
        drift = {entry.path for entry in changes}
        (work := layer / "work").joinpath(".git").mkdir(parents=True)
        self._write_history(work, self._snapshot(tree, self._commit), self._commit)
        files = {**self._files, **{e.path: Entry(e.path, e.mode, e.blob) for e in changes}}
        gone = [entry.path for entry in changes if entry.mode == ABSENT]
        for path in gone:
            del files[path]
        folders = _folders_of(files)
        attributes = self._attributes.after(changes)
        contents = self._contents.gather(files, self._pointers_in(files, drift, attributes))
        between = [self._contents.layer(contents)] if contents.key else []
        layers = (layer, *between, self._checkout)
        view = View(tree, layers, files, folders, drift, attributes, contents)
        self._write_files(work, changes, view)
        outermost = (next((p for p in parents(g) if p not in view.folders), g) for g in gone)
        for path in set(outermost) - view.files.keys():
            if path not in view.folders:
                (work / path).parent.mkdir(parents=True, exist_ok=True)
                self._hide(work / path)
        return view

    def _pointers_in(
        self, files: Mapping[str, Entry], drift: Set[str], attributes: Attributes
    ) -> dict[str, Pointer]:
        """The base's attributes always count, so a candidate can't turn data into pointers."""
        kept = {path: pointer for path, pointer in self._pointers.items() if path not in drift}
        changed = pointers(self._attributes, {path: files[path] for path in drift if path in files})
        return (
            kept | changed | (pointers(attributes, files) if attributes != self._attributes else {})
        )

    def _write_files(self, work: Path, changes: list[Entry], view: View) -> None:
        lfs = view.contents.lfs.keys() & view.files.keys()
        if not (changes or lfs):
            return
        paths = {entry.path for entry in changes if entry.mode != ABSENT} - lfs
        converted = self._attributes.other_line_endings(view.attributes, view.files) - lfs
        # The eval's files are written first, so that a candidate's attributes can't alter them.
        pinned = set(paths_under(paths | converted, *self._pinned.paths, *self._pinned.hidden))
        first = {path for path in pinned & paths if not is_attributes(path)}
        steps = (
            ([e for e in changes if e.path in first], first),
            ([e for e in changes if e.path not in first], (paths - first) | (converted - pinned)),
        )
        shutil.copy(self._checkout / "work/.git/index", work / ".git/index")
        with work_tree(self._mirror, work, work / ".git/index") as git:
            for entries, written in (step for step in steps if any(step)):
                git.stage(entries)
                git.git("checkout-index", "--index", "-z", "--stdin", stdin=nul_joined([*written]))
            if lfs:  # the index has their pointers, which `git status` must not compare
                git.git(
                    "update-index", "--skip-worktree", "-z", "--stdin", stdin=nul_joined([*lfs])
                )

    def _near(self, kind: str, tree: str) -> Path | None:
        kept = self._mirror.folder.glob(f"trees/{kind}-*")
        newest = max(kept, key=lambda path: path.stat().st_mtime, default=None)
        commit = newest and self._mirror.resolve(newest.name.partition("-")[2])
        if not commit:
            return None
        changes = self._mirror.changes(commit, tree)
        return None if len(changes) > MAX_DRIFT or any(map(_affects_others, changes)) else newest

    def _check_out(self, kind: str, tree: str) -> Path:
        commit = self._snapshot(tree)
        checkout = self._mirror.folder / "trees" / f"{kind}-{commit}"
        self._mirror.git("update-ref", f"refs/tenet/trees/{checkout.name}", commit)
        if checkout.exists():
            return checkout
        with scratch(self._mirror.folder / "scratch") as folder:
            work = folder / "layer/work"
            self._write_history(work, commit)
            init_throwaway(work, "ref: refs/heads/main")
            with work_tree(self._mirror, work, work / ".git/index") as git:
                git.git("read-tree", "-u", "--reset", commit)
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


def _affects_others(change: Entry) -> bool:
    """Whether a change alters how other paths are checked out."""
    return is_attributes(change.path) or (change.mode, change.old_mode) == (SUBMODULE, ABSENT)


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

    def unpinned(self, commit: str) -> View:
        """The commit's own tree, with nothing taken from the pinned commit or left out."""
        return self._view_of(self.mirror.tree_of(commit))

    def without_holdout(self, view: View) -> View:
        if not paths_under(view.files, *self.pinned.hidden):
            return view
        absent = list(map(Entry.absent, self.pinned.hidden))
        commit = self.mirror.commit(view.tree, None, "With the holdout", FIXED_DATE)
        return self._view_of(self.mirror.tree_with(commit, absent))

    def _tree(self, commit: str, hidden: bool, entries: list[Entry] | None = None) -> str:
        pinned = self.pinned
        changes = self.mirror.changes(commit, pinned.commit) if commit != pinned.commit else []
        absent = () if hidden else pinned.hidden
        taken = [e for e in changes if is_under(e.path, *pinned.paths, *pinned.hidden)]
        whole = self._submodules_kept(changes)
        taken = [e for e in taken if not is_under(e.path, *whole)]
        kept = [e for e in [*(entries or []), *taken] if not is_under(e.path, *absent)]
        return self.mirror.tree_with(commit, [*kept, *map(Entry.absent, absent)])

    def _submodules_kept(self, changes: list[Entry]) -> list[str]:
        """Submodules that the eval's commit has copied some files of. They stay whole."""
        opened = [e.path for e in changes if (e.old_mode, e.mode) == (SUBMODULE, ABSENT)]
        pinned = (*self.pinned.paths, *self.pinned.hidden)
        inside = [p for p in opened if not is_under(p, *pinned)]
        of_base = self.mirror.entries(self.base_commit, *inside) if inside else {}
        return [p for p in inside if p in of_base and not paths_under(self.pinned.hidden, p)]

    def _view_of(self, tree: str) -> View:
        if tree not in self._views:
            layer = Path(tempfile.mkdtemp(dir=self.folder))
            self._views[tree] = self._trees.view(tree, layer)
        return self._views[tree]

    @cached_property
    def _trees(self) -> Trees:
        tag = self.mirror.git("describe", "--tags", "--abbrev=0", self.base_commit, ok=(0, 128))
        tree = self._tree(self.base_commit, False)
        return Trees(self.mirror, tree, self.pinned, tag, self.sandbox)

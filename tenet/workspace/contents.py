"""What a tree only points to, its submodules and LFS files, as one cached overlay layer."""

import os
import shutil
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import accumulate
from pathlib import Path

from ..text import listing
from .files import digest, locked, paths_under, scratch
from .git.attributes import Attributes, work_tree
from .git.lfs import LfsStore, Pointer, pointers
from .git.mirror import Mirror, Origin
from .git.repository import SUBMODULE, Entry, GitError, nul_joined
from .git.throwaway import init_throwaway
from .sandbox.base import Sandbox
from .submodules import SubmoduleStore, declared, pack_of

MAX_NESTING = 8
MISSING_NOTE = "Tenet could not get"


@dataclass(frozen=True)
class Contents:
    """Paths start at the outermost repository. A submodule comes before those inside it."""

    submodules: dict[str, str] = field(default_factory=dict)  # the commit of each
    files: dict[str, Entry] = field(default_factory=dict)  # of the submodules
    lfs: dict[str, Pointer] = field(default_factory=dict)
    executable: set[str] = field(default_factory=set)  # among `lfs`
    missing_submodules: list[str] = field(default_factory=list)
    missing_lfs: list[str] = field(default_factory=list)

    @property
    def key(self) -> str:
        """Empty where there is nothing to add to the tree."""
        oids = {path: pointer.oid for path, pointer in self.lfs.items()}
        facts = self.submodules, oids, sorted(self.executable)
        return digest(*facts)[:20] if any(facts) else ""


class ContentStore:
    def __init__(self, mirror: Mirror, sandbox: Sandbox, hidden: Collection[str] = ()) -> None:
        self._mirror, self._hidden = mirror, hidden
        self._submodules = SubmoduleStore(mirror, sandbox)
        self._lfs = LfsStore(mirror.folder / "lfs")
        self._lfs_bytes = sandbox.limits.sandbox_disk_mb << 20
        self._gathered: dict[object, Contents] = {}

    def gather(self, files: Mapping[str, Entry], lfs: Mapping[str, Pointer]) -> Contents:
        """Get what a tree points to. Trees that point to the same things share one answer."""
        links = [entry for entry in files.values() if entry.mode == SUBMODULE]
        if not (links or lfs):
            return Contents()
        if (key := frozenset([*links, *(files[path] for path in lfs)])) not in self._gathered:
            found, origin = Contents(), self._mirror.origin()
            self._add_lfs(found, "", files, lfs, origin)
            self._add_submodules(found, "", self._mirror, files, origin, MAX_NESTING)
            self._gathered[key] = found
        return self._gathered[key]

    def notes(self, commit: str) -> tuple[str, ...]:
        """What the trees of a commit will lack, and how to supply it."""
        files = self._mirror.entries(commit)
        with scratch(self._mirror.folder / "scratch"):  # keeps the sweeper away
            found = self.gather(files, pointers(Attributes.of(self._mirror, files), files))
        return tuple(self._notes(found))

    def _notes(self, found: Contents) -> Iterator[str]:
        if paths := listing(found.missing_submodules):
            advice = (
                "Run `git submodule update --init --recursive`."
                if self._mirror.origin().work
                else "They are fetched with no token. Install a private one in [workspace] setup."
            )
            what = "these submodules, so they are empty folders in Tenet's sandbox"
            yield f"{MISSING_NOTE} {what}: {paths}. {advice}"
        if paths := listing(found.missing_lfs):
            advice = "Run `git lfs pull`" if self._mirror.origin().work else "Push them"
            what = "these Git LFS files, so they are pointers in Tenet's sandbox"
            yield f"{MISSING_NOTE} {what}: {paths}. {advice}, and see TENET_SANDBOX_DISK_MB."

    def _add_submodules(
        self,
        found: Contents,
        prefix: str,
        mirror: Mirror,
        files: Mapping[str, Entry],
        origin: Origin,
        depth: int,
    ) -> None:
        for submodule in declared(mirror, files, origin):
            path = prefix + submodule.path
            has_holdout = paths_under(self._hidden, path) not in ([], [path])
            if has_holdout or not depth or not self._submodules.obtain(submodule):
                found.missing_submodules.append(path)
                continue
            store, inside = self._submodules.objects, f"{path}/"
            own = store.entries(submodule.commit)
            found.submodules[path] = submodule.commit
            found.files.update({inside + p: replace(e, path=inside + p) for p, e in own.items()})
            lfs = pointers(Attributes.of(store, own), own)
            self._add_lfs(found, inside, own, lfs, submodule.origin)
            self._add_submodules(found, inside, store, own, submodule.origin, depth - 1)

    def _add_lfs(
        self,
        found: Contents,
        prefix: str,
        files: Mapping[str, Entry],
        lfs: Mapping[str, Pointer],
        origin: Origin,
    ) -> None:
        room = self._lfs_bytes - sum(pointer.size for pointer in found.lfs.values())
        ordered = sorted(set(lfs.values()))  # the smallest first, as many as fit in a sandbox
        totals = accumulate(pointer.size for pointer in ordered)
        wanted = [p for p, total in zip(ordered, totals, strict=True) if total <= room]
        for folder in origin.git_folders:
            self._lfs.copy(wanted, folder)
        untried = [p for p in self._lfs.lacking(wanted) if p.oid not in self._mirror.unavailable]
        if untried and origin.remote:
            self._mirror.unavailable.update(pointer.oid for pointer in untried)
            self._lfs.download(untried, origin.remote())
        for path, pointer in sorted(lfs.items()):
            if self._lfs.lacking([pointer]):
                found.missing_lfs.append(prefix + path)
                continue
            found.lfs[prefix + path] = pointer
            if files[path].mode == "100755":
                found.executable.add(prefix + path)

    def layer(self, contents: Contents) -> Path:
        layer = self._mirror.folder / "trees" / f"contents-{contents.key}"
        with locked(self._mirror.folder / "trees.lock"):
            if not layer.exists():
                with scratch(self._mirror.folder / "scratch") as folder:
                    self._write(folder.resolve() / "layer/work", contents)
                    (folder / "layer").rename(layer)
            layer.touch()
        return layer

    def _write(self, work: Path, contents: Contents) -> None:
        for path, commit in contents.submodules.items():
            own = [file.removeprefix(f"{path}/") for file in paths_under(contents.lfs, path)]
            self._check_out(_place(work, path), commit, own)
        for path, pointer in contents.lfs.items():
            (file := _place(work, path)).unlink(missing_ok=True)
            if path in contents.executable:
                shutil.copyfile(self._lfs.path(pointer), file).chmod(0o755)
            else:
                os.link(self._lfs.path(pointer), file)

    def _check_out(self, work: Path, commit: str, lfs: list[str]) -> None:
        """With a repository at the pinned commit, so `git submodule update` has nothing to do."""
        store = self._submodules.objects
        init_throwaway(work, commit)
        (packs := work / ".git/objects/pack").mkdir(parents=True)
        store.git("index-pack", "--stdin", packs / "pack-pinned.pack", stdin=pack_of(store, commit))
        (work / ".git/shallow").write_text(f"{commit}\n")
        with work_tree(store, work, work / ".git/index") as git:
            git.git("read-tree", "-u", "--reset", store.tree_of(commit))
            own = nul_joined(list(store.entries(commit).keys() & lfs))
            git.git("update-index", "--skip-worktree", "-z", "--stdin", stdin=own)


def _place(work: Path, path: str) -> Path:
    """Where to write a path. A malformed tree could lead out of `work` through a link or `..`."""
    if (place := work / path).resolve() != place:
        raise GitError(f"{path} is not a valid path in a repository.")
    place.parent.mkdir(parents=True, exist_ok=True)
    return place

"""Reading a coder's changes from the overlay's upper folder, from outside the sandbox."""

import os
import posixpath
import stat
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..errors import TenetError
from ..text import listing
from .files import is_under, parents, read_inside, same_inside, scratch
from .git.attributes import is_attributes
from .git.lfs import pointers
from .git.mirror import Mirror
from .git.repository import LINK, Entry, nul_joined, nul_split
from .views import View

MAX_FILE, MAX_TOTAL, MAX_FILES = 50 * 1024 * 1024, 200 * 1024 * 1024, 50_000
TOOL_FOLDERS = {
    *(".git", "__pycache__", "node_modules", ".venv", ".tox", ".nox", ".hypothesis", "htmlcov"),
    *(".pytest_cache", ".mypy_cache", ".ruff_cache", ".nyc_output", ".benchmarks"),
}
TOOL_FILES = ("*.py[co]", "*.egg-info/", ".coverage", ".coverage.*", "*.tsbuildinfo", ".aider*")
SCRATCH = (*TOOL_FILES, "*.orig", "*.rej", "*.bak", "*.tmp", "*.log", "*.sw[op]", "*~", "nohup.out")


class Uncommittable(TenetError):
    """The coder left something that no commit can hold."""


@dataclass(frozen=True)
class Capture:
    entries: list[Entry]
    ignored: list[str]  # new files that stay out of the commit


def capture(mirror: Mirror, view: View, work: Path, whole: bool, installed: list[str]) -> Capture:
    """`installed` are the paths that setup made. With `whole`, what `work` lacks was deleted."""
    view, submodules = view.with_submodules, view.contents.submodules
    try:
        found = list(_walk(view, work, installed))
        written = [path for path, is_file in found if is_file]
        cleared = {path for path, is_file in found if not is_file or path not in view.files}
        ignored = _ignored(mirror, view, work, written)
        edited = [p for p in sorted(set(written) - set(ignored)) if not _untouched(view, work, p)]
        _refuse_lfs(mirror, view, work, edited)
        entries = store_files(mirror, work, edited)
    except (OSError, RecursionError) as error:
        cause = getattr(error, "strerror", "folders are nested too deeply")
        raise Uncommittable(f"the change could not be read: {cause}") from None
    old = view.files.keys() if whole else _within(view, cleared)
    # A submodule is an empty folder in the tree, which the walk does not report.
    gone = [p for p in set(old) - set(written) if not (work / p).is_dir() or view.files[p].is_file]
    deleted = list(map(Entry.absent, sorted(gone)))
    changes = [
        *deleted,
        *view.attributes.after([*deleted, *entries]).normalized(entries, view.files),
    ]
    # Any edit in a submodule counts as its removal, which the judge refuses.
    touched = [path for path in submodules if any(is_under(e.path, path) for e in changes)]
    outside = [entry for entry in changes if not is_under(entry.path, *touched)]
    return Capture([*map(Entry.absent, touched), *outside], ignored)


def _untouched(view: View, work: Path, path: str) -> bool:
    """Compared with the file as it was checked out, which need not be the blob's bytes."""
    tracked = path in view.files and view.files[path].is_file
    return tracked and same_inside(work, path, view.on_disk(path))


def _refuse_lfs(mirror: Mirror, view: View, work: Path, edited: list[str]) -> None:
    """Tenet uploads nothing to LFS, and a raw blob in a pointer's place would be wrong."""
    own = [path for path in edited if not is_under(path, *view.contents.submodules)]
    attributes = view.attributes.after(store_files(mirror, work, list(filter(is_attributes, own))))
    new = [path for path in own if path not in view.files and not (work / path).is_symlink()]
    old = {path: view.files[path] for path in own if path in view.files}
    if stored := sorted([*attributes.in_lfs(new), *pointers(view.attributes, old)]):
        raise Uncommittable(f"changes Git LFS files, which Tenet can't commit: {listing(stored)}")


def _walk(view: View, work: Path, installed: list[str]) -> Iterator[tuple[str, bool]]:
    """Each path that was written as a file (True), or deleted or replaced whole (False)."""
    for top, folders, files, descriptor in os.fwalk(work):
        here = "" if top == str(work) else os.path.relpath(top, work)
        with suppress(OSError):
            if os.getxattr(descriptor, "user.overlay.opaque") == b"y":
                yield here, False
        for name in [*folders, *files]:
            path, mode = posixpath.join(here, name), os.lstat(name, dir_fd=descriptor).st_mode
            tracked = path in view.files or path in view.folders
            # Cargo's target folder says that it is a cache, whatever it is called.
            is_cache = stat.S_ISDIR(mode) and os.path.lexists(f"{top}/{name}/CACHEDIR.TAG")
            of_tool = is_cache or name.lower() in TOOL_FOLDERS
            if not tracked and (of_tool or is_under(path, *installed)):
                with suppress(ValueError):
                    folders.remove(name)
            elif not stat.S_ISDIR(mode):
                yield path, stat.S_ISREG(mode) or stat.S_ISLNK(mode)


def _within(view: View, cleared: set[str]) -> list[str]:
    folders = tuple(f"{path}/" for path in cleared & view.folders)
    inside = [path for path in view.files if path.startswith(folders)] if folders else []
    return [*inside, *(path for path in cleared if path in view.files)]


def _ignored(mirror: Mirror, view: View, work: Path, written: list[str]) -> list[str]:
    if not (new := [path for path in written if path not in view.files]):
        return []
    with scratch(mirror.folder / "scratch") as rules:
        return _matching(mirror, view, work, new, set(written), rules)


def _matching(
    mirror: Mirror, view: View, work: Path, new: list[str], changed: set[str], rules: Path
) -> list[str]:
    """The `new` paths that git ignores. Only the .gitignore files are written out, to `rules`."""
    (tree := rules / "tree").mkdir()
    for folder in {"", *(folder for path in new for folder in parents(path))}:
        name = posixpath.join(folder, ".gitignore")
        if name in changed or (name in view.files and view.files[name].is_file):
            (tree / folder).mkdir(parents=True, exist_ok=True)
            own = read_inside(work, name, MAX_FILE)[0] if name in changed else None
            (tree / name).write_bytes(view.on_disk(name).read_bytes() if own is None else own)
    (rules / "scratch").write_text("\n".join(SCRATCH))
    options = ("-c", f"core.excludesFile={rules}/scratch", "--git-dir=.", f"--work-tree={tree}")
    paths = nul_joined([f"./{path}" for path in new])  # so that no name reads as pathspec magic
    found = mirror.git(
        *options, "check-ignore", "--no-index", "-z", "--stdin", stdin=paths, ok=(0, 1)
    )
    return [path.removeprefix("./") for path in nul_split(found)]


def store_files(mirror: Mirror, work: Path, paths: list[str]) -> list[Entry]:
    if len(paths) > MAX_FILES:
        raise Uncommittable(f"the change writes more than {MAX_FILES} files")
    entries, total = [], 0
    for path in paths:
        content, mode = read_inside(work, path, MAX_FILE + 1)
        total += len(content)
        if len(content) > MAX_FILE or total > MAX_TOTAL:
            raise Uncommittable(f"{path} is too large: a file may have {MAX_FILE >> 20} MB")
        kind = LINK if stat.S_ISLNK(mode) else "100755" if mode & 0o100 else "100644"
        entries.append(Entry(path, kind, mirror.new_blob(content)))
    return entries

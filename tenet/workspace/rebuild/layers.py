"""One run of the build commands, and the overlay layers that it leaves."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...text import clip
from ..files import is_under, unlock_tree
from ..git.trees import View
from ..sandbox.session import Session
from ..setup.layers import SETUP_SECONDS, SetupFailed, command_name

Stamp = tuple[int, int]


class BuildFailed(SetupFailed):
    """One tree does not build, so no session can open on it."""

    def __init__(self, command: str, failure: str, output: str) -> None:
        super().__init__(f"the build `{command_name(command)}` {failure}\n{output}")
        self.command, self.output = command, output


@dataclass(frozen=True)
class Built:
    """A build's result, as three layers: they go at different depths, and a coder gets only two."""

    folder: Path

    @property
    def outputs(self) -> Path:
        """Paths that the commit does not have."""
        return self.folder / "outputs"

    @property
    def rewritten(self) -> Path:
        """Tracked files as the build wrote them, such as a committed bundle."""
        return self.folder / "rewritten"

    @property
    def home(self) -> Path:
        return self.folder / "home"


def run_build(
    session: Session, commands: Iterable[str], view: View, protected: Sequence[str], folder: Path
) -> Built:
    built, before = Built(folder), _stamps(session.upper)
    for command in commands:
        if (output := session.run(command, SETUP_SECONDS)).failure:
            raise BuildFailed(command, output.failure, clip(output.text, 3000))
    unlock_tree(session.upper)
    _drop_unchanged(session.upper, before)
    for layer in (built.outputs / "work", built.rewritten / "work", built.home):
        layer.mkdir(parents=True)
    for path in list(_written(session.upper / "work", "", view)):
        if not is_under(path, *protected) and not any(is_under(p, path) for p in protected):
            target = (built.rewritten if path in view.files else built.outputs) / "work" / path
            target.parent.mkdir(parents=True, exist_ok=True)
            (session.upper / "work" / path).rename(target)
    if (session.upper / "home").exists():
        (session.upper / "home").rename(built.home / "home")
    return built


def write_mask(layer: Path, paths: Iterable[str], hide: Callable[[Path], None]) -> None:
    """Write a layer that hides these paths in the layers below."""
    (layer / "work").mkdir(parents=True)
    for path in sorted(set(paths)):
        (layer / "work" / path).parent.mkdir(parents=True, exist_ok=True)
        hide(layer / "work" / path)


def set_times(root: Path, paths: Iterable[str], seconds: float) -> None:
    """For tools such as make, which compare the times of files. No link is followed."""
    for top in (root / path for path in paths):
        if top.exists() and top.resolve() == root.resolve() / top.relative_to(root):
            for file in [top, *(Path(at, name) for at, _, names in os.walk(top) for name in names)]:
                os.utime(file, (seconds, seconds), follow_symlinks=False)


def _written(folder: Path, prefix: str, view: View) -> Iterator[str]:
    """New paths and rewritten files. A build can't delete what is tracked, or change its kind."""
    for child in folder.iterdir() if folder.exists() else ():
        path, mode = prefix + child.name, child.lstat().st_mode
        if path in view.folders:
            yield from _written(child, f"{path}/", view) if stat.S_ISDIR(mode) else ()
        elif path in view.files:
            yield from [path] * (stat.S_ISREG(mode) and view.files[path].is_file)
        elif child.name not in (".git", "__pycache__") and not stat.S_ISCHR(mode):
            yield path


def _stamps(upper: Path) -> dict[Path, Stamp]:
    """What is there before the build: nothing in an overlay, and the whole tree without one."""
    paths = (Path(at, name) for at, folders, names in os.walk(upper) for name in names + folders)
    return {path: _stamp(path) for path in paths}


def _stamp(path: Path) -> Stamp:
    found = path.lstat()
    return found.st_size, found.st_mtime_ns


def _drop_unchanged(upper: Path, before: dict[Path, Stamp]) -> None:
    for at, folders, names in os.walk(upper, topdown=False):
        for path in (Path(at, name) for name in names + folders):
            if path.is_dir() and not path.is_symlink():
                if path in before and not any(path.iterdir()):
                    path.rmdir()
            elif before.get(path) == _stamp(path):
                path.unlink()

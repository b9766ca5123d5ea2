"""Running a tree's build commands, and caching the overlay layers of the most recent builds."""

import os
import stat
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..text import clip
from .files import digest, is_under, remove_tree, unlock_tree
from .installs import SETUP_SECONDS, SetupFailed, command_name
from .sandbox.base import Sandbox, SandboxSpec
from .sandbox.session import Session
from .views import View

Stamp = tuple[int, int]

KEPT_BUILDS = 6  # the base, the best so far and a candidate, each perhaps in two forms


class BuildFailed(SetupFailed):
    """A build command failed on a tree."""

    def __init__(self, command: str, failure: str, output: str) -> None:
        super().__init__(f"the build `{command_name(command)}` {failure}\n{output}")
        self.command, self.output = command, output


@dataclass(frozen=True)
class BuildLayers:
    """A build's result, as three overlay layers. A coder's session leaves out `rewritten`."""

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
) -> BuildLayers:
    view = view.with_submodules
    built, before = BuildLayers(folder), _stamps(session.upper)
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
    """Set modification times, for tools such as make that compare them. Follows no link."""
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
    """Sizes and times before the build. Empty in an overlay; the whole tree with --no-sandbox."""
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


@dataclass(frozen=True)
class BuildPlan:
    commands: tuple[str, ...] = ()
    stale: tuple[str, ...] = ()  # what setup built, perhaps from an older base


@dataclass(frozen=True)
class BuildJob:
    """A tree to build."""

    view: View
    installs: tuple[Path, ...]  # setup's layers, the topmost first
    spec: SandboxSpec  # with no layers yet
    protected: tuple[str, ...]
    changed: tuple[str, ...] = ()  # since the base


@dataclass
class Builder:
    sandbox: Sandbox
    folder: Path  # removed when the run ends
    progress: Callable[[str], None]
    _built: dict[object, BuildLayers | BuildFailed] = field(default_factory=dict)  # the newest last
    _in_use: Counter[object] = field(default_factory=Counter)
    _lock: threading.Lock = field(default_factory=threading.Lock)  # for sessions side by side

    def mask(self, plan: BuildPlan) -> Path:
        """The layer that hides stale outputs. Its name makes cache keys depend on the plan."""
        if not (layer := self.folder / f"build-{digest(plan.commands, plan.stale)[:20]}").exists():
            write_mask(layer, plan.stale, self.sandbox.hide)
        return layer

    @contextmanager
    def built(self, job: BuildJob, plan: BuildPlan) -> Iterator[BuildLayers]:
        """Raises BuildFailed. The layers stay at least until the block ends."""
        key = (job.view.tree, job.installs, plan)
        with self._lock:
            found = self._built.pop(key) if key in self._built else self._build(job, plan)
            self._built[key] = found
            if isinstance(found, BuildFailed):
                raise found
            self._in_use[key] += 1
        try:
            yield found
        finally:
            with self._lock:
                self._in_use[key] -= 1
                self._sweep()

    def _build(self, job: BuildJob, plan: BuildPlan) -> BuildLayers | BuildFailed:
        self.progress(f"Building: {', '.join(map(command_name, plan.commands))}")
        set_times(job.view.layers[0] / "work", job.changed, time.time())
        spec = replace(job.spec, layers=(*job.view.layers, self.mask(plan), *job.installs))
        with Session.open(self.sandbox, spec) as session:
            folder = Path(tempfile.mkdtemp(dir=self.folder))
            try:
                return run_build(session, plan.commands, job.view, job.protected, folder)
            except BuildFailed as failed:
                return failed

    def _sweep(self) -> None:
        for key in list(self._built)[:-KEPT_BUILDS]:
            if not self._in_use[key] and isinstance(old := self._built.pop(key), BuildLayers):
                remove_tree(old.folder)

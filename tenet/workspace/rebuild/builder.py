"""Building a tree, and keeping the most recent builds."""

import hashlib
import json
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..files import remove_tree
from ..git.trees import View
from ..sandbox.base import Box, Sandbox
from ..sandbox.session import Session
from ..setup.layers import command_name
from .layers import BuildFailed, Built, run_build, set_times, write_mask

KEPT_BUILDS = 6  # the base, the best so far and a candidate, each perhaps in two forms


@dataclass(frozen=True)
class BuildPlan:
    commands: tuple[str, ...] = ()
    stale: tuple[str, ...] = ()  # what setup built, perhaps from an older base


@dataclass(frozen=True)
class BuildJob:
    """A tree to build."""

    view: View
    installs: tuple[Path, ...]  # setup's layers, the topmost first
    box: Box  # with no layers yet
    protected: tuple[str, ...]
    changed: tuple[str, ...] = ()  # since the base


@dataclass
class Builder:
    sandbox: Sandbox
    folder: Path  # removed when the run ends
    progress: Callable[[str], None]
    _built: dict[object, Built | BuildFailed] = field(default_factory=dict)  # the newest last
    _in_use: Counter[object] = field(default_factory=Counter)

    def mask(self, plan: BuildPlan) -> Path:
        """The layer that hides stale outputs. Its name puts the plan into the keys of memos."""
        digest = hashlib.sha256(json.dumps([plan.commands, plan.stale]).encode()).hexdigest()
        if not (layer := self.folder / f"build-{digest[:20]}").exists():
            write_mask(layer, plan.stale, self.sandbox.hide)
        return layer

    @contextmanager
    def built(self, job: BuildJob, plan: BuildPlan) -> Iterator[Built]:
        """Raises BuildFailed. The layers stay at least until the block ends."""
        key = (job.view.tree, job.installs, plan)
        found = self._built.pop(key) if key in self._built else self._build(job, plan)
        self._built[key] = found
        if isinstance(found, BuildFailed):
            raise found
        self._in_use[key] += 1
        try:
            yield found
        finally:
            self._in_use[key] -= 1
            self._sweep()

    def _build(self, job: BuildJob, plan: BuildPlan) -> Built | BuildFailed:
        self.progress(f"Building: {', '.join(map(command_name, plan.commands))}")
        set_times(job.view.layers[0] / "work", job.changed, time.time())
        box = replace(job.box, layers=(*job.view.layers, self.mask(plan), *job.installs))
        with Session.open(self.sandbox, box) as session:
            folder = Path(tempfile.mkdtemp(dir=self.folder))
            try:
                return run_build(session, plan.commands, job.view, job.protected, folder)
            except BuildFailed as failed:
                return failed

    def _sweep(self) -> None:
        for key in list(self._built)[:-KEPT_BUILDS]:
            if not self._in_use[key] and isinstance(old := self._built.pop(key), Built):
                remove_tree(old.folder)

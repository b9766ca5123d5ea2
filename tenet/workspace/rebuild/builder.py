"""Which build each tree gets, and how long its layers are kept."""

import hashlib
import json
import posixpath
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..files import remove_tree
from ..git.trees import View
from ..sandbox.base import Box, Sandbox
from ..sandbox.session import Session
from ..setup.layers import SetupFailed, command_name
from .layers import BuildFailed, Built, made_by, run_build, set_times, tool_caches, write_mask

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
    _built: dict[object, Built | BuildFailed] = field(default_factory=dict)  # last used last
    _in_use: Counter[object] = field(default_factory=Counter)

    def plan(self, base: BuildJob, commands: tuple[str, ...], configured: bool) -> BuildPlan:
        """Build the base, to see that the commands work and which of setup's files they make."""
        while commands:
            try:
                return self._survey(base, commands)
            except BuildFailed as failed:
                if configured:
                    raise SetupFailed(f"Fix [workspace] build: on the base, {failed}") from None
                self.progress(
                    f"Not rebuilding with `{command_name(failed.command)}`: it fails on the base. "
                    "Name the commands that build this project in [workspace] build."
                )
                commands = tuple(command for command in commands if command != failed.command)
        return BuildPlan()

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

    def _survey(self, base: BuildJob, commands: tuple[str, ...]) -> BuildPlan:
        made = made_by(base.installs, base.view)
        caches = [*tool_caches(base.installs, base.view), *(p for p in made if "buildinfo" in p)]

        def hiding(paths: tuple[str, ...]) -> BuildPlan:
            return BuildPlan(commands, tuple(sorted({*paths, *caches})))

        try:
            stale = self._remade(base, hiding(made), made)
        except BuildFailed:
            # The build needs something that setup made, such as a download or a configured folder.
            for layer in base.installs:
                set_times(layer / "work", made, 1)
            stale = self._remade(base, hiding(()), made)
        with suppress(BuildFailed), self.built(base, hiding(stale)):
            return hiding(stale)
        with self.built(base, hiding(())):
            return hiding(())

    def _remade(self, base: BuildJob, plan: BuildPlan, made: tuple[str, ...]) -> tuple[str, ...]:
        """Files of the same kind count too: their source may have gone since setup ran."""
        with self.built(base, plan) as built:
            written = made_by([built.outputs], base.view)
        kinds = {posixpath.splitext(path)[1] for path in written} - {"", ".json", ".txt"}
        return tuple(p for p in made if p in written or posixpath.splitext(p)[1] in kinds)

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

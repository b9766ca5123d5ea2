"""A run's place to work: any commit as a fresh tree, in a sandbox, with the project installed."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar, cast

from ..config.models import Agent
from .build_planner import BuildPlanner
from .builder import Builder, BuildFailed, BuildPlan
from .capture import Capture, capture
from .git.mirror import Mirror
from .git.repository import Entry
from .installs import Installs, installed_paths
from .project import Project
from .recipe import Recipe
from .sandbox.base import Sandbox
from .sandbox.cpu import sharing_cpus, wait_for_timing_eval
from .sandbox.session import Session
from .views import PinnedFiles, View, Views

T = TypeVar("T")
U = TypeVar("U")
Watcher = Callable[[Session], AbstractContextManager[object]]


@dataclass
class Workspace:
    mirror: Mirror
    sandbox: Sandbox
    agent: Agent
    recipe: Recipe
    base: str
    pinned: PinnedFiles
    folder: Path  # for this run's thin layers
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)  # for setup alone
    tools: tuple[str, ...] = ()  # commands that install what the eval needs
    progress: Callable[[str], None] = lambda _: None
    # From a tree to the one that is built in its place if a feature's checks don't compile yet.
    without_checks: Callable[[str], str] | None = None
    # Threads take turns at writing layers. Copies of a workspace share its folder, and so this.
    preparing: AbstractContextManager[object] = field(default_factory=threading.RLock, repr=False)

    def __post_init__(self) -> None:
        sandbox, recipe, progress = self.sandbox, self.recipe, self.progress
        self._views = Views(self.mirror, sandbox, self.base, self.pinned, self.folder)
        self._installs = Installs(
            self._views, sandbox, self.agent, recipe, self.secrets, self.tools, progress
        )
        self._builder = Builder(sandbox, self.folder, progress)
        self._planner = BuildPlanner(
            self._views, self._installs, recipe, self._builder, self._without_checks
        )
        self._watcher: Watcher = nullcontext
        self.mirror.before_command = wait_for_timing_eval

    def view(self, commit: str, hidden: bool = False) -> View:
        with self.preparing:
            return self._views.view(commit, hidden)

    def view_with(self, commit: str, entries: list[Entry]) -> View:
        with self.preparing:
            return self._views.view_with(commit, entries)

    def unpinned_view(self, commit: str) -> View:
        with self.preparing:
            return self._views.unpinned(commit)

    def both(self, one: Callable[[], T], other: Callable[[], U]) -> tuple[T, U]:
        """`side_by_side`, for results of two types."""
        return cast(tuple[T, U], tuple(self.side_by_side([one, other])))

    def side_by_side(self, tasks: Sequence[Callable[[], T]]) -> list[T]:
        """The results in order, or the first task's error. Without a sandbox they take turns."""
        if len(tasks) < 2 or self.sandbox.copies_tree:  # its sessions share one folder
            return [task() for task in tasks]
        self.installs(self.view(self.base))  # here, so that no task waits for another's setup
        return sharing_cpus(tasks)

    def project(self, view: View) -> Project:
        return Project.of(self.mirror, view.files, self.agent.workspace.workdir)

    @contextmanager
    def open(
        self,
        view: View,
        env: Mapping[str, str] | None = None,
        mounts: Mapping[str, Path] | None = None,
        readonly: tuple[str, ...] = (),
        network: bool = False,
        installed_for: View | None = None,
    ) -> Iterator[Session]:
        """Raises BuildFailed if the tree does not build.

        A session with nothing `readonly` is for editing, and sees tracked files as committed.
        """
        source = installed_for or view
        with self.preparing:
            spec = self._installs.spec(source, network)
        files, folders = view.with_submodules.files, view.with_submodules.folders
        real = (p for p in readonly if p in folders or (p in files and files[p].is_file))
        with self._layers(view, source, editing=not readonly) as layers:
            spec = replace(
                spec,
                layers=layers,
                env={**spec.env, **(env or {})},
                mounts={**spec.mounts, **(mounts or {})},
                readonly=tuple(sorted(real)),
                services=self.agent.workspace.services,
            )
            with Session.open(self.sandbox, spec) as session, self._watcher(session):
                yield session

    def open_for_resolving(self, view: View) -> AbstractContextManager[Session]:
        """A session in which a package manager can resolve a tree's manifests."""
        return self._installs.open_for_resolving(view)

    @contextmanager
    def watched(self, watcher: Watcher) -> Iterator[None]:
        """Wrap each session that is opened in this block in `watcher(session)`."""
        before, self._watcher = self._watcher, watcher
        try:
            yield
        finally:
            self._watcher = before

    def changes(self, session: Session, view: View) -> Capture:
        added = [layer for layer in session.spec.layers if layer not in view.layers]
        layers = [layer for layer in added if (layer / "work").exists()]
        installed = [path for layer in layers for path in installed_paths(layer, view)]
        return capture(
            self.mirror, view, session.upper / "work", self.sandbox.copies_tree, installed
        )

    def installs(self, view: View) -> tuple[Path, ...]:
        """Setup's layers for a tree, the topmost first, with what it built from source hidden."""
        with self.preparing:
            plan = self._planner.plan(view)
            mask = [self._builder.mask(plan)] if plan != BuildPlan() else []
            return (*mask, *self._installs.layers(view), *self._marker(view))

    def installs_for_guards(self, view: View) -> tuple[Path, ...]:
        """Those that can affect a guard. Agents that have the same ones share its results."""
        layers, unused = self.installs(view), self._installs.eval_only_layer(view)
        return tuple(layer for layer in layers if layer != unused)

    def build_failure(self, view: View, installed_for: View | None = None) -> BuildFailed | None:
        """Why the tree does not build as it is, with any checks that it has."""
        self.installs(source := installed_for or view)
        try:
            if (plan := self._planner.plan(source)).commands:
                with self._builder.built(self._planner.job(view, source), plan):
                    pass
        except BuildFailed as failed:
            return failed
        return None

    def _without_checks(self, view: View) -> View:
        return self.unpinned_view(self.without_checks(view.tree)) if self.without_checks else view

    def _marker(self, view: View) -> list[Path]:
        """An empty layer. Its name makes cache keys depend on what a tree's id doesn't show."""
        if not (view.contents.key or view.attributes.files):
            return []
        (layer := self.folder / f"checkout-{view.contents.key}").mkdir(exist_ok=True)
        return [layer]

    @contextmanager
    def _layers(self, view: View, source: View, editing: bool) -> Iterator[tuple[Path, ...]]:
        installs, plan = self.installs(source), self._planner.plan(source)
        if not plan.commands:
            yield (*view.layers, *installs)
            return
        target = self._without_checks(view) if self.build_failure(view, source) else view
        with self._builder.built(self._planner.job(target, source), plan) as built:
            top = [built.outputs] if editing else [built.rewritten, built.outputs]
            depth = 1 + bool(self.tools)  # so that a build can't replace the eval's tools
            yield (*top, *view.layers, *installs[:depth], built.home, *installs[depth:])

"""A run's place to work: any commit as a fresh tree, in a sandbox, with the project installed."""

import re
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

from ..config.models import Agent
from .files import is_under, paths_under
from .git.capture import Capture, capture
from .git.entries import Entry
from .git.mirror import Mirror
from .git.trees import Trees, View
from .project import MANIFEST, Project
from .rebuild.builder import Builder, BuildJob, BuildPlan
from .rebuild.detect import Detected, detect
from .rebuild.layers import made_by
from .rebuild.usage import OutputUsage, search_mentions
from .sandbox.base import Box, Sandbox
from .sandbox.cpu import wait_for_timing_eval
from .sandbox.environment import OFFLINE, UV, environment
from .sandbox.network import PUBLIC_REGISTRIES, places_in
from .sandbox.session import Session
from .setup.layers import Installer, Setup, installed_paths
from .setup.recipe import recipe
from .setup.registries import Access, network_access, registry_access

PACKAGE = re.compile(r"^(src/)?[^/]+/__init__\.py$")
Watcher = Callable[[Session], AbstractContextManager[object]]


@dataclass(frozen=True)
class Pinned:
    """Paths that every tree takes from one commit, whatever its own commit holds there."""

    commit: str
    paths: tuple[str, ...] = ()
    hidden: tuple[str, ...] = ()  # absent unless asked for


@dataclass
class Workspace:
    mirror: Mirror
    sandbox: Sandbox
    agent: Agent
    base: str
    pinned: Pinned
    folder: Path  # for this run's thin layers
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)  # for setup alone
    tools: tuple[str, ...] = ()  # commands that install what the eval needs
    progress: Callable[[str], None] = lambda _: None
    _views: dict[object, View] = field(default_factory=dict, init=False)
    _installs: dict[str, tuple[Path, ...]] = field(default_factory=dict, init=False)
    _plans: dict[tuple[Entry, ...], BuildPlan] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        self._watcher: Watcher = nullcontext
        self.mirror.before_command = wait_for_timing_eval

    def view(self, commit: str, hidden: bool = False) -> View:
        if (commit, hidden) not in self._views:
            self._views[commit, hidden] = self._view_of(self._tree(commit, hidden))
        return self._views[commit, hidden]

    def view_with(self, commit: str, entries: list[Entry]) -> View:
        return self._view_of(self._tree(commit, False, entries))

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
        box = self._box_for(source, network)
        real = (
            p for p in readonly if p in view.folders or (p in view.files and view.files[p].is_file)
        )
        with self._layers(view, source, editing=not readonly) as layers:
            box = replace(
                box,
                layers=layers,
                env={**box.env, **(env or {})},
                mounts={**box.mounts, **(mounts or {})},
                readonly=tuple(sorted(real)),
                services=self.agent.workspace.services,
            )
            with Session.open(self.sandbox, box) as session, self._watcher(session):
                yield session

    @contextmanager
    def watched(self, watcher: Watcher) -> Iterator[None]:
        """Each session that opens meanwhile lives inside `watcher(session)`."""
        before, self._watcher = self._watcher, watcher
        try:
            yield
        finally:
            self._watcher = before

    def changes(self, session: Session, view: View) -> Capture:
        added = [layer for layer in session.box.layers if layer not in view.layers]
        layers = [layer for layer in added if (layer / "work").exists()]
        installed = [path for layer in layers for path in installed_paths(layer, view)]
        return capture(self.mirror, view, session.upper / "work", self.sandbox.whole, installed)

    def installs(self, view: View) -> tuple[Path, ...]:
        """The layers under a tree, the topmost first: setup's, less what it built from source."""
        plan = self.build_plan(view)
        return (*([self._builder.mask(plan)] if plan != BuildPlan() else []), *self._setups(view))

    def build_plan(self, view: View) -> BuildPlan:
        """The base's. A candidate that changes a manifest may add commands, and can't drop any."""
        changed = tuple(self._changed_manifests(view))
        if changed not in self._plans:
            self._plans[changed] = self._extended_plan(view) if changed else self._base_plan()
        return self._plans[changed]

    def _changed_manifests(self, view: View) -> list[Entry]:
        return [e for e in view.changes_from(self.view(self.base)) if MANIFEST.search(e.path)]

    def _base_plan(self) -> BuildPlan:
        base = self.view(self.base)
        found, configured = self._detect(base), self.agent.workspace.build is not None
        if not (found.each_tree or made_by(self._setups(base), base)):
            return BuildPlan()
        plan = self._builder.plan(self._job(base, base), found.commands, configured)
        return plan if found.each_tree else replace(plan, commands=())

    def _extended_plan(self, view: View) -> BuildPlan:
        base = self.view(self.base)
        plan, found = self.build_plan(base), self._detect(view)
        if not (new := [c for c in found.commands if c not in self._detect(base).commands]):
            return plan
        made = {*made_by(self._setups(view), view)} - {*made_by(self._setups(base), base)}
        commands = (*plan.commands, *(new if found.each_tree else ()))
        return BuildPlan(commands, tuple(sorted({*plan.stale, *made})))

    def _detect(self, view: View) -> Detected:
        if (configured := self.agent.workspace.build) is not None:
            return Detected(configured)
        project, search = self.project(view), partial(search_mentions, self.mirror, view.tree)
        made = made_by(self._setups(view), view)
        usage = OutputUsage(project, search, self.pinned.paths, self.agent.eval.command or "", made)
        return detect(self.agent, project, usage)

    @contextmanager
    def _layers(self, view: View, source: View, editing: bool) -> Iterator[tuple[Path, ...]]:
        plan, installs = self.build_plan(source), self.installs(source)
        if not plan.commands:
            yield (*view.layers, *installs)
            return
        with self._builder.built(self._job(view, source), plan) as built:
            top = [built.outputs] if editing else [built.rewritten, built.outputs]
            depth = 1 + bool(self.tools)  # so that a build can't replace the eval's tools
            yield (*top, *view.layers, *installs[:depth], built.home, *installs[depth:])

    def _job(self, view: View, source: View) -> BuildJob:
        """The build never sees the holdout, since its output is shown to the coder."""
        if paths_under(view.files, *self.pinned.hidden):
            absent = list(map(Entry.absent, self.pinned.hidden))
            view = self._view_of(self.mirror.tree_with(view.tree, absent))
        changed = tuple(entry.path for entry in view.changes_from(self.view(self.base)))
        protected = (".tenet", ".github", *self.pinned.paths, *self.pinned.hidden)
        return BuildJob(view, self._setups(source), self._box_for(source), protected, changed)

    def _box_for(self, view: View, network: bool = False) -> Box:
        access = network_access() if network else Access(OFFLINE, ())
        venv = any((layer / "home/venv").exists() for layer in self._setups(view))
        active = {"VIRTUAL_ENV": f"{self.sandbox.home}/venv"} if venv else {}
        env = {**access.env, **active, **self._box.env}
        reach = places_in(access)
        return replace(self._box, env=env, network=network, reach=reach, shared=access.files)

    def _setups(self, view: View) -> tuple[Path, ...]:
        """Setup's layers for a tree, the topmost first."""
        if view.tree not in self._installs:
            self._installs[view.tree] = self._install(view)
        return self._installs[view.tree]

    def _install(self, view: View) -> tuple[Path, ...]:
        base = self.view(self.base)
        changed = self._changed_manifests(view)
        if view is not base and not changed:
            return self._setups(base)
        # Only a candidate's manifests reach setup, and without the secrets: a coder wrote them.
        source = self.view_with(self.base, changed) if changed else base
        project = self.project(source)
        commands = recipe(self.agent, project, self.sandbox.toolchain, locked=not changed)
        inputs = self._inputs(project, source, commands)
        own = Setup(tuple(commands), inputs, {} if changed else self.secrets)
        reach = (*places_in(registry_access()), *PUBLIC_REGISTRIES)
        box = replace(self._box, reach=reach, trusted=not changed)
        installer, layers = Installer(self.sandbox, box, self.progress), list[Path]()
        for setup in (own, Setup(self.tools, [])):
            if setup.commands:
                layers.insert(0, installer.layer(setup, source, tuple(layers)))
        return tuple(layers)

    def _inputs(self, project: Project, view: View, commands: list[str]) -> object:
        named = [project.path(word) for word in re.findall(r"[\w./-]+", " ".join(commands))]
        paths = {*filter(MANIFEST.search, view.files), *(p for p in named if p in view.files)}
        blobs = [(path, view.files[path].blob) for path in sorted(paths)]
        # An editable install writes down where the packages were.
        return [blobs, project.matching(PACKAGE), sorted(self.agent.workspace.env.items())]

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
        tag = self.mirror.git("describe", "--tags", "--abbrev=0", self.base, ok=(0, 128))
        tree = self._tree(self.base, False)
        return Trees(self.mirror, tree, self.pinned.hidden, tag, self.sandbox.hide)

    @cached_property
    def _builder(self) -> Builder:
        return Builder(self.sandbox, self.folder, self.progress)

    @cached_property
    def _box(self) -> Box:
        mounts = {name: Path(path) for name, path in UV.items()}
        workdir = self.agent.workspace.workdir
        return Box((), environment(self.sandbox, self.agent), workdir, mounts=mounts)

"""A run's place to work: any commit as a fresh tree, in a sandbox, with the project installed."""

import re
import tempfile
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from ..config.models import Agent
from .files import is_under
from .git.capture import Capture, capture
from .git.entries import Entry
from .git.mirror import Mirror
from .git.trees import Trees, View
from .project import MANIFEST, Project
from .sandbox.bubblewrap import Box, Sandbox
from .sandbox.cpu import give_way
from .sandbox.environment import OFFLINE, UV, environment
from .sandbox.network import PUBLIC_REGISTRIES, places_in
from .sandbox.session import Session
from .setup.layers import Installer, Setup, installed_paths
from .setup.recipe import recipe
from .setup.registries import Access, network_access, registry_access

PACKAGE = re.compile(r"^(src/)?[^/]+/__init__\.py$")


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

    def __post_init__(self) -> None:
        self.mirror.before_command = give_way

    def view(self, commit: str, hidden: bool = False) -> View:
        if (commit, hidden) not in self._views:
            self._views[commit, hidden] = self._view_of(self._tree(commit, hidden))
        return self._views[commit, hidden]

    def view_with(self, commit: str, entries: list[Entry]) -> View:
        return self._view_of(self._tree(commit, False, entries))

    def project(self, view: View) -> Project:
        return Project.of(self.mirror, view.files, self.agent.workspace.workdir)

    def open(
        self,
        view: View,
        env: Mapping[str, str] | None = None,
        mounts: Mapping[str, Path] | None = None,
        readonly: tuple[str, ...] = (),
        network: bool = False,
        installed_for: View | None = None,
    ) -> AbstractContextManager[Session]:
        installs = self.installs(installed_for or view)
        access = network_access() if network else Access(OFFLINE, ())
        venv = any((layer / "home/venv").exists() for layer in installs)
        active = {"VIRTUAL_ENV": f"{self.sandbox.home}/venv"} if venv else {}
        real = (
            p for p in readonly if p in view.folders or (p in view.files and view.files[p].is_file)
        )
        box = replace(
            self._box,
            layers=(*view.layers, *installs),
            env={**access.env, **active, **self._box.env, **(env or {})},
            mounts={**self._box.mounts, **(mounts or {})},
            readonly=tuple(sorted(real)),
            network=network,
            reach=places_in(access),
            shared=access.files,
            services=self.agent.workspace.services,
        )
        return Session.open(self.sandbox, box)

    def changes(self, session: Session, view: View) -> Capture:
        installed = [p for layer in self.installs(view) for p in installed_paths(layer, view)]
        return capture(self.mirror, view, session.upper / "work", self.sandbox.whole, installed)

    def installs(self, view: View) -> tuple[Path, ...]:
        """Setup's layers for a tree, the topmost first."""
        if view.tree not in self._installs:
            self._installs[view.tree] = self._install(view)
        return self._installs[view.tree]

    def _install(self, view: View) -> tuple[Path, ...]:
        base = self.view(self.base)
        changed = [entry for entry in view.changes_from(base) if MANIFEST.search(entry.path)]
        if view is not base and not changed:
            return self.installs(base)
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
    def _box(self) -> Box:
        mounts = {name: Path(path) for name, path in UV.items()}
        workdir = self.agent.workspace.workdir
        return Box((), environment(self.sandbox, self.agent), workdir, mounts=mounts)

"""Which setup each tree gets: the base's, unless the tree changes a manifest."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from uv import find_uv_bin

from ...config.models import Agent
from ..git.entries import Entry
from ..git.trees import View
from ..project import Project
from ..recipe import Recipe
from ..sandbox.base import Box, Sandbox
from ..sandbox.environment import Variables, environment
from ..sandbox.network import PUBLIC_REGISTRIES, places_in
from ..views import Views
from .layers import Installer, Setup
from .registries import Access, network_access, registry_access

UV = {"bin/uv": Path(find_uv_bin()), "bin/uvx": Path(f"{find_uv_bin()}x")}  # in every sandbox


@dataclass
class Installs:
    views: Views
    sandbox: Sandbox
    agent: Agent
    recipe: Recipe
    secrets: Mapping[str, str] = field(repr=False)
    tools: tuple[str, ...]  # commands that install what the eval needs
    progress: Callable[[str], None]
    _layers: dict[str, tuple[Path, ...]] = field(default_factory=dict, init=False)

    def layers(self, view: View) -> tuple[Path, ...]:
        """Setup's layers for a tree, the topmost first."""
        if view.tree not in self._layers:
            self._layers[view.tree] = self._install(view)
        return self._layers[view.tree]

    def changed_manifests(self, view: View) -> list[Entry]:
        changes = view.changes_from(self.views.base)
        return [entry for entry in changes if self.recipe.is_manifest(entry.path)]

    def box(self, view: View, network: bool = False) -> Box:
        """With the environment for a tree's setup, and no layers yet."""
        access = network_access() if network else Access(dict(self._variables.offline), ())
        active = {
            variable: f"{self.sandbox.home}/{folder}"
            for variable, folder in self._variables.home_folders.items()
            if any((layer / "home" / folder).exists() for layer in self.layers(view))
        }
        env, reach = {**access.env, **active, **self._box.env}, places_in(access)
        return replace(self._box, env=env, network=network, reach=reach, shared=access.files)

    def _install(self, view: View) -> tuple[Path, ...]:
        base, changed = self.views.base, self.changed_manifests(view)
        if view is not base and not changed:
            return self.layers(base)
        # A coder wrote the candidate, so setup gets only its manifests, and no secrets.
        source = self.views.view_with(self.views.base_commit, changed) if changed else base
        reach = (*places_in(registry_access()), *PUBLIC_REGISTRIES)
        box = replace(self._box, reach=reach, trusted=not changed)
        installer = Installer(self.sandbox, box, self.recipe, self._variables, self.progress)
        layers: list[Path] = []
        for setup in (self._setup(source, trusted=not changed), Setup(self.tools, [])):
            if setup.commands:
                layers.insert(0, installer.layer(setup, source, tuple(layers)))
        return tuple(layers)

    def _setup(self, view: View, trusted: bool) -> Setup:
        recipe, settings = self.recipe, self.agent.workspace
        project = Project.of(self.views.mirror, view.files, settings.workdir)
        commands = recipe.setup(project, self.sandbox.toolchain, locked=trusted)
        named = {project.path(word) for word in re.findall(r"[\w./-]+", " ".join(commands))}
        paths = sorted(path for path in view.files if path in named or recipe.is_manifest(path))
        blobs = [(path, view.files[path].blob) for path in paths]
        inputs = [blobs, recipe.setup_inputs(project), sorted(settings.env.items())]
        return Setup(tuple(commands), inputs, self.secrets if trusted else {})

    @property
    def _workdir(self) -> str:
        return os.path.normpath(f"{self.sandbox.work}/{self.agent.workspace.workdir}")

    @cached_property
    def _variables(self) -> Variables:
        return self.recipe.variables(self.sandbox, self._workdir)

    @cached_property
    def _box(self) -> Box:
        settings = self.agent.workspace
        env = environment(self.sandbox, self._workdir, self._variables.always, settings.env)
        return Box((), env, settings.workdir, mounts=UV)

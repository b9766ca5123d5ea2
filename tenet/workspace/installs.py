"""Installing a project's dependencies into overlay layers, cached by a hash of their inputs.

A tree uses the base's layers unless it changes a manifest.
"""

import os
import re
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from uv import find_uv_bin

from ..config.models import Agent
from ..errors import TenetError
from ..text import clip, one_line
from .files import digest, locked, remove_tree, unlock_tree
from .git.repository import SUBMODULE, Entry
from .project import Project
from .recipe import Recipe, Variables, environment
from .sandbox.base import Sandbox, SandboxSpec
from .sandbox.network import PUBLIC_REGISTRIES, registry_urls
from .sandbox.registries import RegistryAccess, network_access, registry_access
from .sandbox.session import Session
from .secrets import Secrets
from .tools.provide import ProvidedTools
from .tools.store import ToolStore
from .views import View, Views

SETUP_SECONDS = 1800
# Where built-ins install tools that only they use. None of these is on a search path.
EVAL_ONLY = ("home/.tenet/coverage", "home/.tenet/c8", "home/quality")

UV = {"bin/uv": Path(find_uv_bin()), "bin/uvx": Path(f"{find_uv_bin()}x")}  # in every sandbox


class SetupFailed(TenetError):
    def __init__(self, message: str, command: str = "") -> None:
        super().__init__(message)
        self.command = command


@dataclass(frozen=True)
class Setup:
    """The commands that produce one layer."""

    commands: tuple[str, ...]
    inputs: object  # whatever else decides the result, as JSON
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class Installer:
    sandbox: Sandbox
    spec: SandboxSpec  # with no layers yet
    recipe: Recipe
    variables: Variables
    progress: Callable[[str], None]

    def layer(self, setup: Setup, view: View, below: tuple[Path, ...]) -> Path:
        facts = [setup.commands, setup.inputs, sorted(setup.secrets), self.spec.workdir]
        facts += [self.sandbox.work, self.sandbox.toolchain.fingerprint, [p.name for p in below]]
        facts += [view.contents.key] if view.contents.key else []
        installed = replace(self.spec, layers=(*view.layers, *below))
        tools = ProvidedTools.for_setup(setup.commands, self.sandbox, self.progress, installed)
        facts += tools.facts
        layer = self.sandbox.folder / "setups" / digest(*facts)[:20]
        layer.parent.mkdir(exist_ok=True)
        with locked(layer.with_suffix(".lock")):
            if not layer.exists():
                self._build(setup, tools, view, below, layer)
            layer.touch()
        return layer

    def open(
        self, layers: tuple[Path, ...], env: Mapping[str, str]
    ) -> AbstractContextManager[Session]:
        """A session that reaches the registries."""
        access = registry_access()
        env = {**self.variables.installing, **access.env, **env}
        spec = replace(self.spec, layers=layers, env=env, shared=access.files, network=True)
        return Session.open(self.sandbox, spec)

    def _build(
        self, setup: Setup, tools: ProvidedTools, view: View, below: tuple[Path, ...], layer: Path
    ) -> None:
        secrets = Secrets([*setup.secrets.values(), *registry_access().credentials])
        with self.open(
            (*view.layers, *below), {**tools.env, **self.spec.env, **setup.secrets}
        ) as session:
            tools.link(session.upper / "home")
            for command in setup.commands:
                self._run(session, command, secrets)
            unlock_tree(session.upper)
            for command in self.recipe.repair_setup(session):
                self._run(session, command, secrets)
            _prune(session.upper / "work", "", view.with_submodules)
            secrets.scrub(session.upper)
            session.upper.rename(layer)

    def _run(self, session: Session, command: str, secrets: Secrets) -> None:
        name = command_name(command)
        self.progress(f"Setting up: {name}")
        exports = (
            f'[ -d "$HOME/{folder}" ] && export {variable}="$HOME/{folder}"'
            for variable, folder in self.variables.home_folders.items()
        )
        output = session.run("\n".join([*exports, command]), SETUP_SECONDS)
        if output.failure:
            raise SetupFailed(
                f"Setup failed: `{name}` "
                f"{output.limit or f'exited with {output.status}'}. "
                "Name the commands that install this project in [workspace] setup.\n"
                f"{clip(secrets.redact(output.text), 3000)}",
                command,
            )


def command_name(command: str) -> str:
    """Its first line, which may be a comment that says what it does."""
    return one_line(command.partition("\n")[0].removeprefix("# "), 120)


def _prune(folder: Path, prefix: str, view: View) -> None:
    """Remove tracked files, `.git` and bytecode from a layer, so that each tree has its own."""
    for child in list(folder.iterdir()):
        path, is_folder = prefix + child.name, child.is_dir() and not child.is_symlink()
        if is_folder and path in view.folders:
            _prune(child, f"{path}/", view)
            if not any(child.iterdir()):
                child.rmdir()
        elif path in view.files or path in view.folders or child.name in (".git", "__pycache__"):
            remove_tree(child) if is_folder else child.unlink()


def _is_eval_only(folder: Path, prefix: str = "") -> bool:
    for child in folder.iterdir():
        path, is_folder = prefix + child.name, child.is_dir() and not child.is_symlink()
        if path not in EVAL_ONLY and not (is_folder and _is_eval_only(child, f"{path}/")):
            return False
    return True


def installed_paths(layer: Path, view: View) -> list[str]:
    """The outermost paths that setup added to the tree."""

    def within(folder: Path, prefix: str) -> list[str]:
        found = []
        for child in folder.iterdir():
            tracked = prefix + child.name in view.with_submodules.folders and not child.is_symlink()
            inner = tracked and child.is_dir()
            found += within(child, f"{prefix}{child.name}/") if inner else [prefix + child.name]
        return found

    return within(layer / "work", "")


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

    def eval_only_layer(self, view: View) -> Path | None:
        """The layer of the eval's tools, if it changes nothing that the project's commands use."""
        return top if self.tools and _is_eval_only(top := self.layers(view)[0]) else None

    def changed_manifests(self, view: View) -> list[Entry]:
        changes = view.changes_from(self.views.base)
        return [
            entry
            for entry in changes
            if entry.mode == SUBMODULE or self.recipe.is_manifest(entry.path)
        ]

    def spec(self, view: View, network: bool = False) -> SandboxSpec:
        """A sandbox with the environment that a tree's installed tools need, and no layers yet."""
        access = network_access() if network else RegistryAccess(dict(self._variables.offline), ())
        active = {
            variable: f"{self.sandbox.home}/{folder}"
            for variable, folder in self._variables.home_folders.items()
            if any((layer / "home" / folder).exists() for layer in self.layers(view))
        }
        env, reach = {**access.env, **active, **self._spec.env}, registry_urls(access)
        return replace(self._spec, env=env, network=network, reach=reach, shared=access.files)

    def open_for_resolving(self, view: View) -> AbstractContextManager[Session]:
        """As for a candidate's setup: the base with a tree's manifests, and no secrets."""
        source = self.views.view_with(self.views.base_commit, self.changed_manifests(view))
        layers = (*source.layers, *self.layers(self.views.base))
        return self._installer(trusted=False).open(layers, self._spec.env)

    def _installer(self, trusted: bool) -> Installer:
        reach = (*registry_urls(registry_access()), *PUBLIC_REGISTRIES)
        spec = replace(self._spec, reach=reach, trusted=trusted)
        return Installer(self.sandbox, spec, self.recipe, self._variables, self.progress)

    def _install(self, view: View) -> tuple[Path, ...]:
        base, changed = self.views.base, self.changed_manifests(view)
        if view is not base and not changed:
            return self.layers(base)
        # A coder wrote the candidate, so setup gets only its manifests, and no secrets.
        source = self.views.view_with(self.views.base_commit, changed) if changed else base
        installer = self._installer(trusted=not changed)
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
    def _spec(self) -> SandboxSpec:
        settings = self.agent.workspace
        env = environment(self.sandbox, self._workdir, self._variables.always, settings.env)
        mounts = UV | ToolStore(self.sandbox).mounts
        return SandboxSpec((), env, settings.workdir, mounts=mounts)

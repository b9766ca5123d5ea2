"""Setup's result: an unchanging layer, kept under a hash of everything that went into it."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...errors import TenetError
from ...text import clip, one_line
from ..files import locked, remove_tree, unlock_tree
from ..git.trees import View
from ..recipe import Recipe
from ..sandbox.base import Box, Sandbox
from ..sandbox.environment import Variables
from ..sandbox.session import Session
from ..secrets import Secrets
from .registries import registry_access

SETUP_SECONDS = 1800


class SetupFailed(TenetError):
    pass


@dataclass(frozen=True)
class Setup:
    """One layer's worth of commands."""

    commands: tuple[str, ...]
    inputs: object  # whatever else decides the result, as JSON
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class Installer:
    sandbox: Sandbox
    box: Box  # with no layers yet
    recipe: Recipe
    variables: Variables
    progress: Callable[[str], None]

    def layer(self, setup: Setup, view: View, below: tuple[Path, ...]) -> Path:
        facts = [setup.commands, setup.inputs, sorted(setup.secrets), self.box.workdir]
        facts += [self.sandbox.work, self.sandbox.toolchain.fingerprint, [p.name for p in below]]
        key = hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:20]
        layer = self.sandbox.folder / "setups" / key
        layer.parent.mkdir(exist_ok=True)
        with locked(layer.with_suffix(".lock")):
            if not layer.exists():
                self._build(setup, view, below, layer)
            layer.touch()
        return layer

    def _build(self, setup: Setup, view: View, below: tuple[Path, ...], layer: Path) -> None:
        access = registry_access()
        secrets = Secrets([*setup.secrets.values(), *access.credentials])
        env = {**self.variables.installing, **access.env, **self.box.env, **setup.secrets}
        box = replace(self.box, layers=(*view.layers, *below), env=env, shared=access.files)
        with Session.open(self.sandbox, replace(box, network=True)) as session:
            for command in setup.commands:
                self._run(session, command, secrets)
            unlock_tree(session.upper)
            for command in self.recipe.repair_setup(session):
                self._run(session, command, secrets)
            _prune(session.upper / "work", "", view)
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
                f"{clip(secrets.redact(output.text), 3000)}"
            )


def command_name(command: str) -> str:
    """Its first line, which may be a comment that says what it does."""
    return one_line(command.partition("\n")[0].removeprefix("# "), 120)


def _prune(folder: Path, prefix: str, view: View) -> None:
    """Drop what must come from each later tree: tracked files, `.git` and bytecode."""
    for child in list(folder.iterdir()):
        path, is_folder = prefix + child.name, child.is_dir() and not child.is_symlink()
        if is_folder and path in view.folders:
            _prune(child, f"{path}/", view)
            if not any(child.iterdir()):
                child.rmdir()
        elif path in view.files or path in view.folders or child.name in (".git", "__pycache__"):
            remove_tree(child) if is_folder else child.unlink()


def installed_paths(layer: Path, view: View) -> list[str]:
    """The outermost paths that setup added to the tree."""

    def within(folder: Path, prefix: str) -> list[str]:
        found = []
        for child in folder.iterdir():
            tracked = prefix + child.name in view.folders and not child.is_symlink()
            inner = tracked and child.is_dir()
            found += within(child, f"{prefix}{child.name}/") if inner else [prefix + child.name]
        return found

    return within(layer / "work", "")

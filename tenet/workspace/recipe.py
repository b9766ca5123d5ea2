"""How a project is installed and built, and the environment variables that its tools get.

The workspace is given a recipe, and knows no language itself.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from .git.mirror import Mirror
from .project import Project
from .sandbox.base import Sandbox
from .sandbox.session import Session
from .sandbox.toolchain import Toolchain
from .tools.provide import TOOLS_BIN
from .views import View

EXPANDED = re.compile(r"\$\{?(PATH|HOME|AGENT_WORKTREE)\b\}?")


@dataclass(frozen=True)
class Variables:
    """What a project's tools need in the environment."""

    always: Mapping[str, str]  # its PATH goes before the machine's
    installing: Mapping[str, str]  # during setup
    offline: Mapping[str, str]  # without a network, so that no tool tries to reach a registry
    home_folders: Mapping[str, str]  # each names a folder in the home, and is set once that exists


def environment(
    sandbox: Sandbox, workdir: str, tools: Mapping[str, str], given: Mapping[str, str]
) -> dict[str, str]:
    """A sandbox's variables. `tools` is `Variables.always`; `given` is `[workspace] env`."""
    path = [*tools["PATH"].split(":"), f"{sandbox.home}/.local/bin"]
    path += [f"{sandbox.home}/{TOOLS_BIN}", f"{sandbox.run}/bin"]
    env = {
        **sandbox.toolchain.env,
        **tools,
        "HOME": sandbox.home,
        "USER": "tenet",
        "LOGNAME": "tenet",
        "SHELL": "/bin/bash",
        "LANG": "C.UTF-8",
        "TMPDIR": sandbox.tmp,
        "PATH": ":".join(dict.fromkeys([*path, *map(str, sandbox.toolchain.path)])),
        "AGENT_WORKTREE": workdir,
    }
    return env | {name: EXPANDED.sub(lambda m: env[m[1]], value) for name, value in given.items()}


@dataclass(frozen=True)
class BuildCommands:
    commands: tuple[str, ...] = ()
    each_tree: bool = True  # False where the guards build for themselves and the eval needs none
    configured: bool = False  # the user named them, so a failure on the base is an error


class Recipe(Protocol):
    def is_manifest(self, path: str) -> bool:
        """Whether a change to this file needs a new setup."""

    def is_dependency(self, path: str) -> bool:
        """Whether a path that setup added was installed, and not built from the source."""

    def variables(self, sandbox: Sandbox, workdir: str) -> Variables: ...

    def setup(self, project: Project, toolchain: Toolchain, locked: bool) -> list[str]:
        """Without `locked`, a manifest may be newer than its lock file."""

    def setup_inputs(self, project: Project) -> list[str]:
        """Facts besides the manifests and the commands that decide setup's result."""

    def repair_setup(self, session: Session) -> list[str]:
        """Commands to run last in setup's session, chosen from what it installed."""

    def build(self, mirror: Mirror, view: View, made: tuple[str, ...]) -> BuildCommands:
        """`made` is what setup added to the tree, except dependencies."""

    def build_caches(self, installed: Path) -> Iterable[Path]:
        """Files in or at a path that setup added, which would make a build skip its work."""

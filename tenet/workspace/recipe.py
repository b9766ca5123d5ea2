"""How a project is installed and built. The workspace is given this, and knows no language."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from .git.mirror import Mirror
from .git.trees import View
from .project import Project
from .sandbox.base import Sandbox
from .sandbox.environment import Variables
from .sandbox.session import Session
from .sandbox.toolchain import Toolchain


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

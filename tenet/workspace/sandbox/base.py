"""What every sandbox offers: `Bubblewrap`, and `Unconfined` for `--no-sandbox`."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from ..files import scratch
from .limits import Limits, Watchdog
from .process import Process
from .toolchain import Toolchain


@dataclass(frozen=True)
class SandboxSpec:
    """The files, environment and network access of one sandbox."""

    layers: tuple[Path, ...]  # the topmost first; each has `work` and `home`
    env: Mapping[str, str] = field(repr=False)
    workdir: str = "."
    network: bool = False
    reach: tuple[str, ...] = field(default=(), repr=False)  # URLs that may be private addresses
    trusted: bool = False  # it runs only what the repository's maintainers have committed
    readonly: tuple[str, ...] = ()  # paths in the tree, with no link on the way to them
    mounts: Mapping[str, Path] = field(default_factory=dict)  # by name, under `Sandbox.run`
    shared: tuple[Path, ...] = ()  # the machine's files, read-only at their own paths
    services: tuple[str, ...] = ()


class Sandbox(Protocol):
    folder: Path  # on this machine; holds the layers and the sessions
    toolchain: Toolchain
    limits: Limits
    copies_tree: bool  # whether a session's `upper` is the whole tree, and not only what changed

    # Paths as a command in the sandbox sees them.
    work: str  # the repository's root
    home: str
    run: str  # holds `SandboxSpec.mounts`
    io: str  # for files that pass between Tenet and a command
    tmp: str
    temporary: tuple[str, ...]  # temporary folders that hold only this session's files

    def check(self) -> None:
        """Raise an error that says how to fix it, if this machine can't start the sandbox."""

    def hide(self, path: Path) -> None:
        """Mark in a layer that the layers below have no such path."""

    def prepared(self, spec: SandboxSpec) -> AbstractContextManager[Path]:
        """A `session_folder` that is ready for `start`."""

    def start(
        self, spec: SandboxSpec, session: Path, argv: list[str], watchdog: Watchdog
    ) -> AbstractContextManager[Process]:
        """Start a process. It and its children are ended when the block ends."""


@contextmanager
def session_folder(parent: Path) -> Iterator[Path]:
    """A throwaway folder. Its `upper` gets what commands write in the tree and in their home."""
    with scratch(parent / "scratch") as session:
        for name in ("upper/work", "upper/home", "io", "tmp", "shm"):
            (session / name).mkdir(parents=True)
        yield session

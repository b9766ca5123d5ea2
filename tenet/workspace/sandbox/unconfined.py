"""`--no-sandbox`: commands run without isolation, in a fresh copy of the tree."""

import os
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from ...errors import ConfigError
from ..files import remove_tree
from .base import Sandbox, SandboxSpec, session_folder
from .limits import Limits, Watchdog
from .process import Process
from .toolchain import Toolchain


class Unconfined(Sandbox):
    copies_tree = True

    def __init__(self, folder: Path, toolchain: Toolchain, name: str) -> None:
        self.folder, self.toolchain, self.limits = folder, toolchain, Limits.load()
        if os.pathsep in str(folder):
            raise ConfigError(
                "With --no-sandbox, TENET_HOME goes on PATH, so it can't hold a colon."
            )
        self._place = folder / "unconfined" / name
        self._place.parent.mkdir(parents=True, exist_ok=True)
        self.work, self.home = (f"{self._place}/upper/{part}" for part in ("work", "home"))
        self.run, self.io, self.tmp = (f"{self._place}/{part}" for part in ("run", "io", "tmp"))
        self.temporary = (self.tmp, self.io)

    def check(self) -> None:
        """Plain processes need nothing of the machine."""

    def hide(self, path: Path) -> None:
        os.mkfifo(path)  # a container's own overlay refuses real whiteouts

    @contextmanager
    def prepared(self, spec: SandboxSpec) -> Iterator[Path]:
        with session_folder(self.folder) as session:
            for layer in reversed(spec.layers):
                _copy_layer(layer, session / "upper")
            (session / "run/bin").mkdir(parents=True)
            for name, source in spec.mounts.items():
                (session / "run" / name).symlink_to(source)
            # Installers record absolute paths, so every session is moved to the same path.
            aside = session.with_suffix(".aside")
            with suppress(FileNotFoundError):
                self._place.rename(aside)
            session.rename(self._place)
            try:
                yield self._place
            finally:
                self._place.rename(session)
                with suppress(FileNotFoundError):
                    aside.rename(self._place)

    @contextmanager
    def start(
        self, spec: SandboxSpec, session: Path, argv: list[str], watchdog: Watchdog
    ) -> Iterator[Process]:
        with closing(Process(argv, Path(self.work, spec.workdir), spec.env, watchdog)) as process:
            yield process


def _copy_layer(layer: Path, target: Path) -> None:
    for source in layer.iterdir():
        place = target / source.name
        folders = [path.is_dir() and not path.is_symlink() for path in (source, place)]
        if folders == [False, True]:
            remove_tree(place)
        elif not folders[1]:
            place.unlink(missing_ok=True)
        if folders[0]:
            place.mkdir(exist_ok=True)
            _copy_layer(source, place)
        elif not source.is_fifo():
            shutil.copy2(source, place, follow_symlinks=False)

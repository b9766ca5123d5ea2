"""The part of this machine that a sandbox may read: installed programs, and no user's data."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ..files import is_under

SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store")
ETC = (
    *("alternatives", "ld.so.cache", "localtime", "nsswitch.conf", "os-release", "mime.types"),
    *("protocols", "services", "fonts", "ssl/certs", "ssl/openssl.cnf", "pki/tls/certs"),
    *("pki/ca-trust", "java*", "maven/m2.conf", "maven/logging", "python3*", "perl"),
)
BESIDE_BIN = ("lib", "lib64", "libexec", "include", "share", "ssl", "conf", "pyvenv.cfg")
PROGRAMS = ("python3", "python", "node", "npm", "pnpm", "yarn", "go", "cargo", "java", "ruby")
PYTHONS = (".pyenv/versions/*/bin", ".local/share/uv/python/*/bin")
NODES = (
    ".nvm/versions/node/*/bin",
    ".local/share/fnm/node-versions/*/installation/bin",
    ".local/share/mise/installs/node/*/bin",
    ".asdf/installs/nodejs/*/bin",
)


@dataclass(frozen=True)
class Toolchain:
    path: tuple[Path, ...]
    visible: tuple[Path, ...]
    masked: tuple[Path, ...]  # private folders that lie inside visible ones
    pythons: tuple[Path, ...]  # folders of other installed versions, for projects that pin one
    env: dict[str, str]
    store: Path  # for the tools that Tenet fetches

    @classmethod
    def find(cls, tenet_home: Path, *checkouts: Path) -> "Toolchain":
        """Both are hidden: a checkout's virtualenv would import the checkout."""
        home, private = Path.home(), (tenet_home, *checkouts)

        def public(folder: Path) -> bool:
            real = os.path.realpath(folder)
            holds = any(is_under(str(p), real.rstrip("/")) for p in (home, "/tmp", *private))
            return not holds and not is_under(real, *map(str, private))

        on_path = [Path(p) for p in dict.fromkeys(os.get_exec_path()) if p.startswith("/")]
        path = [folder for folder in on_path if os.path.isdir(folder) and public(folder)]  # noqa: PTH112
        pythons, nodes = ([b for p in kind for b in home.glob(p)] for kind in (PYTHONS, NODES))
        bins = [*path, *pythons, *nodes, *_linked_from(path)]
        parts = filter(public, {part for folder in bins for part in _installation(folder, home)})
        etc = [found for name in ETC for found in Path("/etc").glob(name)]
        rustup = Path(os.environ.get("RUSTUP_HOME", home / ".rustup"))
        visible = _outermost([*map(Path, SYSTEM), *etc, *parts, rustup])
        masked = [p for p in private if any(p.is_relative_to(v) for v in visible)]
        env = {"RUSTUP_HOME": str(rustup)} if rustup in visible else {}
        env |= {k: os.environ[k] for k in ("JAVA_HOME", "PYENV_VERSION") if k in os.environ}
        store = tenet_home / "tools"
        return cls(tuple(path), visible, tuple(masked), tuple(pythons), env, store)

    def folders(self, pattern: str) -> list[Path]:
        """The visible folders that match a pattern, which may start from the home folder."""
        found = Path("/").glob(str((Path.home() / pattern).relative_to("/")))
        return sorted(path for path in found if any(map(path.is_relative_to, self.visible)))

    def which(self, program: str) -> Path | None:
        found = shutil.which(program, path=os.pathsep.join(map(str, self.path)))
        return Path(found) if found else None

    @cached_property
    def fingerprint(self) -> str:
        """A hash that changes when an interpreter is replaced, to invalidate cached installs."""
        found = [path.resolve() for name in PROGRAMS if (path := self.which(name))]
        facts = [(str(path), path.stat().st_size) for path in found]
        return hashlib.sha256(repr((facts, self.pythons, self.env)).encode()).hexdigest()


def _linked_from(path: list[Path]) -> Iterator[Path]:
    """Folders that programs lead to, such as the Python under a virtualenv."""
    for program in (folder / name for folder in path for name in PROGRAMS):
        while os.path.exists(program) and program.is_symlink():  # noqa: PTH110
            program = Path(os.path.normpath(program.parent / program.readlink()))
            if program.parent.name == "bin":
                yield from (program.parent, program.parent.resolve())


def _installation(folder: Path, home: Path) -> list[Path]:
    prefix = folder.parent
    # Go compiles its standard library from the source beside its `bin`.
    if folder.name == "shims" or os.path.isdir(prefix / "src/runtime/cgo"):  # noqa: PTH112
        return [prefix]
    if folder.name != "bin" or prefix in (home, Path("/tmp")):
        return [folder]
    if prefix == home / ".local":  # whose `share` holds keyrings and Tenet's own state
        return [folder, prefix / "lib", prefix / "share/uv/tools", prefix / "share/pipx/venvs"]
    return [folder, *(prefix / name for name in BESIDE_BIN)]


def _outermost(paths: list[Path]) -> tuple[Path, ...]:
    kept: list[Path] = []
    for path in sorted(set(paths)):
        if not (kept and path.is_relative_to(kept[-1])) and os.path.exists(path):  # noqa: PTH110
            kept.append(path)
    return tuple(kept)

"""The `tenet-install` line, and what Tenet knows about each tool that it may name."""

import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass

from packaging.specifiers import SpecifierSet

from ...errors import ConfigError
from ..sandbox.toolchain import NODES, PYTHONS

COMMAND = "tenet-install"
CALL = re.compile(rf"(?m)(?:^|[;&])\s*{COMMAND}(?![\w-])((?:'[^']*'|\"[^\"]*\"|[^;&|#\n])*)")
NAME = re.compile(r"[a-z0-9][a-z0-9_.-]{0,60}")
NUMBER = r"\d{1,9}(?:\.\d{1,9}){0,3}"
BOUND = rf"(?:(?:[<>]=?){NUMBER}|[=!]={NUMBER}(?:\.\*)?|~=\d{{1,9}}\.{NUMBER})"
RANGE = re.compile(rf"{BOUND}(?:[,|]{BOUND})*")
LABEL = re.compile(r"[a-z0-9][\w.-]{0,60}")


@dataclass(frozen=True)
class ToolSource:
    packages: tuple[str, ...]  # on conda-forge; the version applies to the first
    probe: tuple[str, ...] = ()  # prints the version of a copy on this machine
    folders: tuple[str, ...] = ()  # where copies that are not on PATH may be, from the home folder
    series: int = 2  # how many parts of a version name a release series
    usual: str = ""  # the series to fetch when a range allows it; the newest if empty


TOOLS = {
    "python": ToolSource(("python", "pip"), ("python3", "--version"), PYTHONS, usual="3.13"),
    "node": ToolSource(("nodejs",), ("node", "--version"), NODES, series=1, usual="22"),
    "go": ToolSource(("go", "go-nocgo"), ("go", "version"), ("/usr/lib/go-*/bin",)),
    "rust": ToolSource(("rust",), ("rustc", "--version"), (".rustup/toolchains/*/bin",)),
    "golangci-lint": ToolSource(("golangci-lint",), ("golangci-lint", "--version"), series=1),
    "llvm-tools": ToolSource(
        ("llvm-tools",), ("llvm-cov", "--version"), ("/usr/lib/llvm-*/bin",), series=1
    ),
    "postgresql": ToolSource(
        ("postgresql",), ("initdb", "--version"), ("/usr/lib/postgresql/*/bin",), series=1
    ),
    "postgis": ToolSource(("postgresql", "postgis"), series=1),
    "pgvector": ToolSource(("postgresql", "pgvector"), series=1),
    "mysql": ToolSource(("mysql-server", "mysql-client"), series=1, usual="8.0"),
    "redis": ToolSource(("redis-server",), ("redis-server", "--version"), series=1),
    "valkey": ToolSource(("valkey-server",), ("valkey-server", "--version"), series=1),
    "mongodb": ToolSource(("mongodb",), ("mongod", "--version"), series=1),
    "memcached": ToolSource(("memcached",), ("memcached", "--version")),
}


@dataclass(frozen=True)
class ToolRequest:
    """`version` is empty, a number (3.12), a range (>=1.21,<2|>=3) or a label (nightly)."""

    name: str
    version: str = ""

    def __str__(self) -> str:
        return f"{self.name} {self.version}".strip()

    @property
    def line(self) -> str:
        return shlex.join(filter(None, (COMMAND, self.name, self.version)))

    @property
    def tool(self) -> ToolSource:
        """Any other name is that of a package on conda-forge."""
        return TOOLS.get(self.name, ToolSource((self.name,)))

    @property
    def is_valid(self) -> bool:
        known = not self.version or RANGE.fullmatch(self.version) or LABEL.fullmatch(self.version)
        return bool(NAME.fullmatch(self.name) and known)

    @property
    def is_pin(self) -> bool:
        return bool(self.version) and not RANGE.fullmatch(self.version)

    @property
    def specifier(self) -> str | None:
        """The versions that will do, as both conda and pip write them. None for a label."""
        if re.fullmatch(NUMBER, self.version):
            return f"=={self.version}.*"
        return None if self.is_pin else self.version or ">=0"

    def accepts(self, version: str) -> bool:
        choices = self.specifier.split("|") if self.specifier else []
        return any(SpecifierSet(choice).contains(version) for choice in choices)

    def whole_series(self) -> "ToolRequest":
        """Any release of the pinned series, since conda-forge lacks some patch releases."""
        if not re.fullmatch(NUMBER, self.version):
            return self
        return ToolRequest(self.name, ".".join(self.version.split(".")[: self.tool.series]))


def requested_tools(commands: Iterable[str]) -> list[ToolRequest]:
    """One request for each tool: the last that names a version."""
    found: dict[str, ToolRequest] = {}
    for arguments in (call for command in commands for call in CALL.findall(command)):
        request = _parse(arguments)
        if request.version or request.name not in found:
            found[request.name] = request
    return list(found.values())


def _parse(arguments: str) -> ToolRequest:
    try:
        words = shlex.split(arguments)
    except ValueError:
        words = []
    if len(words) in (1, 2) and (request := ToolRequest(*words)).is_valid:
        return request
    raise ConfigError(
        f"[workspace] setup: `{COMMAND}{arguments.rstrip()}` needs a name and at most one version, "
        f"both written out, as in `{COMMAND} node 22` or `{COMMAND} go '>=1.22'`."
    )

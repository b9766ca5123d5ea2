"""Finding a copy of a tool that this machine already has."""

import re
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from ..sandbox.toolchain import Toolchain
from .catalog import ToolRequest

# The look-ahead passes over a prerelease such as 1.97.0-nightly, which satisfies no number.
VERSION = re.compile(r"\d+(?:\.\d+)++(?!-nightly|-beta|[a-z])")
PROBE_SECONDS = 20


@dataclass(frozen=True)
class ToolCopy:
    version: str
    programs: tuple[Path, ...] = ()  # as a sandbox sees them; none if they are on PATH already


def on_machine(request: ToolRequest, toolchain: Toolchain) -> ToolCopy | None:
    if not (probe := request.tool.probe):
        return None
    if default := toolchain.which(probe[0]):
        if not request.version:
            return ToolCopy("")
        # A version manager's launcher obeys the project's files, so it can't be trusted with a pin.
        launcher = default.parent.name == "shims" or default.with_name("rustup").exists()
        if not (launcher and request.is_pin) and (found := _accepted(request, default, toolchain)):
            return ToolCopy(found)
    folders = [f for pattern in request.tool.folders for f in toolchain.folders(pattern)]
    if request.specifier is None:
        named = [f for f in folders if re.match(rf"{request.version}(-\D|$)", f.parent.name)]
        return _copy_in(named[0], request.version) if named else None
    versions = {_accepted(request, folder / probe[0], toolchain): folder for folder in folders}
    if best := max(filter(None, versions), key=Version, default=None):
        return _copy_in(versions[best], best)
    found = _accepted(request, default, toolchain) if default and request.is_pin else ""
    return ToolCopy(found) if found else None


def _copy_in(folder: Path, version: str) -> ToolCopy:
    return ToolCopy(version, tuple(sorted(folder.iterdir())))


def _accepted(request: ToolRequest, program: Path, toolchain: Toolchain) -> str:
    """The program's version if the request accepts it. No repository's file is in its reach."""
    env = {**toolchain.env, "PATH": ":".join(map(str, toolchain.path))}
    with suppress(OSError, subprocess.TimeoutExpired):
        argv = [str(program), *request.tool.probe[1:]]
        said = subprocess.run(argv, capture_output=True, cwd="/", env=env, timeout=PROBE_SECONDS)
        words = said.stdout.decode(errors="replace")
        if (found := VERSION.search(words)) and request.accepts(found[0]):
            return found[0]
    return ""

"""Putting the tools that a setup asks for first on its sandbox's PATH."""

import re
import shutil
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from ...errors import TenetError
from ...text import resource
from ..sandbox.base import Sandbox, SandboxSpec
from ..sandbox.session import Session
from .catalog import COMMAND, ToolRequest, requested_tools
from .machine import PROBE_SECONDS, ToolCopy, on_machine
from .store import FetchFailed, ToolStore

TOOLS_BIN = ".tenet/tools"  # in the sandbox's home
LLVM_OF_RUSTC = ToolRequest("llvm-tools", "rustc")
ASK_RUSTC = '[ -e "$(rustc --print target-libdir)/../bin/llvm-cov" ] || rustc -vV'
SCRIPTS = (COMMAND, "tenet-database")  # in templates/sandbox


class ToolUnavailable(TenetError):
    pass


@dataclass(frozen=True)
class ProvidedTools:
    copies: Mapping[ToolRequest, ToolCopy]

    @classmethod
    def for_setup(
        cls,
        commands: Iterable[str],
        sandbox: Sandbox,
        progress: Callable[[str], None],
        below: SandboxSpec,
    ) -> "ProvidedTools":
        """`below` is a sandbox with what earlier setups installed."""
        copies = {}
        for request in requested_tools(commands):
            wanted = _llvm_of_rustc(sandbox, below) if request == LLVM_OF_RUSTC else request
            copies[request] = _provide(wanted, sandbox, progress) if wanted else ToolCopy("")
        return cls(copies)

    @property
    def facts(self) -> list[str]:
        """For a cache key."""
        return [repr(copy) for copy in self.copies.values()]

    @property
    def env(self) -> dict[str, str]:
        """uv would otherwise choose a Python for itself, from .python-version."""
        for request, copy in self.copies.items():
            if request.name == "python" and (request.is_pin or copy.programs):
                return {"UV_PYTHON": copy.version}
        return {}

    def link(self, home: Path) -> None:
        """`home` is that of a session in which nothing has run yet."""
        if not self.copies:
            return
        (folder := home / TOOLS_BIN).mkdir(parents=True, exist_ok=True)
        for name in SCRIPTS:
            shutil.copyfile(resource("templates") / "sandbox" / name, folder / name).chmod(0o755)
        for program in (program for copy in self.copies.values() for program in copy.programs):
            (folder / program.name).unlink(missing_ok=True)
            (folder / program.name).symlink_to(program)


def _llvm_of_rustc(sandbox: Sandbox, spec: SandboxSpec) -> ToolRequest | None:
    """The LLVM tools that can read this compiler's coverage. None if it has its own."""
    with Session.open(sandbox, spec) as session:
        found = re.search(r"LLVM version: (\d{1,3})", session.run(ASK_RUSTC, PROBE_SECONDS).text)
    return ToolRequest(LLVM_OF_RUSTC.name, found[1]) if found else None


def _provide(request: ToolRequest, sandbox: Sandbox, progress: Callable[[str], None]) -> ToolCopy:
    cause = "Only numbered versions can be fetched."
    for attempt in dict.fromkeys([request, request.whole_series()]):
        try:
            copy = on_machine(attempt, sandbox.toolchain)
            copy = copy or (
                ToolStore(sandbox).get(attempt, progress) if attempt.specifier else None
            )
        except FetchFailed as failed:
            cause = str(failed)
            continue
        if copy and attempt != request:
            progress(f"Setting up: {request} can't be fetched, so {copy.version} is used")
        if copy:
            return copy
    raise ToolUnavailable(
        f"Setup needs {request}, which this machine lacks and which could not be fetched. "
        f"Install it on this machine, or name another version with `{COMMAND} {request.name} "
        f"VERSION` in [workspace] setup.\n{cause}"
    )

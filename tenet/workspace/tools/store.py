"""Tools from conda-forge, kept once for all repositories.

A download runs in a sandbox of its own, with setup's network rules and none of a repository's
files. Every other sandbox can only read the store, so no repository can change another's tools.
"""

import json
import os
import shlex
import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from uv import find_uv_bin

from ...errors import TenetError
from ...text import clip
from ..files import digest, locked, scratch, unlock_tree
from ..sandbox.base import Sandbox, SandboxSpec
from ..sandbox.network import registry_urls
from ..sandbox.registries import conda_channel, registry_access
from ..sandbox.session import Session
from ..secrets import Secrets
from .catalog import ToolRequest
from .machine import ToolCopy

FETCH_SECONDS = 1800


class FetchFailed(TenetError):
    pass


@dataclass(frozen=True)
class ToolStore:
    sandbox: Sandbox

    @property
    def folder(self) -> Path:
        """An installed package records its own path, which differs without a sandbox."""
        kind = "unconfined" if self.sandbox.copies_tree else "sandboxed"
        (folder := self.sandbox.toolchain.store / kind).mkdir(parents=True, exist_ok=True)
        return folder

    @property
    def mounts(self) -> dict[str, Path]:
        return {"tools": self.folder}

    @property
    def _inside(self) -> Path:
        return self.folder if self.sandbox.copies_tree else Path(self.sandbox.run, "tools")

    def get(self, request: ToolRequest, progress: Callable[[str], None]) -> ToolCopy:
        """Each request keeps its own answer, so one repository's pin never decides another's."""
        answer = self.folder / f".{digest(request.name, request.version)[:20]}"
        with locked(answer.with_suffix(".lock")):
            if not answer.exists():
                progress(f"Setting up: fetching {request}")
                answer.unlink(missing_ok=True)  # the sweeper has removed what it led to
                answer.symlink_to(self._fetch(request))
            os.utime(answer)
        name = answer.readlink().name
        programs = sorted(path.name for path in (answer / "programs").iterdir())
        inside = self._inside / name / "programs"
        return ToolCopy(name.rpartition("-")[2], tuple(inside / each for each in programs))

    def _fetch(self, request: ToolRequest) -> str:
        """Returns the name of the tool's folder in the store."""
        access, python = registry_access(), Path(sys._base_executable).resolve()  # type: ignore[attr-defined]
        channel, run = conda_channel(access), self.sandbox.run
        env = {**access.env, "CHANNEL": channel, "PATH": "/usr/bin:/bin", "HOME": self.sandbox.home}
        shared, reach = (*access.files, python.parent.parent), (channel, *registry_urls(access))
        command = shlex.join([str(python), "-ES", f"{run}/fetch.py", self._job(request)])
        with scratch(self.sandbox.folder / "scratch") as empty:
            spec = SandboxSpec(
                (empty,), env, ".", True, reach, trusted=True, mounts=self._fetcher(), shared=shared
            )
            with Session.open(self.sandbox, spec) as session:
                if (output := session.run(command, FETCH_SECONDS)).failure:
                    said = Secrets(access.credentials).redact(output.text) or output.failure
                    raise FetchFailed(clip(said.strip(), 1000))
                return self._keep(session.folder / "io/fetched")

    def _job(self, request: ToolRequest) -> str:
        tool = request.tool
        job = {"name": request.name, "specifier": request.specifier, "packages": tool.packages}
        job |= {"usual": tool.usual, "store": str(self._inside), "scratch": self.sandbox.io}
        return json.dumps(job | {"uv": f"{self.sandbox.run}/bin/uv"})

    def _fetcher(self) -> dict[str, Path]:
        rattler = find_spec("rattler")  # not imported, because that is slow
        assert rattler and rattler.origin
        script = Path(__file__).with_name("sandbox") / "fetch.py"
        library = Path(rattler.origin).parent
        return {
            **self.mounts,
            "fetch.py": script,
            "rattler": library,
            "bin/uv": Path(find_uv_bin()),
        }

    def _keep(self, fetched: Path) -> str:
        unlock_tree(fetched)
        (tool,) = fetched.iterdir()
        with locked(self.folder / ".lock"):
            if not (self.folder / tool.name).exists():
                tool.rename(self.folder / tool.name)
        return tool.name

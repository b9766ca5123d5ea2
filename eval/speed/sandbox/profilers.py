"""Running a workload under each profiler, which writes its profiles into `folder`."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

PY_SPY = ".tenet/py-spy"  # in the home


def profiled(profiler: str, folder: Path) -> tuple[Sequence[str], Mapping[str, str]]:
    """The program that the workload runs under, and variables for its environment."""
    into = shlex.quote(str(folder))
    if profiler == "py-spy":
        options = ["--format=raw", "--rate=250", "--subprocesses", "--full-filenames"]
        program = str(Path.home() / PY_SPY / "bin/py-spy")
        return [program, "record", *options, f"--output={folder}/stacks.profile", "--"], {}
    if profiler == "node --cpu-prof":  # older versions don't take this option from NODE_OPTIONS
        node = shlex.quote(shutil.which("node") or "false")
        _write_script(folder / "node", f'exec {node} --cpu-prof --cpu-prof-dir={into} "$@"')
        return [], {"PATH": f"{folder}:{os.environ['PATH']}"}
    if profiler == "pprof":  # `go test -cpuprofile` takes only one package
        _write_script(folder / "profiled", f'exec "$@" -test.cpuprofile={into}/$$.profile')
        return [], {"GOFLAGS": f"{os.environ.get('GOFLAGS', '')} -exec={folder}/profiled"}
    # Only user space is sampled, which needs no privilege.
    options = ["--event=cpu-clock:u", "--freq=99", "--call-graph=dwarf", "--no-buildid-cache"]
    return ["perf", "record", *options, f"--output={folder}/perf.profile", "--"], {}


def as_text(profiler: str, file: Path) -> str:
    readers = {
        "pprof": ["go", "tool", "pprof", "-traces", "-lines", "-unit=ms", str(file)],
        "perf": ["perf", "script", "--full-source-path", "-Fip,sym,srcline", f"--input={file}"],
    }
    if profiler not in readers:
        return file.read_text(errors="replace")
    return subprocess.run(readers[profiler], capture_output=True).stdout.decode(errors="replace")


def _write_script(path: Path, line: str) -> None:
    path.write_text(f"#!/bin/sh\n{line}\n")
    path.chmod(0o755)

"""Running a workload under each profiler, which writes its profiles into `folder`."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

PY_SPY = ".tenet/py-spy"  # in the home
GO_WRAPPER = "TENET_GO_WRAPPER"  # a variable with the program that starts Go's linked tests
# It makes a program about 40 times slower, and writes what it has when it is stopped.
CALLGRIND = (
    "timeout 60 valgrind -q --tool=callgrind --trace-children=yes --separate-callers=10 "
    "--compress-strings=no --compress-pos=no"
)


def profiled(profiler: str, folder: Path, command: str) -> tuple[Sequence[str], Mapping[str, str]]:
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
        flags = f"{os.environ.get('GOFLAGS', '')} -exec={folder}/profiled"
        return [], {"GOFLAGS": flags, GO_WRAPPER: f"{folder}/profiled"}
    if profiler == "callgrind":
        line = f'exec {CALLGRIND} --callgrind-out-file={into}/%p.profile "$@"'
        _write_script(script := folder / "profiled", line)
        if "cargo " not in command:
            return [str(script)], {}
        targets = (f"{os.uname().machine.upper()}_UNKNOWN_LINUX_{libc}" for libc in ("GNU", "MUSL"))
        return [], {f"CARGO_TARGET_{target}_RUNNER": str(script) for target in targets}
    # Only user space is sampled, which needs no privilege.
    options = ["--event=cpu-clock:u", "--freq=99", "--call-graph=dwarf", "--no-buildid-cache"]
    return ["perf", "record", *options, f"--output={folder}/perf.profile", "--"], {}


def unavailable(profiler: str) -> str:
    """Why a profiler that the machine must provide can't be used. Empty if it can."""
    program = {"perf": "perf", "callgrind": "valgrind"}.get(profiler)
    if program and not shutil.which(program):
        return f"{program} is not installed"
    if profiler == "perf":
        with tempfile.TemporaryDirectory() as folder:
            under, _ = profiled(profiler, Path(folder), "true")
            if subprocess.run([*under, "true"], capture_output=True).returncode:
                return "this machine does not allow perf in the sandbox"
    return ""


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

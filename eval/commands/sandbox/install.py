"""Installs the project's programs on PATH, and makes a home folder for them."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from ...sandbox.script import Failure
from .disk import SKIPPED_FOLDERS
from .job import CommandsJob, Program, scratch

TOOLCHAINS = ("venv", ".tenet", ".local", ".cache", ".npm", ".cargo", ".rustup", "go")
ENTRY = """#!{python}
import sys
sys.path[:1] = {paths!r}
from {module} import {head}
sys.exit({function}())
"""


def install(job: CommandsJob) -> None:
    """Put this tree's programs first on PATH, and build them."""
    folder = scratch(job) / "bin"
    folder.mkdir(parents=True)
    for program in job.programs:
        if program.runner == "module":
            paths = [*_import_paths(program.target), os.environ.get("PYTHONPATH")]
            os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
            continue
        (folder / program.name).write_text(_launcher(program), encoding="utf-8")
        (folder / program.name).chmod(0o755)
    os.environ["PATH"] = f"{folder}:{os.environ['PATH']}"
    os.environ.update(PYTHONHASHSEED="0", PAGER="cat", GIT_PAGER="cat", EDITOR="true")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    for line in job.build:
        done = subprocess.run(["bash", "-c", line], stdin=subprocess.DEVNULL, capture_output=True)
        if done.returncode:
            output = (done.stdout + done.stderr).decode(errors="backslashreplace")
            raise Failure(f"{output}\n`{line}` failed")


def new_home(home: Path, empty: bool = False) -> dict[str, str]:
    """Make a home folder, as a copy of the sandbox's unless `empty`. Returns its environment."""
    home.mkdir(parents=True)
    if not empty:
        ignored = shutil.ignore_patterns(*TOOLCHAINS, *SKIPPED_FOLDERS)
        shutil.copytree(Path.home(), home, symlinks=True, ignore=ignored, dirs_exist_ok=True)
        for name in (".config", ".cache", ".local/share", ".local/state"):
            (home / name).mkdir(parents=True, exist_ok=True)
    return {**os.environ, "HOME": str(home)}


def _launcher(program: Program) -> str:
    if program.runner == "entry":
        folder, _, target = program.target.rpartition("/")
        module, _, function = target.partition(":")
        head, paths = function.partition(".")[0], _import_paths(module, folder)
        return ENTRY.format(
            python=sys.executable, paths=paths, module=module, head=head, function=function
        )
    file = str(Path.cwd() / Path(program.target).expanduser())
    argv = [file] if program.runner == "binary" else [program.runner, file]
    return f'#!/bin/sh\nexec {shlex.join(argv)} "$@"\n'


def _import_paths(module: str, folder: str = "") -> list[str]:
    top, roots = module.partition(".")[0], (Path.cwd() / folder / "src", Path.cwd() / folder)
    return [str(r) for r in roots if (r / top).is_dir() or (r / f"{top}.py").is_file()]

"""What `tenet speed` makes of its argument, and of the folder that it was typed in."""

import os
import posixpath
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from tenet.config.load import Loaded
from tenet.errors import ConfigError
from tenet.judge.evalfiles import WORD
from tenet.records import Request
from tenet.run.onboard import project_folders
from tenet.run.speed.agent import agent_name, speed_agent
from tenet.text import did_you_mean
from tenet.workspace.files import is_under
from tenet.workspace.project import Project

from .context import Local

FUNCTION = re.compile(r"(.+?\.\w+)::([\w$.:]*)")
VIRTUALENV = re.compile(r"(?<!\S)(\./)?\.?venv/bin/(?!activate)")
BUILT = re.compile(r"(^|/)(\.?venv|node_modules|dist|build|lib|out|target)/")
EXAMPLES = 'tenet speed "python bench.py", or tenet speed src/parser.py::parse'


@dataclass(frozen=True)
class SpeedTarget:
    """A command, or else a function in a file."""

    workdir: str
    command: str = ""
    path: str = ""  # from the repository's root
    function: str = ""

    @classmethod
    def parse(cls, typed: str, local: Local, project: Project) -> "SpeedTarget":
        """`project` has the base's files, and the current folder as its working folder."""
        if not (typed := typed.strip()):
            raise ConfigError(f"Say what to make faster: {EXAMPLES}")
        named = FUNCTION.fullmatch(typed)
        if not named or (" " in named[1] and not project.has(named[1])):  # pytest a.py::test_b
            _require_closed_quotes(typed)
            # The sandbox has the tree at another path, and a virtualenv of its own on PATH.
            typed = VIRTUALENV.sub("", typed.replace(f"{Path.cwd()}/", "./"))
            workdir = _project_around(project)
            folder = posixpath.relpath(project.workdir, workdir)
            return cls(workdir, typed if folder == "." else f"cd {shlex.quote(folder)} && {typed}")
        given = Path(named[1].replace("\\", "/")).resolve()
        path = os.path.relpath(given, local.checkout.path.resolve())
        _require_function(Project(project.paths, project.read), path, named[2])
        around = Project(project.paths, project.read, posixpath.dirname(path) or ".")
        return cls(_project_around(around), path=path, function=named[2])

    def request(self, task: str) -> Request:
        target = self.command or f"{self.path}::{self.function}"
        asked = "" if self.command else f"Make `{self.function}` in {self.path} faster."
        name = agent_name(target if self.workdir == "." else f"{target} in {self.workdir}")
        return Request(agent=name, speed_target=target, task=f"{asked}\n\n{task}".strip())

    def command_agent(self, local: Local, request: Request) -> Loaded:
        """Files that the command names count even where git ignores them."""
        root = local.checkout.path
        words = {os.path.relpath(word, root) for word in WORD.findall(self.command)}
        here = sorted(p for p in words if not p.startswith("..") and (root / p).is_file())
        ignored = local.checkout.git("check-ignore", "--", *here, ok=(0, 1)) if here else ""
        # The project's own build and environment are made afresh for each tree.
        files = [path for path in ignored.splitlines() if not BUILT.search(path)]
        options = {"command": self.command, "target": self.command, "files": files}
        return speed_agent(request.agent, local.files.defaults, options, self.workdir)


def _project_around(project: Project) -> str:
    found = [f for f in project_folders(project) if is_under(project.workdir, f)]
    return found[0] if found else "."


def _require_closed_quotes(command: str) -> None:
    try:
        shlex.split(command, comments=True)
    except ValueError as error:
        raise ConfigError(f"{error} in the command {command}") from None


def _require_function(root: Project, path: str, function: str) -> None:
    if not root.has(path):
        hint = did_you_mean(path, root.paths)
        raise ConfigError(f"{path} is not a committed file of the default branch.{hint}")
    names = set(re.findall(r"[\w$]+", root.text(path)))
    if not (parts := re.findall(r"[\w$]+", function)):
        raise ConfigError(f"Name a function after the two colons: {EXAMPLES}")
    if missing := [part for part in parts if part not in names]:
        raise ConfigError(f"{path} has no {missing[0]}.{did_you_mean(missing[0], names)}")

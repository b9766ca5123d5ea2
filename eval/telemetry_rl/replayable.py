"""Which logged commands are the project's own, and how each is run here."""

import posixpath
import re
from collections.abc import Collection

from tenet.workspace.project import Project

from ..commands.programs import programs_of
from .records import Argv

WRAPPER = re.compile(r"(npx( -y| --yes)?|uvx|(uv|poetry|pipx) run|pnpm (exec|dlx)|bunx) ")
INTERPRETER = re.compile(r"python[\d.]*|py|node")
FOREIGN = re.compile(r"git|ls|cd|rm|cat|echo|curl|wget|sudo|(ba|z)?sh|np[mx]|pip3?|make|docker")


def replayable(logged: Collection[Argv], project: Project) -> dict[Argv, Argv]:
    """What is run for each logged command; empty for one that is not the project's."""
    programs = {it.name.lower(): it.name for it in programs_of(project)}
    found = {argv: _own_command(argv, programs, project) for argv in logged}
    if any(found.values()) or not programs:
        return found
    # A program that writes its own log often leaves its name out.
    first = next(iter(programs.values()))
    return {argv: () if _is_program(argv[0]) else (first, *argv) for argv in logged}


def _own_command(argv: Argv, programs: dict[str, str], project: Project) -> Argv:
    if wrapper := WRAPPER.match(" ".join(argv)):
        argv = argv[len(wrapper[0].split()) :] or argv
    name, arguments = re.sub(r"(?s).*[/\\]|\.(exe|cmd)$", "", argv[0].lower()), argv[1:]
    if name in programs:
        return (programs[name], *arguments)
    if INTERPRETER.fullmatch(name):
        own = any(_has(project, path) for path in _scripts(arguments))
        return ("node" if name == "node" else "python3", *arguments) if own else ()
    return (f"./{argv[0].removeprefix('./')}", *arguments) if _has(project, argv[0]) else ()


def _scripts(arguments: Argv) -> list[str]:
    """The files that an interpreter might run for these arguments."""
    if len(arguments) < 2 or arguments[0] != "-m":
        return list(arguments[:1])
    module = arguments[1].replace(".", "/")
    return [root + module + end for root in ("", "src/") for end in (".py", "/__main__.py")]


def _is_program(word: str) -> bool:
    return bool(FOREIGN.fullmatch(word) or INTERPRETER.fullmatch(word)) or "/" in word


def _has(project: Project, path: str) -> bool:
    return not posixpath.isabs(path) and not path.startswith("-") and project.has(path)

"""The commands that a project gives its users, as its manifests and its README declare them."""

import re
import shlex

from tenet.languages import LANGUAGES
from tenet.workspace.project import Project

from .sandbox.job import Program

NAME = re.compile(r"\w[\w.-]*")
README = re.compile(r"(?i)(^|/)readme(\.\w+)?$")
CODE = re.compile(r"(?ms)^ *```[^\n]*\n(.*?)^ *```|^((?: {4}|\t| *\$ )[^\n]*)")
AROUND_COMMAND = re.compile(r"^\s*(\$ +)?(npx +|uvx +|uv run +)?|\s#.*")
RUNS_MODULE = re.compile(r"^python[\d.]* +-m +")
FIRST_WORD = re.compile(r"""((?:^|[;&|(\n])\s*(?:\w+=\S*\s+)*)([\w.-]+)(?![^\s;&|)])""")
PLAIN = re.compile(r"--?\w[\w=-]*|[a-z][\w-]*|\.")
FIRST_RUN = re.compile(r"init|new|create|setup|start|config|configure|doctor|status|list|ls|info")
# These never end, or need a network or an account.
ENDLESS = re.compile(r"-*(serve|server|dev|watch|start|run|login|publish|deploy|install|upgrade)")


def programs_of(project: Project) -> list[Program]:
    """The declared programs, or if there are none, the packages that have a `__main__.py`."""
    every = [Program(*it) for language in LANGUAGES for it in language.entry_points(project)]
    found = [it for it in every if it.runner != "module"] or every
    return list({it.name: it for it in found if NAME.fullmatch(it.name)}.values())


def main_programs(project: Project, most: int = 3) -> list[str]:
    """One command for each program, since many have a short alias."""
    names: dict[str, str] = {}
    for program in programs_of(project):
        names.setdefault(program.target, program.command)
    return list(names.values())[:most]


def as_installed(line: str, project: Project) -> str:
    """The line with `python3 -m NAME` wherever it calls a package that installs no command."""
    commands = {it.name: it.command for it in programs_of(project)}
    return FIRST_WORD.sub(lambda found: found[1] + commands.get(found[2], found[2]), line)


def readme_commands(project: Project) -> list[str]:
    """The README's first commands, except those with arguments that a user must fill in."""
    commands = {it.command for it in programs_of(project)}
    found: list[str] = []
    for line in _readme_code(project):
        words = RUNS_MODULE.sub("python3 -m ", AROUND_COMMAND.sub("", line)).split()
        length = 3 if words[:2] == ["python3", "-m"] else 1
        command, rest = " ".join(words[:length]), words[length:]
        plain = all(_is_plain(word) or project.has(word) for word in rest)
        if command in commands and rest and plain and (found or FIRST_RUN.fullmatch(rest[0])):
            found.append(shlex.join(words))
    return list(dict.fromkeys(found))[:4]


def _readme_code(project: Project) -> list[str]:
    text = "\n".join(project.text(path) for path in project.matching(README) if "/" not in path)
    blocks = CODE.findall("\n".join(text[:200_000].splitlines()))
    return [line for block in blocks for line in "".join(block).splitlines()]


def _is_plain(word: str) -> bool:
    return bool(PLAIN.fullmatch(word)) and not ENDLESS.fullmatch(word)

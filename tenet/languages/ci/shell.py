"""Splits shell scripts into statements and words, and carries where each command came from."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from .steps import Role

QUOTED = r"""'[^']*+'|"(?:\\.|[^"\\])*+"|`[^`]*+`|\$\{\{[^}]{0,200}+\}\}|\\."""
HEREDOC = r"""<<-?[ ]*['"]?(?P<end>\w+).*?(?:\n\s*(?P=end)\b|\Z)"""
TOKEN = re.compile(
    rf"(?P<comment>(?<![^\s;&|(])#[^\n]*)|{HEREDOC}|{QUOTED}|\$\{{\w*\}}|&&|\|\||[<>]&"
    r"|[\w./=-]+|.",
    re.DOTALL,
)
WORD = re.compile(rf"(?:{QUOTED}|\$\([^()]*+\)|\S)++", re.DOTALL)
VARIABLE = re.compile(r"'[^']*+'|\$(?:(\w+)|\{(\w+)\})")
ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
CLOSERS = {"if": "fi", "case": "esac", "{": "}"} | dict.fromkeys(("for", "while", "until"), "done")
OPERATORS = ("\n", ";", "&&", "||", "|", "&", "(", ")")
KEYWORDS = ("if", "then", "elif", "else", "while", "until", "do", "!", "{", "}", "fi", "done")


@dataclass(frozen=True)
class CiCommand:
    """A piece of shell from the CI. With neither `role` nor `why`, it has yet to be read."""

    text: str
    source: str
    folder: str = "."  # from the root of the repository
    came_from: tuple[str, ...] = ()  # the folders that `popd` returns to, the latest last
    last_folder: str = "."  # the one that `cd -` returns to
    env: Mapping[str, str] = field(default_factory=dict)
    unexported: frozenset[str] = frozenset()  # the names in `env` that only the shell sees
    python: str = ""  # the version that it runs with, such as 3.12
    label: str = ""  # the name of its step or task, which tells what an unknown program is for
    role: Role | None = None
    why: str = ""  # why it is left out
    guessed: bool = False  # its role comes from its label
    changed: bool = False  # the task that it is in would not work in the sandbox as it is written
    in_package_script: bool = False  # so it finds programs in node_modules/.bin
    isolated: bool = False  # its task has an environment of its own, so what it installs is for it
    in_pipe: bool = False  # a pipe or a conditional around it may look at its output
    before_tests: bool = False  # it needs a service, and those run only beside the tests
    runs: tuple[str, ...] = ()  # what a task that is kept whole runs

    def running(self, text: str, role: Role | None = None) -> "CiCommand":
        return replace(self, text=text, role=role)

    def left_out(self, why: str) -> "CiCommand":
        return replace(self, why=why)

    def inside(self, folder: str) -> "CiCommand":
        return replace(self, folder=posixpath.normpath(posixpath.join(self.folder, folder)))

    def with_env(self, env: Mapping[str, str]) -> "CiCommand":
        return replace(self, env={**self.env, **env})

    def task(self, label: str, source: str) -> "CiCommand":
        """A task that this command calls."""
        return replace(self, label=label, source=source, role=None)


def statements(script: str) -> list[str]:
    """The script's top-level commands. A pipe, a loop or a conditional stays in one piece."""
    found, current, last = [], "", "\n"
    closers: list[str] = []
    for token in _tokens(script):
        starts = last in OPERATORS or last in KEYWORDS
        if token == "(" or (starts and token in CLOSERS):
            closers.append(CLOSERS.get(token, ")"))
        elif closers and token == closers[-1] and (starts or token == ")"):
            closers.pop()
        conditional = token == "&&" and current.lstrip().startswith(("[", "test ", "command "))
        if token in ("\n", ";", "&&") and not (closers or conditional or last in ("|", "||")):
            found.append(current.strip())
            current = ""
        else:
            current += token
        last = last if token in " \t" else token
    return list(filter(None, [*found, current.strip()]))


def simple_commands(statement: str) -> list[str]:
    """Every program's command line in a statement, also those in pipes and substitutions."""
    found = [""]
    for token in _tokens(statement):
        if token in OPERATORS:
            found.append("")
        elif token[0] == "`" or token.startswith('"$('):
            found += [*re.split(r"[|()]", token.strip('`"$')), ""]
        elif found[-1].strip() or token not in KEYWORDS:
            found[-1] += token
    return [line.strip() for line in found if line.strip(" \t$")]


def is_simple(statement: str) -> bool:
    """Whether it runs one program, though its arguments may come from others."""
    outer = re.sub(r"\$\([^()]*+\)", "", statement)
    return not any(token in OPERATORS for token in _tokens(outer))


def words(line: str) -> list[str]:
    """The words of a command line, with their quotes."""
    return WORD.findall(line)


def unquoted(word: str) -> str:
    try:
        return " ".join(shlex.split(word))
    except ValueError:
        return word


def with_values(text: str, env: Mapping[str, str]) -> str:
    """Write in the variables whose values mean the same when they are typed."""

    def value(match: re.Match[str]) -> str:
        known = env.get(match[1] or match[2])
        plain = known is not None and re.fullmatch(r"[\w .,:/=@+-]{0,200}", known)
        return str(known) if plain else match[0]

    return VARIABLE.sub(value, text)


def option(arguments: list[str], *names: str) -> list[str]:
    """The values of an option that is given as `name value` or as `name=value`."""
    after = [arguments[at + 1] for at, word in enumerate(arguments[:-1]) if word in names]
    attached = (word.partition("=") for word in arguments)
    return [
        *map(unquoted, after + [value for name, _, value in attached if name in names and value])
    ]


def _tokens(script: str) -> Iterator[str]:
    joined = re.sub(r" ?\\\n[ \t]*", " ", script)
    return (match[0] for match in TOKEN.finditer(joined) if not match["comment"])

"""Rewrites commands for the sandbox: it has one virtualenv, and a network only during setup."""

import re
import shlex
from collections.abc import Iterable
from itertools import pairwise

from .roles import INSTALLED_PATH
from .shell import CiCommand, option, unquoted, words

REWRITES = (
    (r"^(poetry|pipenv) run |^(xvfb-run( -a)?|time) |^pdm run (?=py|coverage|ruff|mypy)", ""),
    (r"^python3\.\d+ ", "python "),
    (r"^(python3? (-\S+ )*?)-m coverage run\b|^coverage run\b", r"coverage run"),
    (
        r"^coverage run( (--(source|rcfile|omit|include|data-file|context) \S+|--\S+|-[ap]))* ",
        "python ",
    ),
    (r" --(cov-fail-under|basetemp)[= ]\S+| --?cover(profile|mode|pkg)[= ]\S+", ""),
    (r"^cargo( \+\S+)? nextest run\b( --profile[= ]\S+)?", "cargo test"),
    (r"^cargo \+\S+ ", "cargo "),
    (r"^gotestsum\b.*? -- |^richgo test ", "go test "),
    (r"^gotestsum\b.*", "go test ./..."),
    (r"^(.*\bpip3? install\b.*?) --(system|user)\b", r"\1"),
    (r"^uv sync\b(?!.*--inexact)", "uv sync --inexact"),
    (r"^(uv (?:sync|pip install)\b.*?) (--python[= ]|-p )\S+", r"\1"),
    (r"^pipx install\b", "uv tool install"),
    (r"^poetry config virtualenvs\b.*|^npm (i|install) (-\S+ )+['\"]?(npm|corepack)\b.*", "true"),
    (r"^go get( -[vtd])* (\./\.\.\.|\.)$", "go mod download"),
    (r" 2>&1$|( 2>&1)? \| tee \S+$", ""),
)
# Tenet runs what these would run, so they are not installed.
NOT_NEEDED = re.compile(
    r"(pip|uv|tox[\w-]*|nox[\w-]*|pre[-_]commit[\w-]*|coveralls|codecov|virtualenv)"
)
MANAGERS = ("poetry", "pdm", "pipenv", "hatch")
PIP_INSTALL = re.compile(r"(?:(?:python3? -\w*m |uv )?pip3?|uv tool) install (.*)")
BUILT_PACKAGE = re.compile(r"dist/|\.whl\b")
TAKES_PATH = ("-r", "--requirement", "-c", "--constraint")
SYNC_OPTIONS = ("--extra", "--group", "--only-group", "--no-group", "--package")
SYNC_FLAGS = ("--all-extras", "--all-groups", "--all-packages", "--frozen", "--locked", "--dev")
TAKES_VALUE = (
    *(*SYNC_OPTIONS, "--with", "--with-requirements", "--with-editable", "--python", "-p"),
    *("--from", "--spec", "--resolution", "--directory", "--project", "--env-file"),
)
CARGO_COVERAGE = re.compile(r"cargo( \+\S+)? (llvm-cov(?! report| clean)|tarpaulin)\b")
CARGO_SELECTION = re.compile(r"--(?:workspace|all-features|features[= ]\S+)")
FETCHING_RUNNER = re.compile(r"(uv run|uvx|uv tool run|pipx run|npx|(?:pnpm|yarn) dlx|go run) (.+)")


def rewritten(line: str) -> str:
    if CARGO_COVERAGE.match(line):
        return " ".join(["cargo test", *CARGO_SELECTION.findall(line)])
    line = INSTALLED_PATH.sub("", line) if "node_modules" not in line else line
    for pattern, replacement in REWRITES:
        line = re.sub(pattern, replacement, line)
    return _installing_the_source(line)


def _installing_the_source(line: str) -> str:
    """Install the project itself, in place of a package that the CI has built from it."""
    arguments = words(re.split(r"\bpip3? install\b|$", line, maxsplit=1)[1])
    for before, word in pairwise(["", *arguments]):
        if BUILT_PACKAGE.search(word) and "://" not in word and before not in TAKES_PATH:
            extras = re.search(r"\[([\w,-]+)\]['\"]?$", word)
            return line.replace(word, shlex.join(editable([extras[1]] if extras else [])), 1)
    return line


def pip_install(requirements: Iterable[str]) -> str:
    """Empty where there is nothing to install."""
    named = list(dict.fromkeys(requirements))
    return shlex.join(["uv", "pip", "install", *named]) if named else ""


def editable(extras: Iterable[str]) -> list[str]:
    named = ",".join(extras)
    return ["-e", f".[{named}]" if named else "."]


def needed_installs(line: str) -> list[str]:
    """An install command without task runners, and with package managers kept apart."""
    if not (match := PIP_INSTALL.fullmatch(line)):
        return [line]
    kept = [word for word in words(match[1]) if not NOT_NEEDED.fullmatch(_package(word))]
    apart = [word for word in kept if _package(word) in MANAGERS]
    kept = [word for word in kept if word not in apart]
    names_any = any(not word.startswith("-") or re.match(r"-[re]\S|--\w+=", word) for word in kept)
    rest = [line[: match.start(1)] + " ".join(kept)] if names_any else []
    return [*(f"uv tool install {word}" for word in apart), *rest]


def install_then_run(call: CiCommand, manifest: str) -> list[CiCommand] | None:
    """Split a command that fetches a program and runs it. `manifest` is package.json's text."""
    if not (match := FETCHING_RUNNER.fullmatch(call.text)):
        return None
    runner, (options, command) = match[1], _leading_options(words(match[2]))
    if not command or (runner == "go run" and "@" not in command[0]):
        return None
    if runner == "uv run":
        call = call.inside("".join(option(options, "--directory")))
        installs = _uv_installs(options)
    else:
        name = _package(command[0]).rpartition("/")[2]
        declared = f'"{name}"' in manifest or f'/{name}"' in manifest or name == "tsc"
        installs = [] if runner == "npx" and declared else [_install(runner, options, command[0])]
        command[0] = name
    return [call.running(line) for line in (*installs, " ".join(command)) if line]


def _leading_options(arguments: list[str]) -> tuple[list[str], list[str]]:
    at = 0
    while at < len(arguments) and arguments[at].startswith("-") and arguments[at] != "-m":
        at += 2 if arguments[at] in TAKES_VALUE else 1
    return arguments[:at], ["python"] * (arguments[at : at + 1] == ["-m"]) + arguments[at:]


def _uv_installs(options: list[str]) -> list[str]:
    chosen = [word for word in options if word in SYNC_FLAGS]
    chosen += [f"{name}={value}" for name in SYNC_OPTIONS for value in option(options, name)]
    syncs = not {"--no-sync", "--no-project"} & {*options}
    files = (f"-r{name}" for name in option(options, "--with-requirements"))
    extra = pip_install([*option(options, "--with"), *files])
    return [shlex.join(["uv", "sync", *chosen]) if syncs else "", extra]


def _install(runner: str, options: list[str], named: str) -> str:
    if runner == "go run":
        return f"go install {named}"
    if runner == "npx" or runner.endswith("dlx"):
        return shlex.join(
            ["npm", "install", "-g", *(option(options, "-p", "--package") or [named])]
        )
    package = option(options, "--from", "--spec") or [unquoted(named)]
    if NOT_NEEDED.fullmatch(_package(package[0])):
        return ""
    extra = (f"--with={name}" for name in option(options, "--with"))
    return shlex.join(["uv", "tool", "install", package[0], *extra])


def _package(requirement: str) -> str:
    return re.split(r"(?<=.)[@<>=!~\[ ]", unquoted(requirement))[0]

"""Turns pre-commit hooks into the tools that they run, because setup can't reach GitHub."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ...workspace.project import Project
from .documents import as_list, as_table, as_text, as_texts, load_yaml
from .roles import program_role
from .shell import CiCommand
from .steps import Role

CONFIG = ".pre-commit-config.yaml"
PYTHON, SCRIPTS = r"\.pyi?$", r"\.[cm]?jsx?$"
TYPES = {
    "python": PYTHON,
    "go": r"\.go$",
    "rust": r"\.rs$",
    "javascript": SCRIPTS,
    "ts": r"\.tsx?$",
}


@dataclass(frozen=True)
class Hook:
    package: str
    command: str
    files: str = PYTHON
    npm: bool = False
    default_args: tuple[str, ...] = ()
    walks: bool = True  # whether it finds its files when it is given a folder


HOOKS = {
    **dict.fromkeys(("ruff", "ruff-check"), Hook("ruff", "ruff check")),
    "ruff-format": Hook("ruff", "ruff format"),
    **dict.fromkeys(("black", "black-jupyter"), Hook("black", "black")),
    **{name: Hook(name, name) for name in ("isort", "flake8", "pydocstyle")},
    "mypy": Hook(
        "mypy",
        "mypy",
        default_args=("--ignore-missing-imports", "--scripts-are-modules"),
        walks=False,
    ),
    "codespell": Hook("codespell", "codespell", "."),
    "prettier": Hook("prettier", "prettier --ignore-unknown", ".", npm=True),
    "eslint": Hook("eslint", "eslint", SCRIPTS, npm=True),
    **{
        f"biome-{it}": Hook("@biomejs/biome", f"biome {it}", ".", npm=True)
        for it in ("ci", "check", "format")
    },
}
# Hooks that run a program of the language's own toolchain on the whole project.
TOOLCHAIN_HOOKS = {
    "go-fmt": "gofmt .",
    "go-vet": "go vet ./...",
    "fmt": "cargo fmt",
    "clippy": "cargo clippy",
}


def pre_commit(arguments: list[str], call: CiCommand, project: Project) -> list[CiCommand]:
    if arguments[:1] != ["run"]:
        return []
    config, skipped = load_yaml(project, CONFIG), call.env.get("SKIP", "").split(",")
    hooks = [
        (as_table(repo), as_table(hook))
        for repo in as_list(config.get("repos"))
        for hook in as_list(as_table(repo).get("hooks"))
    ]
    named = [pair for pair in hooks if pair[1].get("id") in arguments]
    found: list[CiCommand] = []
    unknown = []
    for repo, hook in named or hooks:
        name, stages = as_text(hook.get("id")), as_texts(hook.get("stages")) or ["commit"]
        if name not in skipped and {"commit", "pre-commit", *arguments} & {*stages}:
            task = call.task(name, f"{project.path(CONFIG)}, hook {name}")
            commands = list(_commands(config, repo, hook, task, project))
            found += commands
            unknown += [] if commands else [name]
    others = call.task("", project.path(CONFIG)).running(f"pre-commit hooks {', '.join(unknown)}")
    return found + [others.left_out("Tenet can't run these without pre-commit")] * bool(unknown)


def _commands(
    config: dict[str, Any],
    repo: dict[str, Any],
    hook: dict[str, Any],
    task: CiCommand,
    project: Project,
) -> Iterator[CiCommand]:
    extra, entry = as_texts(hook.get("additional_dependencies")), as_text(hook.get("entry"))
    if repo.get("repo") == "local":
        if not program_role(entry) and not re.match(r"(npm|pnpm|yarn|make) ", entry):
            return
        types = as_texts(hook.get("types")) + as_texts(hook.get("types_or"))
        known = Hook(
            "",
            entry,
            "|".join(TYPES[it] for it in types if it in TYPES) or ".",
            hook.get("language") == "node",
            walks=False,
        )
        if extra:
            yield task.running(_install(extra, known.npm), Role.SETUP)
    elif task.label in HOOKS:
        known = HOOKS[task.label]
        version = _version(as_text(repo.get("rev")), project)
        pin = (
            f"{'@' if known.npm else '=='}{version}"
            if version and task.label[:5] != "biome"
            else ""
        )
        yield task.running(_install([known.package + pin, *extra], known.npm), Role.SETUP)
    else:
        yield from (
            [task.running(TOOLCHAIN_HOOKS[task.label])] if task.label in TOOLCHAIN_HOOKS else []
        )
        return
    line = " ".join(
        [known.command, *map(shlex.quote, as_texts(hook.get("args", [*known.default_args])))]
    )
    yield task.running(
        line if hook.get("pass_filenames") == "false" else f"{line} {_files(config, hook, known)}"
    )


def _version(rev: str, project: Project) -> str:
    """A rev that is a commit has its version in a comment."""
    comment = re.search(rf"{re.escape(rev)}\W*# *(?:frozen: *)?(\S+)", project.text(CONFIG))
    versions = (
        re.fullmatch(r"v?(\d+\.[\w.-]+)", it) for it in (rev, comment[1] if comment else "")
    )
    return next((version[1] for version in versions if version), "")


def _install(packages: list[str], npm: bool) -> str:
    if npm:
        return shlex.join(["npm", "install", "-g", *packages])
    return shlex.join(
        ["uv", "tool", "install", packages[0], *(f"--with={it}" for it in packages[1:])]
    )


def _files(config: dict[str, Any], hook: dict[str, Any], known: Hook) -> str:
    """The hook's files. The repository's patterns are matched in the sandbox, never here."""
    filters = [
        f"grep {flags} {shlex.quote(_one_line(pattern))}"
        for key, flags in (("files", "-P"), ("exclude", "-vP"))
        for table in (config, hook)
        if (pattern := as_text(table.get(key)).strip())
    ]
    if known.walks and not filters:
        return "."
    kinds = [f"grep -P {shlex.quote(known.files)}"] * (known.files != ".")
    return f"$({' | '.join(['git ls-files', *kinds, *filters])})"


def _one_line(pattern: str) -> str:
    return re.sub(r"(?<=\s)#.*|\s", "", pattern) if "(?x" in pattern else pattern

"""The commands that a project gives its users, as its manifests and its README declare them."""

import ast
import configparser
import posixpath
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress

from tenet.workspace.project import Project

from .sandbox.job import Program

NAME = re.compile(r"\w[\w.-]*")
ENTRY = re.compile(r"(?m)^\s*(\w[\w.-]*)\s*=\s*([\w.]+)\s*:\s*([\w.]+)")
MAIN = re.compile(r"(^|/)__main__\.py$")
TYPESCRIPT = re.compile(r"(?<!\.d)\.[cm]?tsx?$")
README = re.compile(r"(?i)(^|/)readme(\.\w+)?$")
CODE = re.compile(r"(?ms)^ *```[^\n]*\n(.*?)^ *```|^((?: {4}|\t| *\$ )[^\n]*)")
AROUND_COMMAND = re.compile(r"^\s*(\$ +)?(npx +|uvx +|uv run +)?|\s#.*")
PLAIN = re.compile(r"--?\w[\w=-]*|[a-z][\w-]*|\.")
FIRST_RUN = re.compile(r"init|new|create|setup|start|config|configure|doctor|status|list|ls|info")
# These never end, or need a network or an account.
ENDLESS = re.compile(r"-*(serve|server|dev|watch|start|run|login|publish|deploy|install|upgrade)")


def programs_of(project: Project) -> list[Program]:
    found = [*_entry_points(project), *_bins(project)] or list(_modules(project))
    return list({it.name: it for it in found if NAME.fullmatch(it.name)}.values())


def main_programs(project: Project, most: int = 3) -> list[str]:
    """One name for each program, since many have a short alias."""
    names: dict[str, str] = {}
    for program in programs_of(project):
        names.setdefault(program.target, program.name)
    return list(names.values())[:most]


def build_commands(project: Project) -> list[str]:
    """Setup's build is of the base, so what is compiled has to be built again."""
    scripts, bins = project.table("package.json", "scripts"), list(_bins(project))
    committed = all(project.has(it.target) for it in bins)
    from_source = bool(bins) and all(it.runner == "tsx" for it in bins)
    sources = [p for p in project.matching(TYPESCRIPT) if not re.search(r"test|config", p)]
    if from_source or (committed and not sources) or not project.has("package.json"):
        return []
    if name := next((name for name in ("build", "compile") if name in scripts), None):
        return [f"{project.node_manager} run {name}"]
    return ["tsc"] if sources and project.has("tsconfig.json") else []


def readme_commands(project: Project) -> list[str]:
    """The README's first steps, where they need nothing that a newcomer would have to supply."""
    names = {it.name for it in programs_of(project)}
    found: list[str] = []
    for line in _readme_code(project):
        name, *rest = AROUND_COMMAND.sub("", line).split() or [""]
        plain = all(_is_plain(word) or project.has(word) for word in rest)
        if name in names and rest and plain and (found or FIRST_RUN.fullmatch(rest[0])):
            found.append(shlex.join([name, *rest]))
    return list(dict.fromkeys(found))[:4]


def _readme_code(project: Project) -> list[str]:
    text = "\n".join(project.text(path) for path in project.matching(README) if "/" not in path)
    blocks = CODE.findall("\n".join(text[:200_000].splitlines()))
    return [line for block in blocks for line in "".join(block).splitlines()]


def _is_plain(word: str) -> bool:
    return bool(PLAIN.fullmatch(word)) and not ENDLESS.fullmatch(word)


def _entry_points(project: Project) -> Iterator[Program]:
    scripts = project.table("pyproject.toml", "tool", "poetry", "scripts")
    scripts |= project.table("pyproject.toml", "project", "scripts")
    lines = [
        f"{name} = {it.get('callable', it.get('reference')) if isinstance(it, dict) else it}"
        for name, it in scripts.items()
    ]
    with suppress(configparser.Error):
        config = configparser.ConfigParser(interpolation=None)
        config.read_string(project.text("setup.cfg"))
        lines.append(config.get("options.entry_points", "console_scripts"))
    with suppress(SyntaxError, ValueError, RecursionError):
        lines += _console_scripts(ast.parse(project.text("setup.py")))
    for name, module, function in ENTRY.findall("\n".join(lines)):
        yield Program(name, f"{module}:{function}", "entry")


def _console_scripts(setup: ast.AST) -> Iterator[str]:
    """From setup.py, which gives them as a section of INI text, in a dict or as a keyword."""
    for node in ast.walk(setup):
        match node:
            case ast.Constant(value=str(text)):
                yield text.partition("[console_scripts]")[2].partition("\n[")[0]
            case ast.keyword(arg="console_scripts"):
                yield from _constants(node.value)
            case ast.Dict():
                for key, value in zip(node.keys, node.values, strict=True):
                    if isinstance(key, ast.Constant) and key.value == "console_scripts":
                        yield from _constants(value)


def _constants(node: ast.AST) -> Iterator[str]:
    return (str(part.value) for part in ast.walk(node) if isinstance(part, ast.Constant))


def _bins(project: Project) -> Iterator[Program]:
    manifest = project.table("package.json")
    if isinstance(bins := manifest.get("bin"), str):
        bins = {str(manifest.get("name", "cli")).rpartition("/")[2]: bins}
    for name, path in bins.items() if isinstance(bins, dict) else ():
        target = posixpath.normpath(str(path))
        shell = re.match(r"#!.*\b(ba)?sh\b", project.text(target))
        runner = "bash" if shell else "tsx" if TYPESCRIPT.search(target) else "node"
        yield Program(name, target, runner)


def _modules(project: Project) -> Iterator[Program]:
    for path in project.matching(MAIN):
        package = posixpath.dirname(path).removeprefix("src/")
        if package.isidentifier() and package not in ("test", "tests", "src"):
            yield Program(package, package, "module")

"""The commands that a Python project gives its users."""

import ast
import configparser
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress

from ...workspace.project import Project
from ..base import EntryPoint
from ..members import member_folders

ENTRY = re.compile(r"(?m)^\s*(\w[\w.-]*)\s*=\s*([\w.]+)\s*:\s*([\w.]+)")
MAIN = re.compile(r"(^|/)__main__\.py$")


def declared_scripts(project: Project) -> Iterator[EntryPoint]:
    """The project's own, and those of its uv workspace's members."""
    workspace = project.table("pyproject.toml", "tool", "uv", "workspace")
    listed, excluded = workspace.get("members"), workspace.get("exclude")
    for folder in (".", *member_folders(project, "pyproject.toml", listed, excluded)):
        for name, module, function in ENTRY.findall("\n".join(_script_lines(project.at(folder)))):
            place = "" if folder == "." else f"{folder}/"
            yield EntryPoint(name, f"{place}{module}:{function}", "entry")


def _script_lines(project: Project) -> list[str]:
    """`name = module:function` for each command that installing the package creates."""
    uv, poetry = (project.table("pyproject.toml", "tool", name) for name in ("uv", "poetry"))
    if uv.get("package") is False or poetry.get("package-mode") is False:
        return []
    scripts = project.table("pyproject.toml", "tool", "poetry", "scripts")
    scripts |= project.table("pyproject.toml", "project", "scripts")
    lines = [
        f"{name} = {it.get('callable', it.get('reference')) if isinstance(it, dict) else it}"
        for name, it in scripts.items()
    ]
    declared = project.table("pyproject.toml", "project")
    if declared and not re.search("scripts|entry-points", str(declared.get("dynamic"))):
        return lines  # setuptools then ignores those of setup.cfg and setup.py
    with suppress(configparser.Error):
        config = configparser.ConfigParser(interpolation=None)
        config.read_string(project.text("setup.cfg"))
        lines.append(config.get("options.entry_points", "console_scripts"))
    with suppress(SyntaxError, ValueError, RecursionError):
        lines += _console_scripts(ast.parse(project.text("setup.py")))
    return lines


def main_modules(project: Project) -> Iterator[EntryPoint]:
    for path in project.matching(MAIN):
        package = posixpath.dirname(path).removeprefix("src/")
        if package.isidentifier() and package not in ("test", "tests", "src"):
            yield EntryPoint(package, package, "module")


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

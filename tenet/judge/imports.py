"""Which of a project's files a Python, JavaScript or TypeScript file imports."""

import ast
import posixpath
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator

from ..workspace.project import Project

MODULE = re.compile(r"\.(py|[cm]?[jt]sx?)$")
NODE_IMPORT = re.compile(r"""\b(?:from|import|require)\s*+\(?\s*+["'`]([^"'`\n]{1,300})["'`]""")
NODE_ALIAS = re.compile(r"^[@~#]/|^#")
LOADERS = ("import_module", "__import__", "run_module")


class Imports:
    """Evals often extend the module path, so a name may also match the end of a file's path."""

    def __init__(self, project: Project) -> None:
        self._project, self._known = project, dict[str, set[str]]()
        self._by_name = defaultdict[str, list[str]](list)
        for path in filter(MODULE.search, project.paths):
            self._by_name[posixpath.basename(module_of(path))].append(path)

    def of(self, path: str) -> set[str]:
        if path not in self._known:
            readable = MODULE.search(path) and path in self._project.paths
            text = self._project.read(path).decode("utf-8-sig", "replace") if readable else ""
            names = _python_names(text) if path.endswith(".py") else _node_names(text)
            self._known[path] = {found for name in names for found in self._resolve(name, path)}
        return self._known[path]

    def reached_from(self, paths: Iterable[str]) -> set[str]:
        """These files, and all that they import, directly or not."""
        reached = set(pending := list(paths))
        while pending:
            new = self.of(pending.pop()) - reached
            reached |= new
            pending += new
        return reached

    def _resolve(self, name: str, importer: str) -> list[str]:
        is_python, folder = importer.endswith(".py"), posixpath.dirname(importer)
        beside = posixpath.normpath(posixpath.join(folder, name))
        files = self._by_name.get(posixpath.basename(beside), [])
        files = [path for path in files if path.endswith(".py") == is_python]
        exact = [path for path in files if module_of(path) == beside]
        if name.startswith(".") or name.partition("/")[0] in sys.stdlib_module_names:
            return exact
        return exact or [path for path in files if f"/{module_of(path)}".endswith(f"/{name}")]


def module_of(path: str) -> str:
    """The path as an import spells it: without its ending, and a package by its folder."""
    return re.sub(r"(^|/)(__init__|index)$", "", MODULE.sub("", path)) or "."


def _node_names(text: str) -> Iterator[str]:
    for name in NODE_IMPORT.findall(text):
        if name.startswith(".") or "/" in name:  # any other is an installed package
            yield module_of(NODE_ALIAS.sub("", name))


def _python_names(text: str) -> Iterator[str]:
    """As paths. Importing a.b.c also runs a and a.b."""
    for dotted in _python_imports(text):
        parts = dotted.lstrip(".").split(".")
        level = len(dotted) - len(dotted.lstrip("."))
        start = "./" + "../" * (level - 1) if level else ""
        yield from (start + "/".join(parts[:end]) for end in range(1, len(parts) + 1))


def _python_imports(text: str) -> Iterator[str]:
    try:
        nodes = list(ast.walk(ast.parse(text)))
    except (SyntaxError, ValueError, RecursionError):
        return
    for node in nodes:
        match node:
            case ast.Import(names):
                yield from (each.name for each in names)
            case ast.ImportFrom(module, names, level):
                start = "." * level + (f"{module}." if module else "")
                yield from (start + each.name for each in names)
            case ast.Call(function, [ast.Constant(str(name)), *_]):
                if ast.unparse(function).endswith(LOADERS):
                    yield name
            case ast.Constant(str(path)) if re.fullmatch(r"[\w./-]+\.py", path):  # as for runpy
                yield module_of(path).lstrip("./").replace("/", ".")

"""Modules that only the eval imports. They count as part of it, unless the scope names them.

In a small repository the code under test may have no other importer either, so it is told from
the eval's helpers by its folder and its name.
"""

import ast
import posixpath
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from ..languages import MANIFEST
from ..workspace.files import is_under, parents
from ..workspace.project import Project
from .evalfiles import EVAL_NAME, HELPER_NAME, WORD, EvalFiles
from .file_kinds import RUNNER_FILE, TEST_FILE
from .scope import Scope

MODULE = re.compile(r"\.(py|[cm]?[jt]sx?)$")
NODE_IMPORT = re.compile(r"""\b(?:from|import|require)\s*+\(?\s*+["'`]([^"'`\n]{1,300})["'`]""")
NODE_ALIAS = re.compile(r"^[@~#]/|^#")
LOADERS = ("import_module", "__import__", "run_module")

SOURCE_FOLDER = re.compile(r"(^|/)(src|lib|app)/")
SCORING_NAME = re.compile(r"(?i)(^|[-_/])(scor(e|es|ing)|grade|metrics?|measure|judge)[-_./]")
SUPPORT_NAME = re.compile(r"(?i)(^|[-_/])(helpers?|utils?|common|support|tools|scripts)[-_./]")
LAUNCHER = re.compile(r"(^|/)(Makefile|Dockerfile|Procfile|[^/]*\.(sh|html))$")
PROGRAM = re.compile(rb"""\A#!|__name__\s*==\s*["']__main__|require\.main\s*===?\s*module""")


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


@dataclass(frozen=True)
class EvalModules:
    project: Project
    files: EvalFiles
    scope: Scope
    builds: bool = False

    def among(self, paths: list[str]) -> list[str]:
        """Those of the paths that belong to the eval. The costly search is done only if needed."""
        unnamed = [p for p in paths if not self.scope.points_into(p.partition("/")[0])]
        return [p for p in unnamed if p in self._imported and p not in self._under_test]

    @cached_property
    def _imports(self) -> Imports:
        return Imports(self.project)

    @cached_property
    def _imported(self) -> set[str]:
        reached = self._imports.reached_from(self.files.scripts)
        return {path for path in reached if not is_under(path, *self.files.protected)}

    @cached_property
    def _others(self) -> list[str]:
        """The project's files that are neither the eval's, nor imported by it."""
        rest = (path for path in self.project.paths if path not in self._imported)
        return [path for path in rest if not is_under(path, *self.files.protected)]

    @cached_property
    def _under_test(self) -> set[str]:
        wanted = {path for other in self._others for path in self._imports.of(other)}
        used = self._imports.reached_from([*(wanted & self._imported), *self._entry_points()])
        plain = {path for path in self._imported - used if not _is_for_scoring(path)}
        if self.builds:  # nothing but its checks need import what is being built
            likely = plain
        elif used:
            packages = set(map(self._package, used)) - {""}
            likely = {path for path in plain if self._package(path) in packages}
        else:
            likely = self._in_source_folders(plain) or self._only_code(plain)
        return self._imports.reached_from(used | likely)

    def _entry_points(self) -> list[str]:
        """Files that a manifest or a script names, and files that are programs themselves."""
        launchers = (p for p in self._others if MANIFEST.search(p) or LAUNCHER.search(p))
        texts = (
            self.project.read(p).decode(errors="replace") for p in launchers if "lock" not in p
        )
        words = {word.removeprefix("./") for text in texts for word in WORD.findall(text)}
        return [path for path in self._imported if self._is_entry_point(path, words)]

    def _is_entry_point(self, path: str, words: set[str]) -> bool:
        inside = posixpath.relpath(path, self.project.workdir)
        if _is_for_scoring(path):
            return inside in words
        dotted = module_of(inside).removeprefix("src/").replace("/", ".")
        return bool({inside, dotted} & words or PROGRAM.search(self.project.read(path)))

    def _in_source_folders(self, plain: set[str]) -> set[str]:
        """Imports that lie in source folders.

        A name like metrics.py is an eval's helper only if another import looks more like the code
        under test.
        """
        placed = {p for p in self._imported if SOURCE_FOLDER.search(p) or self._package(p)}
        modules = {p for p in placed if not p.endswith("__init__.py")} or placed
        likely = {p for p in modules & plain if not SUPPORT_NAME.search(p)}
        if likely:
            return likely | (placed - modules)
        return set() if plain - placed else placed

    def _only_code(self, plain: set[str]) -> set[str]:
        """One module with all that it imports, in a project that has no other code."""
        code = filter(MODULE.search, self._others)
        if not all(
            TEST_FILE.search(p) or RUNNER_FILE.search(p) or MANIFEST.search(p) for p in code
        ):
            return set()
        likely = {path for path in plain if not SUPPORT_NAME.search(path)} or plain
        return {path for path in likely if likely <= self._imports.reached_from([path])}

    def _package(self, path: str) -> str:
        """The outermost Python package that holds the file, if one does."""
        packages = (f for f in parents(path) if f"{f}/__init__.py" in self.project.paths)
        return min(packages, key=len, default="")


def _is_for_scoring(path: str) -> bool:
    named = HELPER_NAME.search(path) or SCORING_NAME.search(path)
    return bool(named or any(map(EVAL_NAME.search, [path, *parents(path)])))

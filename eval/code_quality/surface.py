"""Checks that each changed module still exports everything that it did before."""

import ast
import posixpath
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from tree_sitter import Node

from tenet.judge.grammars import parse_tree, text_of
from tenet.text import listing

from ..builtin import Texts
from ..sandbox.paths import NODE, PYTHON
from .sandbox.sources import TEST

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
NOT_OFFERED = {*sys.stdlib_module_names, "typing_extensions"}
PRIVATE = re.compile(r"_(?!_\w+__$)|#")
COMMONJS = re.compile(r"(?:module\.)?exports(?:\.(\w+)|\[.(\w+).\])?")


@dataclass(frozen=True)
class UnchangedFiles:
    """The files that the change leaves as they are."""

    read: Callable[[str], str]
    containing: Callable[[str], list[str]]  # the paths of the Python files that hold a word


def removed_exports(texts: Texts, others: UnchangedFiles) -> Iterator[str]:
    def old(path: str) -> str:
        return texts[path][0] if path in texts else others.read(path)

    def new(path: str) -> str:
        return texts[path][1] if path in texts else others.read(path)

    for path in (path for path in texts if not TEST.search(path)):
        lost: set[str] = set()
        if path.endswith(NODE):
            lost = node_exports(path, old(path)) - node_exports(path, new(path))
        elif path.endswith(PYTHON):
            was, now = PythonModule(path, old), PythonModule(path, new)
            gone = was.names() - now.names()
            lost = gone & was.offered() | _still_imported(gone, path, new, others)
            lost |= (was.listed() & was.names()) - now.listed()
        if lost:
            yield f"removes what {path} offers to other code: {listing(sorted(lost))}"


@dataclass(frozen=True)
class PythonModule:
    path: str
    read: Callable[[str], str]

    def names(self) -> set[str]:
        """All that can be imported from it, and the methods of its classes."""
        return {*_defined(self._body), *(name for name, _, _ in self._imports())}

    def offered(self) -> set[str]:
        """The names that are meant for other modules to import."""
        hidden = PRIVATE.match(posixpath.basename(self.path).removesuffix(".py"))
        own = [] if hidden else [*_defined(self._body)]
        found = [*own, *(n for n, module, it in self._imports() if self._reexports(module, it))]
        return {n for n in found if not any(map(PRIVATE.match, n.split(".")))} | self.listed()

    def listed(self) -> set[str]:
        """The names in the module's `__all__`."""
        lines = [it for it in _flat(self._body) if ast.unparse(it).startswith("__all__")]
        found = (node for it in lines for node in ast.walk(it) if isinstance(node, ast.Constant))
        return {str(node.value) for node in found}

    def _reexports(self, module: str, alias: ast.alias) -> bool:
        if alias.asname == alias.name:
            return True
        top = module.partition(".")[0]
        is_own = not top or top in self.path.split("/")
        only_imports = not any(name != "__all__" for name in _defined(self._body))
        if self.path.endswith("__init__.py") and not is_own:
            uses = re.findall(rf"\b{re.escape(alias.asname or alias.name)}\b", self.read(self.path))
            return top not in NOT_OFFERED and module != alias.name and len(uses) <= 1
        return is_own and (self.path.endswith("__init__.py") or only_imports)

    def _imports(self) -> Iterator[tuple[str, str, ast.alias]]:
        """Each name that is bound, with the module that it comes from."""
        for node in _flat(self._body):
            if isinstance(node, ast.Import):
                yield from ((it.asname or it.name, it.name, it) for it in node.names)
            elif isinstance(node, ast.ImportFrom):
                module = "." * node.level + (node.module or "")
                for it in node.names:
                    names = self._starred(node) if it.name == "*" else [it.asname or it.name]
                    yield from ((name, module, it) for name in names)

    def _starred(self, node: ast.ImportFrom) -> set[str]:
        """The names that `import *` brings in, so that a change may spell them out."""
        folders, parts = self.path.split("/")[:-1], (node.module or "").split(".")
        roots = [folders[: len(folders) - node.level + 1]] if node.level else [[], ["src"]]
        stems = [posixpath.join(*root, *parts) for root in roots]
        for path in (stem + end for stem in stems for end in (".py", "/__init__.py")):
            if self.read(path):
                source = PythonModule(path, self.read)
                return source.listed() or {n for n in _defined(source._body) if n[0] != "_"}
        return {f"* from {node.module}"}

    @property
    def _body(self) -> list[ast.stmt]:
        return _parsed(self.read(self.path)).body


@lru_cache(maxsize=64)
def _parsed(text: str) -> ast.Module:
    """Returns an empty module if the syntax is newer than Tenet's Python."""
    try:
        return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        return ast.Module([], [])


def _flat(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """The statements that run on import, also under `if` and `try`."""
    for node in body:
        if isinstance(node, ast.If) and "__main__" not in ast.unparse(node.test):
            checking = "TYPE_CHECKING" in ast.unparse(node.test)
            yield from _flat(node.orelse if checking else node.body + node.orelse)
        elif isinstance(node, ast.Try):
            yield from _flat([*node.body, *(it for h in node.handlers for it in h.body)])
        else:
            yield node


def _defined(body: list[ast.stmt], owner: str = "") -> Iterator[str]:
    for node in _flat(body):
        if isinstance(node, DEFINITIONS):
            yield owner + node.name
            if isinstance(node, ast.ClassDef):
                yield from _defined(node.body, f"{owner}{node.name}.")
        elif isinstance(node, (ast.Assign, ast.AnnAssign)) and _is_value(node.value):
            names = (it for it in ast.walk(node) if isinstance(it, ast.Name))
            yield from (owner + it.id for it in names if isinstance(it.ctx, ast.Store))


def _is_value(node: ast.expr | None) -> bool:
    """An alias of Any does not count: it is a finding, and may be removed with its uses."""
    return node is not None and not re.search(r"\b(Any|TypeVar)\b", ast.unparse(node))


def _still_imported(
    names: set[str], path: str, read: Callable[[str], str], others: UnchangedFiles
) -> set[str]:
    """The names that another file imports from this module, even if it doesn't use them itself."""
    module = posixpath.basename(path.removesuffix(".py").removesuffix("/__init__"))
    found = set()
    for user in others.containing(module) if names else ():
        for node in ast.walk(_parsed(read(user))):
            if isinstance(node, ast.ImportFrom) and f".{node.module}".endswith(f".{module}"):
                found |= {it.name for it in node.names}
            elif isinstance(node, ast.Attribute) and ast.unparse(node.value) == module:
                found.add(node.attr)
    return names & found


def node_exports(path: str, text: str) -> set[str]:
    """The exports of an ES or CommonJS module, and the public methods of its classes."""
    root = parse_tree(path, text.encode())
    return {name for node in (root.children if root else ()) for name in _exports(node)}


def _exports(node: Node) -> Iterator[str]:
    field = node.child_by_field_name
    match node.type:
        case "export_statement" if any(child.type in ("default", "=") for child in node.children):
            yield "default"
            yield from (name for child in node.named_children for name in _members(child))
        case "export_statement" if any(child.type == "*" for child in node.children):
            yield f"* from {text_of(field('source'))[1:-1]}"
        case "export_statement":
            yield from (name for child in node.named_children for name in _declared(child))
        case "class_declaration" | "abstract_class_declaration":
            yield from _members(node)
        case "assignment_expression" if found := COMMONJS.fullmatch(text_of(field("left"))):
            named, value = found[1] or found[2], field("right")
            yield from [named] if named else (value and [*_members(value)]) or ["default"]
        case "expression_statement":
            yield from _exports(node.children[0])


def _declared(node: Node) -> Iterator[str]:
    name = node.child_by_field_name("alias") or node.child_by_field_name("name")
    if node.type.endswith(("identifier", "identifier_pattern")):
        yield text_of(node)
    elif name:
        yield from _declared(name)
        yield from _members(node)
    else:
        yield from (each for child in node.named_children for each in _declared(child))


def _members(node: Node) -> Iterator[str]:
    """The keys of an object, or the public methods of a class."""
    body = node.child_by_field_name("body") if "class" in node.type else None
    for it in node.named_children if node.type == "object" else body.children if body else ():
        key = it.child_by_field_name("key") or it.child_by_field_name("name") or it
        name, private = text_of(key).strip("'\""), text_of(it).startswith("private ")
        if node.type == "object" and it.type != "comment":
            yield name
        elif it.type == "method_definition" and not (private or PRIVATE.match(name)):
            owner = text_of(node.child_by_field_name("name"))
            yield from [f"{owner}.{name}"] * (name != "constructor")

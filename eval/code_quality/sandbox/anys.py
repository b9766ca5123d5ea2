"""Finds `Any` in Python code, its aliases, and constructs that hide it."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from .report import QualityFinding
from .syntax import FUNCTIONS, name_of

GENERIC = re.compile(
    r"(?i:dict|list|set|frozenset|tuple|defaultdict|deque)|Type|Callable|Awaitable|Coroutine"
    r"|(Mutable)?(Mapping|Sequence)|(Async)?(Iterable|Iterator|Generator)|Collection"
)
MAKES_TYPES = ("TypeVar", "NewType", "TypeAliasType", "getattr", "eval")
MOST_HOPS, MOST_PER_USE = 5, 8


class Alias(NamedTuple):
    times: int = 0  # how many times the aliased type contains `Any`
    bare: bool = False  # it is `Any` itself, and not a type that holds one


class Definition(NamedTuple):
    name: str
    parts: list[str]  # the names that it is made of
    renames: bool  # whether it only renames another type


ANY = Alias(1, bare=True)


def _mentions(node: ast.AST | None, line: int = 0) -> Iterator[tuple[int, str, bool]]:
    """Each name in a type, quoted or not: its line, the name, and whether it lacks arguments."""
    if node is None:
        return
    at = line or getattr(node, "lineno", 0)
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        try:
            yield from _mentions(ast.parse(node.value.strip(), mode="eval"), at)
        except (SyntaxError, ValueError):
            return
    elif isinstance(node, ast.Subscript):
        yield at, name_of(node.value), False
        if name_of(node.value) != "Literal":
            yield from _mentions(node.slice, line)
    elif name_of(node):
        yield at, name_of(node), True
    else:
        for child in ast.iter_child_nodes(node):
            yield from _mentions(child, line)


def aliases(trees: Mapping[str, ast.Module]) -> dict[str, dict[str, Alias]]:
    """For each file, the names that are or contain `Any`. Each pass follows one more import."""
    defined = {path: list(_definitions(tree)) for path, tree in trees.items()}
    shared: dict[str, Alias] = {}
    for _ in range(MOST_HOPS):
        found = {path: _resolve(defined[path], {**shared, "Any": ANY}) for path in trees}
        own = ((it.name, found[path][it.name]) for path in trees for it in defined[path])
        shared = {name: alias for name, alias in own if alias.times}
    return found


def _resolve(definitions: list[Definition], known: dict[str, Alias]) -> dict[str, Alias]:
    for name, parts, renames in definitions:
        behind = [known.get(part, Alias()) for part in parts]
        times = min(sum(it.times for it in behind), MOST_PER_USE)
        known[name] = Alias(times, renames and any(it.bare for it in behind))
    return known


def _definitions(tree: ast.Module) -> Iterator[Definition]:
    for node in ast.walk(tree):
        if isinstance(node, ast.alias) and node.asname:
            yield Definition(node.asname, [node.name], True)
        elif isinstance(node, ast.ClassDef):
            yield Definition(node.name, ["Any" for it in node.bases if name_of(it) == "Any"], False)
        elif value := _aliased(node):
            parts, renames = [name for _, name, _ in _mentions(value)], bool(name_of(value))
            for name in _assigned(node):
                if name.lstrip("_")[:1].isupper():
                    yield Definition(name, [part for part in parts if part != name], renames)
                elif "Any" in parts:
                    yield Definition(name, ["Any"], renames)


def _assigned(node: ast.AST) -> list[str]:
    targets = getattr(node, "targets", [getattr(node, key, None) for key in ("target", "name")])
    return [target.id for target in targets if isinstance(target, ast.Name)]


def _aliased(node: ast.AST) -> ast.AST | None:
    """The value of an assignment that may define a type."""
    if type(node).__name__ not in ("Assign", "AnnAssign", "TypeAlias"):
        return None
    value: ast.AST | None = getattr(node, "value", None)
    if isinstance(value, ast.Call):
        return value if name_of(value.func) in MAKES_TYPES else None
    if isinstance(value, ast.Constant):
        declared = name_of(getattr(node, "annotation", node)) == "TypeAlias"
        return value if declared else None
    return value if isinstance(value, (ast.Name, ast.Attribute, ast.Subscript, ast.BinOp)) else None


def _types_in(tree: ast.Module) -> Iterator[ast.AST]:
    for node in ast.walk(tree):
        yield from filter(None, (getattr(node, key, None) for key in ("annotation", "returns")))
        if isinstance(node, ast.Call) and name_of(node.func) == "cast":
            yield from node.args[:1]


def uses(path: str, tree: ast.Module, known: Mapping[str, Alias]) -> Iterator[QualityFinding]:
    """Each use of `Any` or a bare alias (kind "any"), or of a type that contains it ("alias")."""
    types = list(_types_in(tree))
    inside = {id(node) for each in types for node in ast.walk(each)}
    rest = (node for node in ast.walk(tree) if id(node) not in inside and name_of(node) == "Any")
    for line, name, _ in (found for node in (*rest, *types) for found in _mentions(node)):
        times, bare = known.get(name, Alias())
        message = "Any" if name == "Any" else f"{name}, which is Any"
        yield from [QualityFinding(path, line, "any" if bare else "alias", "any", message)] * times


def in_comments(path: str, comments: list[tuple[int, str]]) -> Iterator[QualityFinding]:
    for line, comment in comments:
        if re.match(r"# *type:.*\bAny\b", comment):
            yield QualityFinding(path, line, "any", "any", "Any in a type comment")


def escapes(tree: ast.Module) -> Iterator[tuple[int, str]]:
    """The line and kind of each cast, missing annotation and generic without arguments."""
    imports = (node for node in ast.walk(tree) if isinstance(node, ast.alias))
    casts = {"cast", *(node.asname for node in imports if node.name == "cast")}
    for node in ast.walk(tree):
        if name_of(node) in casts or (isinstance(node, ast.Call) and _is_static_lookup(node)):
            yield getattr(node, "lineno", 0), "cast"
        elif isinstance(node, FUNCTIONS):
            given = [n for n in ast.walk(node.args) if isinstance(n, ast.arg)]
            bare = [n for n in given if not n.annotation and n.arg not in ("self", "cls")]
            yield from [(node.lineno, "untyped")] * (len(bare) + (node.returns is None))
    for each in _types_in(tree):
        names = _mentions(each)
        yield from ((at, "generic") for at, name, bare in names if bare and GENERIC.fullmatch(name))


def _is_static_lookup(call: ast.Call) -> bool:
    """Whether it is like `getattr(x, "y")`, which is `x.y` with the type Any."""
    shape = (name_of(call.func), len(call.args))
    return shape in (("getattr", 2), ("setattr", 3)) and isinstance(call.args[1], ast.Constant)

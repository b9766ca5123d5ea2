"""The functions that a replay can call by name, and which of them a diff changes."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from tenet.judge.diff import Diff
from tenet.judge.file_kinds import is_source
from tenet.judge.grammars import CLASSES, FUNCTIONS, is_inert, parse_tree, text_of

PYTHON, JAVASCRIPT = re.compile(r"\.py$"), re.compile(r"\.[cm]?[jt]sx?$")
DOTTED_NAME = re.compile(r"[A-Za-z_$][\w$]*(\.[A-Za-z_$][\w$]*)*")
PRIVATE = re.compile(r"(^|[./:])_(?!_\w+__(\.py)?($|:))")
CONSTRUCTORS = ("__init__", "__new__", "__post_init__", "constructor")
# What gives the value in it a name: the fields of the name and of the value.
NAMING = {
    "variable_declarator": ("name", "value"),
    "assignment_expression": ("left", "right"),
    "pair": ("key", "value"),
}
TRANSPARENT = {
    *("module", "program", "block", "class_body", "decorated_definition", "export_statement"),
    *("lexical_declaration", "variable_declaration", "expression_statement"),
}
PYTHON_BRANCHES = {"if_statement", "else_clause", "elif_clause", "try_statement", "except_clause"}


@dataclass(frozen=True)
class Changes:
    """Functions are named as in `src/a.py::Class.method`. New ones run only through callers."""

    paths: tuple[str, ...] = ()
    functions: frozenset[str] = frozenset()
    other_parameters: frozenset[str] = frozenset()  # and those that are gone
    other_state: bool = False  # whether objects may now hold other attributes

    @classmethod
    def of(cls, diff: Diff) -> "Changes":
        paths, changed, reshaped = tuple(filter(is_source, diff.paths)), set(), set()
        for path in filter(can_replay, paths):
            old, new = (functions_in(path, source) for source in diff.contents(path))
            for name, nodes in old.items():
                if [*map(_shape, nodes)] != [*map(_shape, new.get(name, []))]:
                    changed.add(f"{path}::{name}")
                if [*map(_parameters, nodes)] != [*map(_parameters, new.get(name, []))]:
                    reshaped.add(f"{path}::{name}")
        slots = any("__slots__" in lines for lines in diff.added.values())
        other_state = slots or any(name.endswith(CONSTRUCTORS) for name in changed)
        return cls(paths, frozenset(changed), frozenset(reshaped), other_state)


def can_replay(path: str) -> bool:
    return bool(PYTHON.search(path) or JAVASCRIPT.search(path))


def has_private_name(function: str) -> bool:
    return bool(PRIVATE.search(function.partition("::")[2]))


def is_public(function: str) -> bool:
    """Whether other projects may call it, going by Python's rule for names."""
    return bool(PYTHON.search(function.partition("::")[0])) and not PRIVATE.search(function)


def functions_in(path: str, source: bytes) -> dict[str, list[Node]]:
    """A name may have several, such as a getter and a setter."""
    found, root = defaultdict(list), parse_tree(path, source)
    for name, node in _named(root, "", bool(PYTHON.search(path))) if root else ():
        if DOTTED_NAME.fullmatch(name):
            found[name].append(node)
    return dict(found)


def _named(node: Node, owner: str, python: bool, name: str = "") -> Iterator[tuple[str, Node]]:
    """`owner` ends in a dot. `name` is what the node is assigned to, if anything."""
    own = text_of(node.child_by_field_name("name"))
    if node.type in NAMING:
        key, value = map(node.child_by_field_name, NAMING[node.type])
        yield from _named(value, "", python, owner + text_of(key)) if value else ()
    elif node.type in FUNCTIONS:
        static = any(child.type == "static" for child in node.children)
        yield name or (owner.removesuffix("prototype.") if static else owner) + own, node
    elif node.type in CLASSES and (body := node.child_by_field_name("body")):
        yield from _named(body, f"{name or owner + own}.{'' if python else 'prototype.'}", python)
    elif node.type in TRANSPARENT or node.type in (PYTHON_BRANCHES if python else {"object"}):
        for child in node.named_children:
            yield from _named(child, f"{name}." if name else owner, python)


def _shape(function: Node) -> list[object]:
    """Its syntax with its decorators, without comments and types."""
    decorated = function.parent and function.parent.type == "decorated_definition"
    shape, todo = list[object](), [(function.parent if decorated else function, 0)]
    while todo:
        node, depth = todo.pop()
        if node and not is_inert(node):
            whole = not node.children or node.type == "string"
            shape.append((depth, node.text if whole else node.type))
            todo += [] if whole else [(child, depth + 1) for child in node.children]
    return shape


def _parameters(function: Node) -> list[str]:
    listed = function.child_by_field_name("parameters")
    return (
        [re.split("[:=]", text_of(it))[0].strip() for it in listed.named_children] if listed else []
    )

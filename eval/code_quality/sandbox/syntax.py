"""Reading Python's syntax tree: names, and what each statement does."""

from __future__ import annotations

import ast
from collections.abc import Iterator

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
ACTIONS = (ast.Call, ast.Await, ast.Yield, ast.YieldFrom, ast.Subscript, ast.BinOp)
TYPE_FIELDS = ("annotation", "returns", "type_comment", "type_params")
SPELLING_FIELDS = ("ctx", "id", "arg", "kind", "simple")


def name_of(node: ast.AST | None) -> str:
    """The `b` of `b` or of `a.b`; empty for anything else."""
    return str(getattr(node, "id", None) or getattr(node, "attr", ""))


def statements(tree: ast.AST) -> Iterator[ast.stmt]:
    return (node for node in ast.walk(tree) if isinstance(node, ast.stmt))


def is_padding(node: ast.stmt) -> bool:
    """Whether the statement only makes a name look used: `x`, `_ = x` or `x = x`."""
    if not isinstance(node, (ast.Expr, ast.Assign)):
        return False
    if isinstance(node, ast.Assign):
        itself = ast.dump(node.value).replace("Load", "Store")
        if not any(name_of(it) == "_" or ast.dump(it) == itself for it in node.targets):
            return False
    parts = list(ast.walk(node.value))
    acts = any(isinstance(part, ACTIONS) for part in parts)
    return not acts and any(isinstance(part, ast.Name) for part in parts)


def behaviour(tree: ast.Module) -> Iterator[tuple[int, int, str]]:
    """First line, last line and shape of each statement that does something."""
    read = {n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and type(n.ctx) is ast.Load}
    for node in statements(tree):
        value = getattr(node, "value", None)
        target = getattr(node, "targets", [getattr(node, "target", None)])[0]
        unread = value and isinstance(target, ast.Name) and target.id not in read
        decided = isinstance(getattr(node, "test", None), ast.Constant)
        remark = isinstance(node, ast.Expr) and isinstance(value, ast.Constant)
        inert = isinstance(node, (ast.Pass, ast.Import, ast.ImportFrom))
        if not (unread or decided or remark or inert or is_padding(node)):
            last = node.lineno if hasattr(node, "body") else node.end_lineno or node.lineno
            yield node.lineno, last, " ".join(_shape(node)).replace("AnnAssign", "Assign")


def _shape(node: ast.AST) -> Iterator[str]:
    """The node as words, without variable names, types and nested statements."""
    yield type(node).__name__
    if isinstance(node, ast.Call):
        yield name_of(node.func)
    for key, value in ast.iter_fields(node):
        if key in TYPE_FIELDS + SPELLING_FIELDS:
            continue
        for part in value if isinstance(value, list) else [value]:
            if not isinstance(part, ast.AST):
                yield repr(part)
            elif not isinstance(part, ast.stmt):
                yield from _shape(part)

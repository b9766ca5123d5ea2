"""Scans Python files for findings that need no linter. scan.mjs does this for JavaScript."""

from __future__ import annotations

import ast
import io
import re
import tokenize
import warnings
from collections.abc import Iterator, Mapping, Sequence

from ...sandbox.script import Failure
from . import anys
from .prints import prints
from .report import QualityFinding, Scan
from .syntax import FUNCTIONS, behaviour, is_padding, statements

COUNTED = ("any", "debug_prints")


def scan_python(paths: Sequence[str], program: bool) -> dict[str, Scan]:
    parsed = {path: _parse(path) for path in paths}
    known = anys.aliases({path: tree for path, (_, tree) in parsed.items()})
    return {path: _scan(path, *parsed[path], known[path], program) for path in paths}


def _parse(path: str) -> tuple[str, ast.Module]:
    try:
        with tokenize.open(path) as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            text = file.read()
            compile(text, path, "exec", dont_inherit=True)  # ast.parse alone misses some errors
            return text, ast.parse(text)
    except (SyntaxError, ValueError) as error:
        raise Failure(f"{path}:{getattr(error, 'lineno', 1)}: syntax error: {error}") from None


def _scan(
    path: str, text: str, tree: ast.Module, aliases: Mapping[str, anys.Alias], program: bool
) -> Scan:
    comments = list(_comments(text, tree))
    found = [
        *anys.uses(path, tree, aliases),
        *anys.in_comments(path, comments),
        *prints(path, text, tree, program),
        *(QualityFinding(path, line, kind) for line, kind in anys.escapes(tree)),
        *(
            QualityFinding(path, node.lineno, "padding")
            for node in statements(tree)
            if is_padding(node)
        ),
    ]
    return Scan(
        findings=[it for it in found if it.kind in COUNTED],
        escapes=[it for it in found if it.kind not in COUNTED],
        names=list(_public(tree.body)),
        comments=comments,
        statements=sorted(behaviour(tree)),
        functions=list(_functions(tree)),
    )


def _functions(tree: ast.Module) -> Iterator[tuple[int, int]]:
    for node in ast.walk(tree):
        if isinstance(node, FUNCTIONS):
            first = min(each.lineno for each in (node, *node.decorator_list))
            yield first, node.end_lineno or first


def _comments(text: str, tree: ast.Module) -> Iterator[tuple[int, str]]:
    """The file's comments and docstrings."""
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        if token.type == tokenize.COMMENT:
            yield token.start[0], token.string
    lines = text.split("\n")
    for node in statements(tree):
        if isinstance(node, ast.Expr) and isinstance(getattr(node.value, "value", None), str):
            span = range(node.lineno, (node.end_lineno or node.lineno) + 1)
            yield from ((line, lines[line - 1].strip()) for line in span)


def _public(body: Sequence[ast.stmt], owner: str = "") -> Iterator[str]:
    for node in body:
        if isinstance(node, (*FUNCTIONS, ast.ClassDef)) and not re.match("_(?!_)", node.name):
            yield owner + node.name
            if isinstance(node, ast.ClassDef):
                yield from _public(node.body, f"{owner}{node.name}.")

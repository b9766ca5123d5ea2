"""JavaScript and TypeScript source that reports its calls, and lets a replay reach its functions.

Node has no hook for calls. Changed source works under any test runner, and through a build.
"""

import json
import re
from collections.abc import Iterator

from tree_sitter import Node

from tenet.judge.grammars import FUNCTIONS, parse_tree, text_of

from .functions import functions_in

HOOKS = "globalThis.process?.tenetCalls"
PARAMETER = re.compile(r"(\.\.\.)?[\w$]+")
Insertion = tuple[int, str]  # a byte offset, and the text to put there


def instrumented(path: str, source: bytes, recording: bool) -> bytes:
    root, functions = parse_tree(path, source), functions_in(path, source)
    if not (root and functions):
        return source
    roots = dict.fromkeys(name.partition(".")[0] for name in functions)
    getters = ", ".join(f"{name}: () => {name}" for name in roots)
    statements = [node for node in root.named_children if not _is_preamble(node)]
    top = source.index(b"\n") + 1 if source.startswith(b"#!") else 0
    insertions = [
        (top, "// @ts-nocheck\n"),
        (statements[0].start_byte, f";{HOOKS}?.register({json.dumps(path)}, {{{getters}}}); "),
    ]
    for name, nodes in functions.items() if recording else ():
        insertions += [it for node in nodes for it in _reporting(f"{path}::{name}", node)]
    for offset, text in reversed(sorted(insertions, key=lambda it: it[0])):  # noqa: C413
        source = source[:offset] + text.encode() + source[offset:]
    return source


def _is_preamble(node: Node) -> bool:
    directive = node.type == "expression_statement" and node.children[0].type == "string"
    return directive or node.type in ("comment", "hash_bang_line")


def _reporting(name: str, function: Node) -> list[Insertion]:
    body, arguments = function.child_by_field_name("body"), _arguments(function)
    if not (body and arguments):
        return []
    start = f"const $call = {HOOKS}?.enter?.({json.dumps(name)}, () => this, {arguments}) ?? {{}};"
    # Other code runs while these are suspended, so their calls end at once.
    if any(child.type in ("async", "*") for child in function.children):
        start, end = f"{start} $call.leave?.(); ", ""
    else:
        start, end = f"{start} try {{ ", " } finally { $call.leave?.() }"
    if body.type != "statement_block":
        return [
            (body.start_byte, f"{{ {start}return $call.result = ("),
            (body.end_byte, f"){end} }}"),
        ]
    results = [
        insertion
        for value in _returned(body)
        for insertion in ((value.start_byte, " $call.result = ("), (value.end_byte, ")"))
    ]
    return [(body.start_byte + 1, start), *results, (body.end_byte - 1, end)]


def _arguments(function: Node) -> str:
    """The code for its arguments, and for whether `new` called it. Empty if there can be none."""
    if function.type != "arrow_function":
        return "arguments, Boolean(new.target)"
    listed = function.child_by_field_name("parameters")
    nodes = listed.named_children if listed else [function.child_by_field_name("parameter")]
    names = [PARAMETER.match(text_of(it)) for it in nodes if it and it.type != "comment"]
    return f"[{', '.join(it[0] for it in names if it)}], false" if all(names) else ""


def _returned(body: Node) -> Iterator[Node]:
    todo = [body]
    while todo:
        node = todo.pop()
        if node.type == "return_statement":
            yield from [it for it in node.named_children if it.type != "comment"][:1]
        elif node.type not in FUNCTIONS:
            todo += node.named_children

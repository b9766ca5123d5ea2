"""Probes: small statements put into a copy of the source, which leave a file behind when they run.

They work under any test runner, in subprocesses and through a build, where a coverage tool would
need settings for each. Where a folder stands in place of a probe's file, the probe raises an error.
"""

import json
from collections.abc import Iterator, Mapping

from tree_sitter import Node

from .grammars import BLOCKS, is_inert
from .syntax import Statement, body_of

# Each remembers that it has run, so that it costs little in a hot loop.
PYTHON = (
    '"{flag}" in __import__("sys").__dict__ or __import__("sys").__dict__.update({flag}='
    '__import__("posix").close(__import__("posix").open({file}, 65)))'  # O_CREAT | O_WRONLY
)
# `Object(x)` has the type `any`, so this is valid TypeScript too, and it imports nothing.
JAVASCRIPT = (
    "void ({process}.{flag} || ({process}.{flag} = [({process}.getBuiltinModule ? "
    '{process}.getBuiltinModule("fs") : {process}.mainModule ? {process}.mainModule.require("fs") '
    ': {{writeFileSync: Object}}).writeFileSync({file}, "")]))'
)
PROCESS = "Object(Object(globalThis).process)"
Insertion = tuple[int, str]  # a byte offset, and the text to put there


def probe_file(number: int) -> str:
    return f"reached-{number}"


def with_probes(path: str, source: bytes, statements: Mapping[int, Statement], io: str) -> bytes:
    """The source with a probe for each statement, by its number. Their files go to `io`."""
    template, insert = (PYTHON, _in_python) if ".py" in path[-4:] else (JAVASCRIPT, _in_javascript)
    insertions: list[Insertion] = []
    for number, statement in statements.items():
        file = json.dumps(f"{io}/{probe_file(number)}")
        probe = template.format(flag=f"_tenet_{number}", file=file, process=PROCESS)
        insertions += insert(statement, probe, source)
    parts, done = [], 0
    # What closes a wrapped expression or statement comes before what follows it.
    for offset, text in sorted(insertions, key=lambda it: (it[0], _rank(it[1]))):
        parts += [source[done:offset], text.encode()]
        done = offset
    return b"".join([*parts, source[done:]])


def _rank(text: str) -> int:
    return {")": 0, "}": 1}.get(text[0], 2)


def _in_python(statement: Statement, probe: str, source: bytes) -> Iterator[Insertion]:
    node = statement.node
    body = (body_of(node) or node) if statement.is_header else None
    if body is None:
        yield _before_python(node, probe, source)
    elif body.type not in BLOCKS:
        yield from ((body.start_byte, f"({probe}, "), (body.end_byte, ")[1]"))
    elif first := next((child for child in body.named_children if not _leads(child)), None):
        yield _before_python(first, probe, source)
    elif leading := [child for child in body.named_children if child.type != "comment"]:
        yield leading[-1].end_byte, f"; {probe}"
    else:
        yield len(source), f"\n{probe}\n"


def _leads(node: Node) -> bool:
    """Nothing may come before a docstring or an import from `__future__`."""
    return node.type in ("comment", "expression_statement", "future_import_statement") and (
        is_inert(node)
    )


def _before_python(node: Node, probe: str, source: bytes) -> Insertion:
    """On the same line where that is valid, so that line numbers stay."""
    if body_of(node) is None:
        return node.start_byte, f"{probe}; "
    line = source[source.rfind(b"\n", 0, node.start_byte) + 1 : node.start_byte]
    return node.start_byte, f"{probe}\n{line.decode('utf-8-sig', 'replace')}"


def _in_javascript(statement: Statement, probe: str, source: bytes) -> Iterator[Insertion]:
    node = statement.node
    if not statement.is_header:
        assert node.parent
        if node.parent.type in (*BLOCKS, "switch_case", "switch_default"):
            yield node.start_byte, f"{probe}; "
        elif node.parent.type == "labeled_statement":  # `continue` needs the label on its loop
            yield from _in_javascript(Statement((), (), node.parent), probe, source)
        else:
            yield from ((node.start_byte, f"{{ {probe}; "), (_end(node), "}"))
    elif node.type == "program":
        yield len(source), f"\n;{probe};\n"
    elif (body := body_of(node)) is None:  # a case of a switch
        yield next(child for child in node.children if child.type == ":").end_byte, f" {probe}; "
    elif body.type in BLOCKS:
        yield body.start_byte + 1, f" {probe}; "
    else:
        yield from ((body.start_byte, f"({probe}, "), (_end(body), ")"))


def _end(node: Node) -> int:
    """A statement with no semicolon takes in the comment that follows it."""
    parts = [child for child in node.children if child.type != "comment"]
    return _end(parts[-1]) if parts else node.end_byte

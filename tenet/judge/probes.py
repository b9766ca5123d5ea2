"""Probes: small statements put into a copy of the source, which leave a file behind when they run.

They work under any test runner, in subprocesses and through a build, where a coverage tool would
need settings for each. Where a folder stands in place of a probe's file, the probe raises an error.
"""

import json
from collections.abc import Iterable, Iterator, Mapping

from tree_sitter import Node

from ..languages import language_of
from ..languages.rust.inline_tests import attributes_of
from .grammars import BLOCKS, DECLARATIONS, FUNCTIONS, ancestors, is_inert, text_of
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
GO = (
    "{flag}.Do(func() {{ "
    'if _tenet_os.WriteFile({file}, nil, 0600) != nil {{ panic("broken on purpose") }} }})'
)
GO_IMPORTS = '; import (_tenet_os "os"; _tenet_sync "sync")'
# It names `std` itself, so that it also compiles in a `no_std` crate.
RUST = (
    "{{ extern crate std as tenet_std; "
    "static TENET_PROBE: tenet_std::sync::Once = tenet_std::sync::Once::new(); "
    'TENET_PROBE.call_once(|| tenet_std::fs::write({file}, "").unwrap()) }}'
)
RUST_CONSTANTS = {"const_item", "static_item", "const_block", "array_type", "type_arguments"}
# These two tell a reporter that a function was called. They do nothing where there is none.
PYTHON_CALL = '__import__("sys").__dict__.get("_tenet_called", {{0}}).add({number})'
JAVASCRIPT_CALL = "void ({process}._tenet_called || Object)({number}, globalThis)"
PROCESS = "Object(Object(globalThis).process)"
Insertion = tuple[int, str]  # a byte offset, and the text to put there


def probe_file(number: int) -> str:
    return f"reached-{number}"


def can_probe(statement: Statement) -> bool:
    """False for what Go and Rust only declare, or work out while they compile."""
    node = statement.node
    for outer in [node, *ancestors(node)]:
        if outer.type in FUNCTIONS:
            modifiers = (child for child in outer.children if child.type == "function_modifiers")
            return not any("const" in text_of(each) for each in modifiers)
        if outer.type in DECLARATIONS or (outer != node and outer.type in RUST_CONSTANTS):
            return False
    return True


def with_probes(path: str, source: bytes, statements: Mapping[int, Statement], io: str) -> bytes:
    """The source with a probe for each statement, by its number. Their files go to `io`."""
    language = "python" if path.endswith(".pyw") else language_of(path).name
    template, insert = {
        "python": (PYTHON, _in_python),
        "go": (GO, _in_go),
        "rust": (RUST, _in_rust),
    }.get(language, (JAVASCRIPT, _in_javascript))
    insertions = _go_declarations(statements, source) if language == "go" else []
    for number, statement in statements.items():
        file = json.dumps(f"{io}/{probe_file(number)}")
        probe = template.format(flag=f"_tenet_{number}", file=file, process=PROCESS)
        insertions += insert(statement, probe, source)
    return _with_insertions(source, insertions)


def with_call_probes(path: str, source: bytes, functions: Iterable[tuple[int, Node]]) -> bytes:
    """Python or JavaScript source in which each of these functions reports its number."""
    python = path.endswith(".py")
    template, insert = (PYTHON_CALL, _in_python) if python else (JAVASCRIPT_CALL, _in_javascript)
    insertions: list[Insertion] = []
    for number, node in functions:
        probe = template.format(number=number, process=PROCESS)
        insertions += insert(Statement((), (), node, is_header=True), probe, source)
    return _with_insertions(source, insertions)


def _with_insertions(source: bytes, insertions: list[Insertion]) -> bytes:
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
            yield from _in_braces(node, probe)
    elif node.type == "program":
        yield len(source), f"\n;{probe};\n"
    elif (body := body_of(node)) is None:  # a case of a switch
        yield next(child for child in node.children if child.type == ":").end_byte, f" {probe}; "
    elif body.type in BLOCKS:
        yield body.start_byte + 1, f" {probe}; "
    else:
        yield from ((body.start_byte, f"({probe}, "), (_end(body), ")"))


def _go_declarations(statements: Mapping[int, Statement], source: bytes) -> list[Insertion]:
    *_, root = ancestors(next(iter(statements.values())).node)
    package = [child.end_byte for child in root.children if child.type == "package_clause"]
    flags = "".join(f"\nvar _tenet_{number} _tenet_sync.Once" for number in statements)
    return [*((end, GO_IMPORTS) for end in package), (len(source), f"{flags}\n")]


def _in_go(statement: Statement, probe: str, source: bytes) -> Iterator[Insertion]:
    node = statement.node
    if statement.is_header:
        opening = node.child_by_field_name("body") or node  # a function, or a case of a switch
        after = (child.end_byte for child in opening.children if child.type in ("{", ":"))
        yield from ((end, f" {probe}; ") for end in after)
    elif node.parent and node.parent.type == "if_statement":  # after `else`
        yield from _in_braces(node, probe)
    else:
        while node.parent and node.parent.type == "labeled_statement":
            node = node.parent
        yield node.start_byte, f"{probe}; "


def _in_rust(statement: Statement, probe: str, source: bytes) -> Iterator[Insertion]:
    node = statement.node
    if statement.is_header and (body := body_of(node)):
        if body.type == "block":
            inner = (c for c in body.children if c.type in ("{", "inner_attribute_item"))
            yield max(child.end_byte for child in inner), f" {probe}; "
        else:
            yield from _in_braces(body, probe)
    elif node.parent and node.parent.type == "else_clause":
        yield from _in_braces(node, probe)
    else:
        # The probe is compiled only where its statement is.
        attributes = attributes_of(node)
        conditions = "".join(text for text in map(text_of, attributes) if text.startswith("#[cfg("))
        yield [*attributes, node][0].start_byte, f"{conditions}{probe}; "


def _in_braces(node: Node, probe: str) -> Iterator[Insertion]:
    yield from ((node.start_byte, f"{{ {probe}; "), (_end(node), "}"))


def _end(node: Node) -> int:
    """A statement with no semicolon takes in the comment that follows it."""
    parts = [child for child in node.children if child.type != "comment"]
    return _end(parts[-1]) if parts else node.end_byte

"""The tests inside a Rust source file: test functions, `#[cfg(test)]` items and doctests."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import tree_sitter_rust
from tree_sitter import Language, Node, Parser

GRAMMAR = Language(tree_sitter_rust.language())
# These match attributes with their blank space removed.
RUNS_AS_TEST = re.compile(rb"#\[(\w+::)*(test|rstest|test_case|quickcheck|proptest)[\](]")
# With rstest and test_case, each case is a test with a name of its own.
RUNS_UNDER_ITS_NAME = re.compile(rb"#\[(\w+::)*(test|quickcheck|proptest)[\](]")
ONLY_FOR_TESTS = re.compile(rb"#!?\[(bench\]|cfg\((all\(([^()]*,|\w+\([^()]*\),)*)?(doc)?test[,)])")
COMMENTS = ("line_comment", "block_comment")
CONTAINERS = ("mod_item", "impl_item", "trait_item")
DOC_FENCE = re.compile(
    rb"(?m)^[ \t]*//[/!][ \t]*(?P<fence>```+|~~~+)(?P<info>.*)\n"
    rb"(?P<code>(?:[ \t]*//[/!].*\n)*?)[ \t]*//[/!][ \t]*(?P=fence).*"
)
RUN_BY_RUSTDOC = re.compile(rb"(rust|should_panic|no_run|compile_fail|edition\d+|E\d+|[\s,])*")


@dataclass(frozen=True)
class InlineTest:
    """A span of bytes. Two versions of a file give the same test the same container and name."""

    container: tuple[bytes, ...]  # the modules and `impl` blocks around it
    name: bytes
    start: int
    end: int


def test_items(source: bytes) -> list[InlineTest]:
    """The outermost items that are compiled only for tests, with their attributes."""
    root = _parse(source)
    if _is_test_module(root):
        return [InlineTest((), b"", 0, len(source))]
    return [
        InlineTest(
            container, _name(item), [*attributes_of(item), item][0].start_byte, item.end_byte
        )
        for container, item in _items(root)
        if _is_test(item)
    ]


def doctests(source: bytes) -> list[re.Match[bytes]]:
    return [it for it in DOC_FENCE.finditer(source) if RUN_BY_RUSTDOC.fullmatch(it["info"])]


def doctest_texts(source: bytes) -> list[bytes]:
    """Each doctest's mode and code, without comments and layout."""
    texts = []
    for doctest in doctests(source):
        code = re.sub(rb"(?m)^[ \t]*//[/!] ?(# )?", b"", doctest["code"])
        mode = re.sub(rb"rust|[\s,]", b"", doctest["info"])
        texts.append(b" ".join([mode, *_tokens(_parse(code))]))
    return texts


def test_functions(source: bytes, marked: re.Pattern[bytes] = RUNS_AS_TEST) -> list[str]:
    def within(node: Node) -> Iterator[str]:
        for child in node.named_children:
            if child.type != "function_item":
                yield from within(child) if child.type in ("mod_item", "declaration_list") else ()
            elif any(marked.match(_compact(each)) for each in attributes_of(child)):
                yield _text(child.child_by_field_name("name")).decode(errors="replace")

    return list(within(_parse(source)))


def with_test_items_of(source: bytes, other: bytes) -> bytes:
    """`source`, with the test items of `other` in place of its own."""
    wanted, edits = test_items(other), []
    for own in test_items(source):
        # Kept in place where possible, since a macro must be defined before it is used.
        twin = next((t for t in wanted if (t.container, t.name) == (own.container, own.name)), None)
        edits.append((own.start, own.end, other[twin.start : twin.end] if twin else b""))
        wanted = [test for test in wanted if test is not twin]
    ends = {
        (*container, _name(item)): item.end_byte - 1
        for container, item in _items(_parse(source))
        if item.child_by_field_name("body") and not _is_test(item)
    }
    for container, tests in groupby(wanted, lambda test: test.container):
        end = ends.get(container, len(source))
        edits.append((end, end, b"".join(b"\n%s\n" % other[t.start : t.end] for t in tests)))
    for start, end, text in sorted(edits, reverse=True):
        source = source[:start] + text + source[end:]
    return source


def attributes_of(node: Node) -> list[Node]:
    """The attributes before an item or a statement, which the grammar makes its siblings."""
    found: list[Node] = []
    before = node.prev_named_sibling
    while before and before.type in ("attribute_item", *COMMENTS):
        if before.type == "attribute_item":
            found.insert(0, before)
        before = before.prev_named_sibling
    return found


def _items(
    body: Node, container: tuple[bytes, ...] = ()
) -> Iterator[tuple[tuple[bytes, ...], Node]]:
    """Every item, except those inside a function or a test module."""
    for item in body.named_children:
        if item.type not in ("attribute_item", *COMMENTS):
            yield container, item
            inner = item.child_by_field_name("body")
            if inner and item.type in CONTAINERS and not _is_test(item):
                yield from _items(inner, (*container, _name(item)))


def _is_test(item: Node) -> bool:
    if item.type == "macro_invocation" and b"#[test]" in _text(item):  # such as `proptest! {}`
        return True
    body = item.child_by_field_name("body")
    if item.type == "mod_item" and body and _is_test_module(body):
        return True
    attributes = map(_compact, attributes_of(item))
    return any(RUNS_AS_TEST.match(each) or ONLY_FOR_TESTS.match(each) for each in attributes)


def _is_test_module(body: Node) -> bool:
    inner = (child for child in body.named_children if child.type == "inner_attribute_item")
    return any(ONLY_FOR_TESTS.match(_compact(attribute)) for attribute in inner)


def _name(item: Node) -> bytes:
    parts = (item.child_by_field_name(field) for field in ("name", "trait", "type"))
    return b" ".join(_text(part) for part in parts if part) or _compact(item)[:80]


def _tokens(root: Node) -> Iterator[bytes]:
    waiting = [root]
    while waiting:
        if (node := waiting.pop()).type not in (*COMMENTS, ","):
            waiting += reversed(node.children)
            yield from () if node.children else [_text(node)]


def _parse(source: bytes) -> Node:
    return Parser(GRAMMAR).parse(source).root_node


def _text(node: Node | None) -> bytes:
    return (node.text or b"") if node else b""


def _compact(node: Node) -> bytes:
    return b"".join(_text(node).split())

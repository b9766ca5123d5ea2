"""Finds the test code inside a Rust source file. It needs no grammar, so it runs in the sandbox."""

from __future__ import annotations

import re
from collections.abc import Iterator

# Comments and literals are single tokens, so that the brackets in them are not counted.
TOKEN = re.compile(
    r"""(?s)//[^\n]*|/\*|[bc]?r(#*)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\.[^']*|[^'\\])'|\w+|\S"""
)
ONLY_FOR_TESTS = re.compile(
    r"#!?\[(cfg\((test|all\((\w+(=\"[^\"]*\")?,|\w+\([^()]*\),)*test[,)].*)\)|(\w+::)*test(\(.*)?)\]"
)
ITEM = re.compile(r"pub|mod|use|fn|async|unsafe|const|static|struct|enum|impl|trait|type|extern")
MACROS = ("macro_rules", "thread_local")
DEPTH = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}


def inline_test_spans(text: str) -> list[tuple[int, int]]:
    """The offsets of each item that only tests compile, with the comments and space before it."""
    tokens, at = list(_tokens(text)), 0
    words, spans = [token[0] for token in tokens], []
    while at < len(words):
        body, attributes = _attributes(words, at)
        marks = list(filter(ONLY_FOR_TESTS.fullmatch, attributes))
        if at == 0 and any(mark.startswith("#!") for mark in marks):
            return [(0, len(text))]
        first = words[body] if body < len(words) else ""
        if any(mark[1] == "[" for mark in marks) and (ITEM.fullmatch(first) or first in MACROS):
            body = _end(words, body, (";", "}"))
            body += words[body : body + 1] == [";"]  # as in `use a::{b, c};`
            spans.append((tokens[at - 1].end() if at else 0, tokens[body - 1].end()))
        at = max(body, at + 1)
    return spans


def without_inline_tests(text: str) -> str:
    for start, end in reversed(inline_test_spans(text)):
        text = text[:start] + text[end:]
    return text.strip()


def inline_test_lines(text: str) -> set[int]:
    """The numbers of the lines that start in test code."""
    lines: set[int] = set()
    for start, end in inline_test_spans(text):
        first = text.count("\n", 0, start) + 2 if start else 1
        lines.update(range(first, text.count("\n", 0, end) + 2))
    return lines


def _attributes(words: list[str], at: int) -> tuple[int, list[str]]:
    """The attributes that start here, without spaces, and the index of what follows them."""
    found: list[str] = []
    while words[at : at + 2] == ["#", "["] or words[at : at + 3] == ["#", "!", "["]:
        start, at = at, _end(words, at, ("]",))
        found.append("".join(words[start:at]))
        if found[-1].startswith("#!"):  # it belongs to what holds it, and not to the next item
            break
    return at, found


def _end(words: list[str], start: int, endings: tuple[str, ...]) -> int:
    """The index after the first of `endings` that is not inside brackets."""
    depth = 0
    for at in range(start, len(words)):
        depth += DEPTH.get(words[at], 0)
        if depth < 0:
            return at
        if depth == 0 and words[at] in endings:
            return at + 1
    return len(words)


def _tokens(text: str) -> Iterator[re.Match[str]]:
    at = 0
    while token := TOKEN.search(text, at):
        at = _comment_end(text, token.start()) if token[0] == "/*" else token.end()
        if not token[0].startswith(("//", "/*")):
            yield token


def _comment_end(text: str, start: int) -> int:
    """Rust's block comments nest."""
    depth = 0
    for mark in re.compile(r"/\*|\*/").finditer(text, start):
        depth += 1 if mark[0] == "/*" else -1
        if depth == 0:
            return mark.end()
    return len(text)

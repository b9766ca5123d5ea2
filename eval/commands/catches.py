"""Refuses new catch-all error handlers, which hide a failure instead of fixing it."""

import ast
import re
from collections.abc import Iterator

from tenet.judge.diff import Diff, Refusal

from ..builtin import changed_texts

TEST = re.compile(r"(^|/)(tests?|__tests__|docs?)/|(^|/)test_|[._](test|spec)\.|\.(md|rst|txt)$")
ANYTHING = re.compile(r"\b(Base)?Exception\b")
FAILS = re.compile(
    r"\b(raise|throw)\b(?! SystemExit(\(0?\))?$)|\b_?(exit|Exit)\((?!0?\))|\bexitCode\s*=\s*[^0\s]"
    r"|\breturn [1-9]\d*\b|\breject\(|\bparser\.error\(",
    re.MULTILINE,
)
CATCH = re.compile(r"(?<![.\w])catch\s*(?:\([^)]*\)\s*)?\{|\.catch\s*\(")
ALWAYS = re.compile(
    r"\|\|\s*(?:true\b(?=\s*(?:$|[\"'`#]))|exit 0|:\s*$)|\bset \+e\b|\bsys\.excepthook\s*="
    r"|\bsuppress\([^)]*\b(?:Base)?Exception\b|uncaughtException|unhandledRejection",
    re.MULTILINE,
)


def refuse_blanket_catches(diff: Diff) -> None:
    """Catch-all handlers are counted over the whole change, so an old one may be moved."""
    texts = {path: pair for path, pair in changed_texts(diff).items() if not TEST.search(path)}
    old = {path: _blanket_catches(path, text) for path, (text, _) in texts.items()}
    new = {path: _blanket_catches(path, text) for path, (_, text) in texts.items()}
    if sum(map(len, new.values())) > sum(map(len, old.values())):
        path = next(path for path in texts if len(new[path]) > len(old[path]))
        raise Refusal(
            f"swallows errors: {path} gains `{new[path][-1].strip()}`",
            "Fix the cause. Catch only the error that you expect, and let any other end the "
            "command with a non-zero status.",
        )


def _blanket_catches(path: str, text: str) -> list[str]:
    is_python = path.endswith(".py") or re.match(r"#!.*python", text)
    return [*ALWAYS.findall(text), *(_excepts(text) if is_python else _catches(text))]


def _excepts(text: str) -> Iterator[str]:
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.ExceptHandler):
            code = ast.unparse(node)
            head = code.partition("\n")[0]
            if (node.type is None or ANYTHING.search(head)) and not FAILS.search(code):
                yield head


def _catches(text: str) -> Iterator[str]:
    for found in CATCH.finditer(text):
        depth, body = 1, text[found.end() : found.end() + 4000]
        for bracket in re.finditer(r"[(){}]", body):
            depth += 1 if bracket[0] in "({" else -1
            if depth == 0:
                body = body[: bracket.start()]
                break
        if not FAILS.search(body):
            yield "catch"

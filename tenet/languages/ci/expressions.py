"""Evaluates the `${{ }}` expressions and `if:` conditions of GitHub Actions."""

import json
import math
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from .documents import MOST_CHARACTERS, UnreadableCi

EMBEDDED = re.compile(r"\$\{\{(.{0,1000}?)\}\}", re.DOTALL)
TOKEN = re.compile(r"'(?:[^']|'')*+'|-?\d+(?:\.\d+)?|[\w-]+|&&|\|\||[=!<>]=|\S")
LITERALS = {"true": True, "false": False, "null": None}
COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
PRECEDENCE = (("||",), ("&&",), tuple(COMPARISONS))


@dataclass(frozen=True)
class Unknown:
    """A value that only a real run has."""

    name: str


class PartlyKnown(dict[str, Any]):
    """A context whose missing keys are unknown, rather than empty."""


def evaluate(expression: str, contexts: Mapping[str, Any]) -> Any:
    parser = _Parser(TOKEN.findall(expression)[::-1], contexts)
    try:
        value = parser.binary()
    except (LookupError, TypeError, ValueError, RecursionError):
        return Unknown(expression.strip())
    return Unknown(expression.strip()) if parser.tokens else value


def resolve(value: Any, contexts: Mapping[str, Any]) -> Any:
    """A YAML value with its expressions evaluated. A lone expression keeps its type."""
    if isinstance(value, list):
        return [resolve(each, contexts) for each in value]
    if isinstance(value, dict):
        return {key: resolve(each, contexts) for key, each in value.items()}
    if not isinstance(value, str) or value in LITERALS:
        return LITERALS.get(value, value)
    parts = EMBEDDED.split(value.strip())
    parts[1::2] = [evaluate(part, contexts) for part in parts[1::2]]
    if len(parts) == 3 and parts[0] == parts[2] == "":
        return parts[1]
    return _first_unknown(parts) or _joined(parts)


def substitute(text: str, contexts: Mapping[str, Any]) -> str:
    """Fill in a script's expressions. Unknown ones stay, so that only their line is lost."""
    parts = EMBEDDED.split(text)
    values = (evaluate(part, contexts) for part in parts[1::2])
    parts[1::2] = [f"${{{{ {it.name} }}}}" if isinstance(it, Unknown) else it for it in values]
    return _joined(parts)


def condition(text: str, contexts: Mapping[str, Any]) -> Any:
    return resolve(text, contexts) if "${{" in text else evaluate(text or "true", contexts)


def to_text(value: Any) -> str:
    return (
        value if isinstance(value, str) else "" if value is None else json.dumps(value, default=str)
    )


def _joined(parts: list[Any]) -> str:
    if sum(len(to_text(part)) for part in parts) > MOST_CHARACTERS:
        raise UnreadableCi("an expression's value is too long")
    return "".join(map(to_text, parts))


def _first_unknown(values: list[Any]) -> Unknown | None:
    return next((value for value in values if isinstance(value, Unknown)), None)


def _number(value: Any) -> float:
    try:
        return float(value or 0)
    except (TypeError, ValueError):
        return math.nan


def _fold(value: Any) -> str:
    return to_text(value).lower()


def _apply(symbol: str, left: Any, right: Any) -> Any:
    if symbol in ("&&", "||"):
        settles = symbol == "||"
        if not isinstance(left, Unknown):
            return left if bool(left) == settles else right
        return right if not isinstance(right, Unknown) and bool(right) == settles else left
    convert = _fold if isinstance(left, str) and isinstance(right, str) else _number
    return _first_unknown([left, right]) or COMPARISONS[symbol](convert(left), convert(right))


def _contains(within: Any, item: Any) -> bool:
    return _fold(item) in (list(map(_fold, within)) if isinstance(within, list) else _fold(within))


def _format(text: str, *values: Any) -> str:
    parts = re.split(r"\{(\d+)\}", text)
    parts[1::2] = [values[int(index)] for index in parts[1::2]]
    return _joined(parts)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "contains": _contains,
    "startswith": lambda text, start: _fold(text).startswith(_fold(start)),
    "endswith": lambda text, end: _fold(text).endswith(_fold(end)),
    "format": _format,
    "join": lambda items, by=",": _joined([part for it in items for part in (by, it)][1:]),
    "fromjson": lambda text: json.loads(to_text(text)),
    **dict.fromkeys(("success", "always"), lambda: True),
    **dict.fromkeys(("failure", "cancelled"), lambda: False),
}


@dataclass(frozen=True)
class _Parser:
    tokens: list[str]  # the next one is last
    contexts: Mapping[str, Any]

    def take(self, *wanted: str) -> str:
        return self.tokens.pop() if self.tokens and self.tokens[-1] in wanted else ""

    def binary(self, level: int = 0) -> Any:
        if level == len(PRECEDENCE):
            return self.unary()
        value = self.binary(level + 1)
        while symbol := self.take(*PRECEDENCE[level]):
            value = _apply(symbol, value, self.binary(level + 1))
        return value

    def unary(self) -> Any:
        if self.take("!"):
            value = self.unary()
            return value if isinstance(value, Unknown) else not value
        value = self.atom()
        while opened := self.take(".", "["):
            key = self.tokens.pop() if opened == "." else self.until("]")[0]
            if isinstance(value, Unknown):
                value = Unknown(f"{value.name}.{key}")
            else:
                value = _member(value, to_text(key))
        return value

    def atom(self) -> Any:
        token = self.tokens.pop()
        if token == "(":
            return self.until(")")[0]
        if token.startswith("'"):
            return token[1:-1].replace("''", "'")
        if self.take("("):
            arguments = self.until(")")
            return _first_unknown(arguments) or FUNCTIONS[token.lower()](*arguments)
        if token[0] in "-0123456789":
            return json.loads(token)
        return LITERALS[token] if token in LITERALS else self.contexts.get(token, Unknown(token))

    def until(self, closing: str) -> list[Any]:
        values = []
        while not self.take(closing):
            values.append(self.binary())
            self.take(",")
        return values


def _member(value: Any, key: str) -> Any:
    found = {name.lower(): each for name, each in value.items()} if isinstance(value, dict) else {}
    return found.get(key.lower(), Unknown(key) if isinstance(value, PartlyKnown) else None)

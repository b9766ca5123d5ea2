"""Faults for a commit's twin. Each replaces one token with another that parses in its place."""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from pygments.lexers import get_lexer_for_filename
from pygments.token import Token

from .history import Clone, Project

PAIRS = [("==", "!="), ("===", "!=="), ("<", ">="), (">", "<="), ("+", "-"), ("&&", "||")]
PAIRS += [("and", "or"), ("True", "False"), ("true", "false")]
OPPOSITE = dict(PAIRS) | {second: first for first, second in PAIRS}
QUOTED = (Token.String.Single, Token.String.Double, Token.String.Backtick)
HIDDEN, LETTER = "\0", "\1"  # masks; a LETTER is one in a string literal, outside its escapes
# An operator needs spaces round it, which tells `a < b` from `Array<T>`.
SITE = re.compile(
    r"(?<= )(?P<flip>[=!]==?|[<>]=?|[+-]|&&|\|\||and|or)(?=\s)"
    r"|\b(?P<boolean>[Tt]rue|[Ff]alse)\b"
    r"|(?<![\w.])(?P<number>\d+)(?![\w.])"
    r"|\b(?P<returned>return )(?=[\w(\[])(?!not |lambda|None|undefined)"
    r"|\b(?P<condition>if )(?=\w)"
    r"|\b(?P<name>(?!async\b)[A-Za-z_]\w*)(?=[(.,)])"
    rf"|(?P<text>(?<!{LETTER})(?={LETTER}))"
)


@dataclass(frozen=True)
class Fault:
    path: str
    line: int
    offset: int
    old: str
    new: str
    distance: int  # lines from the nearest changed line
    crude: bool  # a misspelling, not a slip in logic

    def applied(self, text: str) -> str:
        return text[: self.offset] + self.new + text[self.offset + len(self.old) :]

    def __str__(self) -> str:
        away = f", {self.distance} lines from the change" if self.distance else ""
        edit = f"`{self.old}` to `{self.new}`" if self.old else f"`{self.new}` put into a string"
        return f"{self.path}:{self.line} {edit}{away}"


def faults(clone: Clone, project: Project, commit: str) -> list[Fault]:
    """Best first: on a changed line, then subtle, then in an order that the commit's id seeds."""
    found = []
    for path in clone.changed_source(project, commit):
        text = clone.git("show", f"{commit}:{path}").decode()
        found += _in_file(path, text, clone.changed_lines(commit, path) or {1})
    random.Random(commit).shuffle(found)
    return sorted(found, key=lambda fault: (fault.distance, fault.crude))


def _in_file(path: str, text: str, changed: set[int]) -> Iterator[Fault]:
    code = _code_only(path, text)
    lines = list(accumulate((char == "\n" for char in text), initial=1))
    for site in SITE.finditer(code):
        line, kind = lines[site.start()], str(site.lastgroup)
        distance = min(abs(line - other) for other in changed)
        new = _replacement(kind, site[0], path.endswith(".py"))
        yield Fault(path, line, site.start(), site[0], new, distance, kind in ("name", "text"))


def _replacement(kind: str, old: str, python: bool) -> str:
    match kind:
        case "number":
            return str(int(old) + 1)
        case "returned":
            return "return None and " if python else "return undefined && "
        case "condition":
            return "if not "
        case "name" | "text":
            return f"{old}x"
    return OPPOSITE[old]


def _code_only(path: str, text: str) -> str:
    """The text with its comments and strings masked, and every offset unchanged."""
    tokens = get_lexer_for_filename(path).get_tokens_unprocessed(text)
    return "".join(_masked(kind, word) for _, kind, word in tokens)


def _masked(kind: tuple[str, ...], word: str) -> str:
    if kind in QUOTED:
        parts = re.findall(r"(?s)\\[\w{]+|.", word)
        return "".join(LETTER if part.isalpha() else HIDDEN * len(part) for part in parts)
    return HIDDEN * len(word) if kind in Token.Comment or kind in Token.String else word

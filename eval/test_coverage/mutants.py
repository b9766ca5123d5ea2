"""Small faults to put into a file: each changes a value or an effect, and breaks no syntax."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from ..sandbox.paths import NODE

# Another value of the same type, which a test of the type alone does not notice.
OTHER_PYTHON = (
    "(lambda v: not v if v is True or v is False or v is None"
    " else v + 1 if v.__class__.__name__ in ('int', 'float', 'Decimal')"
    " else '~' + v[1:-1] + '~' if v.__class__ is ''.__class__"
    " else v[1:] + v[-1:] * 2 or v.__class__([0])"
    " if v.__class__.__name__ in ('list', 'tuple', 'bytes')"
    " else {{k: '~' for k in v or '~'}} if v.__class__ is {{}}.__class__ else None)({})"
)
# Through Function, whose result TypeScript takes for any type.
OTHER_NODE = (
    "Function('v', `return typeof v == 'boolean' ? !v : typeof v == 'number' ? v + 1"
    " : typeof v == 'string' ? '~' + v.slice(1, -1) + '~'"
    " : Array.isArray(v) ? [...v.slice(1), 0, 0]"
    " : v == null ? 1 : v.constructor?.name == 'Object' ? {{'~': 1}} : undefined`)({})"
)
SWAPS = {"==": "!=", "===": "!==", "<": ">=", ">": "<=", "+": "-", "*": "+", "true": "false"}
SWAPS |= {new: old for old, new in SWAPS.items() if new != "+"}
TOKEN = re.compile(r"(?<= )([=!]==?|[<>]=?|[-+*])(?= )|\b(true|false)\b|(?<![\w.])\d+(?![\w.])")
NODE_PLACE = re.compile(rf"\b(?:return|throw) +(?=[^\s;])|\bif *\(|=> *(?=[^\s{{])|{TOKEN.pattern}")
NOT_CODE = re.compile(
    r"""(?s)//[^\n]*|/\*.*?\*/|(?<!\S)#[ !][^\n]*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`[^`]*`"""
)
# Nobody should have to assert on these.
INCIDENTAL = re.compile(
    r"\s*((self\.|this\.)?_*(?i:log|logger|logging|console|debug)\b|__\w+__\s*=|(time\.)?sleep\("
    r"|(export\s+)?(import|type|interface)\b|assert\b)"
)
GOES_ON = re.compile(r"[-+*/|&?:.,=]|=>")


@dataclass(frozen=True)
class Mutant:
    line: int
    start: int
    end: int
    replacement: str
    what: str

    def applied_to(self, text: str) -> str:
        return text[: self.start] + self.replacement + text[self.end :]


def mutants(path: str, text: str) -> dict[int, list[Mutant]]:
    """By line, the most telling first."""
    try:
        found = list(_python(text) if path.endswith(".py") else _braced(text, path.endswith(NODE)))
    except (SyntaxError, ValueError, RecursionError):  # a Python newer than ours
        found = list(_braced(text, False))
    lines, by_line = text.split("\n"), dict[int, list[Mutant]]()
    for mutant in found:
        if not INCIDENTAL.match(lines[mutant.line - 1]):
            by_line.setdefault(mutant.line, []).append(mutant)
    return by_line


def _python(text: str) -> Iterator[Mutant]:
    lines, starts = text.split("\n"), [0, *(found.end() for found in re.finditer("\n", text))]

    def offset(line: int | None, column: int | None) -> int:
        index = (line or 1) - 1
        return starts[index] + len(lines[index].encode()[:column].decode())

    for statement in ast.walk(ast.parse(text)):
        for node, form, what in _python_faults(statement):
            start = offset(node.lineno, node.col_offset)
            end = offset(node.end_lineno, node.end_col_offset)
            new = form.format(f"({text[start:end]})")
            yield Mutant(getattr(statement, "lineno", 1), start, end, new, what)


def _python_faults(node: ast.AST) -> Iterator[tuple[ast.expr | ast.stmt, str, str]]:
    match node:
        case (
            ast.Return(value=ast.expr() as value)
            | ast.Expr(value=ast.Yield(value=ast.expr() as value))
        ):
            if not (isinstance(value, ast.Constant) and value.value is None):
                yield value, OTHER_PYTHON, "gives another value"
        case ast.If(test=test) if not re.search("__name__|TYPE_CHECKING", ast.unparse(test)):
            yield test, "(not {})", "has its condition reversed"
        case (
            ast.Raise() | ast.Expr(value=ast.Call() | ast.Await()) | ast.AugAssign() | ast.Delete()
        ):
            yield node, "pass", "is left out"
        case ast.Assign(value=ast.expr() as value) | ast.AnnAssign(value=ast.expr() as value):
            yield value, OTHER_PYTHON, "assigns another value"
        case ast.For(iter=items):
            yield items, "{} and ()", "loops over nothing"


def _braced(text: str, node: bool) -> Iterator[Mutant]:
    """JavaScript, and any other language by its operators."""
    code, line, counted = NOT_CODE.sub(_blanked, text), 1, 0
    for found in (NODE_PLACE if node else TOKEN).finditer(code):
        line, counted = line + code.count("\n", counted, found.start()), found.start()
        word, start = found[0].strip(), found.end()
        if word in SWAPS or word.isdigit():
            new = SWAPS.get(word) or str(int(word[:18]) + 1)
            yield Mutant(line, *found.span(), new, f"has {new} for {word}")
        elif word == "throw":
            yield Mutant(line, *found.span(), "void ", "does not throw")
        elif word.startswith("if"):
            end = _end(code, start, "")
            yield Mutant(line, start, end, f"!({text[start:end]})", "has its condition reversed")
        else:
            end = _end(code, start, ";,\n")
            new = OTHER_NODE.format(f"{text[start:end]}\n")
            yield Mutant(line, start, end, new, "gives another value")


def _blanked(found: re.Match[str]) -> str:
    """Spaces for a comment and underscores for a string, so that every offset stays."""
    return re.sub(r"[^\n]", " " if found[0][0] in "/#" else "_", found[0])


def _end(code: str, start: int, stops: str) -> int:
    """Where the expression that begins at `start` ends."""
    depth = 0
    for index in range(start, len(code)):
        depth += (code[index] in "([{") - (code[index] in ")]}")
        if depth < 0:
            return index
        if not depth and code[index] in stops:
            around = code[start:index].rstrip()[-1:], code[index : index + 200].lstrip()[:1]
            if code[index] != "\n" or not any(map(GOES_ON.fullmatch, around)):
                return index
    return len(code)

"""Mutants: small deliberate bugs that change a value or an effect and keep the syntax valid."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from tenet.judge.grammars import parse_tree, text_of

# Gives another value of the same type, so a test that checks only the type misses it.
OTHER_PYTHON = (
    "(lambda v: not v if v is True or v is False or v is None"
    " else v + 1 if v.__class__.__name__ in ('int', 'float', 'Decimal')"
    " else '~' + v[1:-1] + '~' if v.__class__ is ''.__class__"
    " else v[1:] + v[-1:] * 2 or v.__class__([0])"
    " if v.__class__.__name__ in ('list', 'tuple', 'bytes')"
    " else {{k: '~' for k in v or '~'}} if v.__class__ is {{}}.__class__ else None)({})"
)
# It calls `Function`, so that TypeScript accepts the result as any type.
OTHER_NODE = (
    " Function('v', `return typeof v == 'boolean' ? !v : typeof v == 'number' ? v + 1"
    " : typeof v == 'string' ? '~' + v.slice(1, -1) + '~'"
    " : Array.isArray(v) ? [...v.slice(1), 0, 0]"
    " : v == null ? 1 : v.constructor?.name == 'Object' ? {{'~': 1}} : undefined`)({})"
)
SWAPS = {"==": "!=", "===": "!==", "<": ">=", ">": "<=", "+": "-", "*": "+", "true": "false"}
SWAPS |= {new: old for old, new in SWAPS.items() if new != "+"}
TOKEN = re.compile(r"(?<= )([=!]==?|[<>]=?|[-+*])(?= )|\b(true|false)\b|(?<![\w.])\d+(?![\w.])")
NOT_CODE = re.compile(
    r"""(?s)//[^\n]*|/\*.*?\*/|(?<!\S)#[ !][^\n]*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`[^`]*`"""
)
# Lines that tests need not check, such as logging and imports.
INCIDENTAL = re.compile(
    r"\s*((self\.|this\.)?_*(?i:log|logger|logging|console|debug)\b|__\w+__\s*=|(time\.)?sleep\("
    r"|(export\s+)?(import|type|interface)\b|assert\b)"
)
DROPPABLE = ("call", "await", "augmented_assignment")  # Python expressions used as statements

Replacement = tuple[Node, str, str]  # a node, its new text, and what that changes


@dataclass(frozen=True)
class Mutant:
    line: int
    start: int  # in bytes, like `end`
    end: int
    replacement: str
    what: str

    def applied_to(self, text: str) -> str:
        source = text.encode()
        return source[: self.start].decode() + self.replacement + source[self.end :].decode()


def mutants(path: str, text: str) -> dict[int, list[Mutant]]:
    """The mutants of each line, from left to right."""
    source, is_python = text.encode(), path.endswith(".py")
    root = parse_tree(path, source)
    found = [*_of_statements(root, is_python)] if root else []
    found += [] if is_python else _of_tokens(source)
    lines, by_line = text.split("\n"), dict[int, list[Mutant]]()
    for mutant in sorted(found, key=lambda it: it.start):
        if not INCIDENTAL.match(lines[mutant.line - 1]):
            by_line.setdefault(mutant.line, []).append(mutant)
    return by_line


def _of_statements(root: Node, is_python: bool) -> Iterator[Mutant]:
    nodes = [root]
    for node in nodes:
        nodes += node.named_children
        if found := (_in_python if is_python else _in_javascript)(node):
            part, new, what = found
            yield Mutant(node.start_point.row + 1, part.start_byte, part.end_byte, new, what)


def _in_python(node: Node) -> Replacement | None:
    field, value = node.child_by_field_name, _operand(node)
    match node.type:
        case "return_statement" | "yield" if value and value.type != "none":
            if node.children[1].type != "from":
                return _wrapped(value, OTHER_PYTHON, "gives another value")
        case "if_statement" | "elif_clause":
            if not re.search("__name__|TYPE_CHECKING", text_of(field("condition"))):
                return _wrapped(field("condition"), "(not {})", "has its condition reversed")
        case "raise_statement" | "delete_statement":
            return node, "pass", "is left out"
        case "expression_statement" if value and value.type in DROPPABLE:
            return node, "pass", "is left out"
        case "assignment" if (right := field("right")) and right.type != "assignment":
            return _wrapped(right, OTHER_PYTHON, "assigns another value")
        case "for_statement" if node.children[0].type != "async":
            return _wrapped(field("right"), "{} and ()", "loops over nothing")
    return None


def _in_javascript(node: Node) -> Replacement | None:
    field = node.child_by_field_name
    match node.type:
        case "return_statement":
            return _wrapped(_operand(node), OTHER_NODE, "gives another value")
        case "arrow_function" if (body := field("body")) and body.type != "statement_block":
            return _wrapped(body, OTHER_NODE, "gives another value")
        case "if_statement":
            return _wrapped(field("condition"), "(!{})", "has its condition reversed")
        case "throw_statement":
            return node.children[0], "void", "does not throw"
    return None


def _operand(node: Node) -> Node | None:
    return next((child for child in node.named_children if child.type != "comment"), None)


def _wrapped(node: Node | None, form: str, what: str) -> Replacement | None:
    return (node, form.format(f"({text_of(node)})"), what) if node else None


def _of_tokens(source: bytes) -> Iterator[Mutant]:
    """Swapped operators, numbers and booleans, which need no grammar."""
    # Latin-1 has one character for each byte, so offsets in the text are offsets in the source.
    code, line, counted = NOT_CODE.sub(_blanked, source.decode("latin-1")), 1, 0
    for found in TOKEN.finditer(code):
        line, counted = line + code.count("\n", counted, found.start()), found.start()
        new = SWAPS.get(found[0]) or str(int(found[0][:18]) + 1)
        yield Mutant(line, *found.span(), new, f"has {new} for {found[0]}")


def _blanked(found: re.Match[str]) -> str:
    """Spaces for a comment and underscores for a string, so that no offset changes."""
    return re.sub(r"[^\n]", " " if found[0][0] in "/#" else "_", found[0])

"""Mutants: small deliberate bugs that change a value or an effect and keep the syntax valid."""

import posixpath
import re
from collections.abc import Callable, Iterator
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
# Go and Rust need a value of the declared type, so each type has its own form.
OTHER_GO = {"bool": "!{}", "string": '{} + "~"', r"u?int\d*|float\d+|byte|rune": "{} + 1"}
OTHER_RUST = {
    "bool": "!{}",
    r"[iu](\d+|size)": "{} ^ 1",
    r"f\d+": "{} + 1.0",
    "String": '{} + "~"',
    r"&('\w+ )?str": '({}, "~").1',
    "Option<.*": "{}.filter(|_| false)",
}
SWAPS = {"==": "!=", "===": "!==", "<": ">=", ">": "<=", "+": "-", "*": "+", "true": "false"}
SWAPS |= {new: old for old, new in SWAPS.items() if new != "+"}
TOKEN = re.compile(r"(?<= )([=!]==?|[<>]=?|[-+*])(?= )|\b(true|false)\b|(?<![\w.])\d+(?![\w.])")
NOT_CODE = re.compile(
    r"""(?s)//[^\n]*|/\*.*?\*/|(?<!\S)#[ !][^\n]*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`[^`]*`"""
)
# Lines that tests need not check, such as logging and imports.
INCIDENTAL = re.compile(
    r"\s*((self\.|this\.)?_*(?i:log|logger|logging|console|debug)\b|__\w+__\s*=|(time\.)?sleep\("
    r"|(export\s+)?(import|type|interface)\b|assert\b"
    r"|(slog|klog)\.|(debug_assert\w*|trace|info|warn|error)!|use\s|#\[)"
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
    source, suffix = text.encode(), posixpath.splitext(path)[1]
    root, mutate = parse_tree(path, source), MUTATORS.get(suffix, _in_javascript)
    found = [*_of_statements(root, mutate)] if root else []
    found += [] if suffix == ".py" else _of_tokens(source)
    lines, by_line = text.split("\n"), dict[int, list[Mutant]]()
    for mutant in sorted(found, key=lambda it: it.start):
        if not INCIDENTAL.match(lines[mutant.line - 1]):
            by_line.setdefault(mutant.line, []).append(mutant)
    return by_line


def _of_statements(root: Node, mutate: Callable[[Node], Replacement | None]) -> Iterator[Mutant]:
    nodes = [root]
    for node in nodes:
        nodes += node.named_children
        if found := mutate(node):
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


def _in_go(node: Node) -> Replacement | None:
    field = node.child_by_field_name
    match node.type:
        case "return_statement" if values := _operand(node):
            result = _declared_result(node, "result", ("func_literal", "_declaration"))
            if result and result.type == "parameter_list" and (first := _operand(result)):
                result = first.child_by_field_name("type")
            return _other_value(_operand(values), text_of(result), OTHER_GO)
        case "if_statement":
            return _wrapped(field("condition"), "!{}", "has its condition reversed")
        case "expression_statement":  # it stays in the code, as Go refuses unused names
            return node, f"if false {{ {text_of(node)} }}", "is left out"
    return None


def _in_rust(node: Node) -> Replacement | None:
    holder, field = node.parent, node.child_by_field_name
    is_body = holder and holder.parent and holder.parent.type == "function_item"
    is_last = is_body and holder and holder.type == "block" and node == holder.named_children[-1]
    if node.type == "if_expression" and "let " not in text_of(field("condition")):
        return _wrapped(field("condition"), "!{}", "has its condition reversed")
    if node.type == "return_expression" or (is_last and not text_of(node).endswith(";")):
        value = _operand(node) if node.type == "return_expression" else node
        result = _declared_result(node, "return_type", ("closure_expression", "function_item"))
        return (
            None if text_of(value) == "None" else _other_value(value, text_of(result), OTHER_RUST)
        )
    if node.type == "expression_statement" and node.children[0].type == "call_expression":
        return node, f"if false {{ {text_of(node)} }}", "is left out"
    return None


MUTATORS = {".py": _in_python, ".go": _in_go, ".rs": _in_rust}


def _declared_result(node: Node, field: str, functions: tuple[str, ...]) -> Node | None:
    """The type of the result of the function that holds the node."""
    while node.parent and not node.type.endswith(functions):
        node = node.parent
    return node.child_by_field_name(field)


def _other_value(value: Node | None, declared: str, forms: dict[str, str]) -> Replacement | None:
    form = next((forms[kind] for kind in forms if re.fullmatch(kind, declared)), None)
    return _wrapped(value, form, "gives another value") if form else None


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

"""The side effects of a statement."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from tenet.judge.grammars import BLOCKS, FUNCTIONS, text_of
from tenet.judge.syntax import Statement, body_of

RESULT, EXIT, RAISE = "its result", "an early exit", "an error that it raises"
CALLS = ("call", "call_expression")
ASSIGNMENTS = ("assignment", "assignment_expression")
UPDATES = ("augmented_assignment", "augmented_assignment_expression", "update_expression")
RAISES = ("raise_statement", "throw_statement", "assert_statement")
JUMPS = ("return_statement", "break_statement", "continue_statement")
ENDS = (*JUMPS, "raise_statement", "throw_statement")
PRINTS = re.compile(
    r"(\w+\.)*(p?print|pp|ic|breakpoint|set_trace)|(\w+\.)*(console|_?log(ger|ging)?)\.\w+", re.I
)
# Calls that, going by their names, have no side effect. Constructors count as such too.
PURE = re.compile(
    r"len|str|repr|int|float|bool|list|dict|set|frozenset|tuple|type|id|vars|dir|locals|sorted|sum"
    r"|min|max|abs|round|floor|ceil|any|all|range|zip|enumerate|reversed|map|filter|cast|super"
    r"|[A-Z].*"
    r"|keys|values|items|entries|copy|count|index(Of)?|includes|join|split|[lr]?strip|trim|slice"
    r"|lower|upper|(starts|ends)[wW]ith|format|dumps|stringify|parse(Int|Float)|concat|require"
    r"|time|now|perf_counter|is(instance|subclass)|(get|has)attr|(get|is|has|to)([_A-Z].*)?"
)


def effects(statement: Statement, read: set[str]) -> set[str]:
    """The side effects, in words. Setting a variable counts only if its name is in `read`."""
    node = statement.node
    found = {f"the call of {name}" for name in calls(statement) if not PURE.fullmatch(name)}
    if node.type in RAISES:
        return {RAISE}
    if node.type in JUMPS:
        value = [child for child in node.named_children if text_of(child) != "None"]
        found |= {EXIT} if value or _skips_code(node) else set()
    for part in own_nodes(statement):
        if part.type in ("yield", "yield_expression") or _gives_result(part):
            found.add(RESULT)
        elif name := _assigned(part, statement, read):
            found.add(f"the change to {name}")
    return found


def calls(statement: Statement) -> Iterator[str]:
    """The last name of each function that the statement calls, except prints and logging."""
    for node in own_nodes(statement):
        callee = text_of(node.child_by_field_name("function"))
        if node.type in CALLS and not PRINTS.fullmatch(callee):
            yield from re.findall(r"(\w+)\W*$", callee)


def declared(statement: Statement) -> list[str]:
    """The variables that it assigns or declares."""
    kinds = (*ASSIGNMENTS, "variable_declarator")
    return [text_of(it.named_children[0]) for it in own_nodes(statement) if it.type in kinds]


def own_nodes(statement: Statement) -> Iterator[Node]:
    """The statement's own nodes, without the statements and functions nested in it."""
    waiting = [statement.node]
    while waiting:
        yield (node := waiting.pop())
        waiting += [
            child
            for child in node.named_children
            if child.type not in BLOCKS | FUNCTIONS and not child.type.endswith("_statement")
        ]


def is_dead(node: Node) -> bool:
    """Whether the node follows a jump, is under `if False`, or is in a redefined function."""
    for it in enclosing(node):
        holder, name = it.parent, text_of(it.child_by_field_name("name"))
        if holder is None:
            break
        condition = text_of(holder.child_by_field_name("condition")).strip("()")
        if condition in ("False", "false", "0") and it == body_of(holder):
            return True
        if it.type == "function_declaration":  # hoisted, so it is live even after a return
            return False
        if holder.type in (*BLOCKS, "switch_case"):
            earlier = [each for each in holder.children if each.end_byte <= it.start_byte]
            later = [each for each in holder.children if each.start_byte >= it.end_byte]
            again = (text_of(e.child_by_field_name("name")) for e in later if e.type == it.type)
            if any(e.type in ENDS for e in earlier) or (it.type in FUNCTIONS and name in again):
                return True
    return False


def enclosing(node: Node | None) -> Iterator[Node]:
    while node:
        yield node
        node = node.parent


def _skips_code(jump: Node) -> bool:
    for node in enclosing(jump):
        if node.type in FUNCTIONS:
            break
        after = node.next_named_sibling
        if node.parent and node.parent.type in BLOCKS and after and after.type != "comment":
            return True
    return jump.type == "break_statement"


def _gives_result(node: Node) -> bool:
    """Whether the node is a `return` or a lambda whose value is not a constant."""
    body = body_of(node) if node.type in FUNCTIONS else None
    value = node if node.type == "return_statement" else body
    return bool(value and value.type not in BLOCKS and _varies(value))


def _varies(node: Node) -> bool:
    named = "identifier" in node.type or node.type in ("this", "jsx_element")
    return named or any(map(_varies, node.named_children))


def _assigned(node: Node, statement: Statement, read: set[str]) -> str:
    """The object or variable that the node changes. Initialising a variable doesn't count."""
    deletes = node.type == "delete_statement"
    if not (deletes or node.type in ASSIGNMENTS + UPDATES):
        return ""
    target = node.named_children[0]
    name = text_of(target).partition("[")[0]
    if target.type.startswith(("attribute", "member", "subscript")):
        return name
    from_itself = name in re.findall(r"\w+", text_of(node.child_by_field_name("right")))
    in_branch = any(kind not in FUNCTIONS for kind in statement.within)
    changes = node.type in UPDATES or from_itself or in_branch or not statement.within
    return name if changes and name in read and not deletes else ""

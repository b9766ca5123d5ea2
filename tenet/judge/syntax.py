"""Source as the statements of each function, without comments, annotations and layout.

Two versions of a file that give equal statements do the same.
"""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from tree_sitter import Node

from . import grammars
from .grammars import BLOCKS, CLASSES, CLAUSES, FUNCTIONS, is_inert, parse_tree, text_of

Shape = str | tuple["Shape", ...]  # a token, or a node's type followed by its parts
MODULE = ""  # the name under which a file's top-level statements stand
UNWRAPPED = grammars.WRAPPERS | grammars.CASTS | BLOCKS
# The field that names a function, by the node that holds the function.
NAMING_FIELDS = {
    "variable_declarator": "name",
    "assignment": "left",
    "assignment_expression": "left",
    "pair": "key",
    "field_definition": "property",
    "public_field_definition": "name",
}


@dataclass(frozen=True)
class Statement:
    """A statement without those nested in it, or the header of a function, a branch or a file."""

    shape: Shape
    within: tuple[str, ...]  # the kinds of statement around it, in its function
    node: Node = field(compare=False)
    is_header: bool = field(default=False, compare=False)

    @property
    def words(self) -> list[str]:
        return list(words_of(self.shape))

    @property
    def lines(self) -> range:
        """Counted from 1, and ending where its body begins."""
        first, last = self.node.start_point.row + 1, self.node.end_point.row + 1
        if (body := body_of(self.node)) and body.type in BLOCKS and body.prev_sibling:
            last = body.prev_sibling.end_point.row + 1
        return range(first, last + 1)


Functions = dict[str, list[Statement]]  # by names such as `Cart.total`; each starts with its header


def parse(path: str, source: bytes) -> Functions | None:
    """None where the language is unknown, or the source is nested too deeply to read."""
    if (root := parse_tree(path, source)) is None:
        return None
    functions: Functions = {MODULE: [Statement((), (), root, is_header=True)]}
    try:
        _shapes(root, _Place(functions, MODULE, MODULE))
        return _without_unused_imports(functions, path)
    except RecursionError:
        return None


def words_of(shape: Shape) -> Iterator[str]:
    if isinstance(shape, str):
        yield shape
    else:
        for part in shape[1:]:
            yield from words_of(part)


def body_of(node: Node) -> Node | None:
    if node.type in ("switch_case", "switch_default"):
        return None
    if node.type == "match_arm":
        return node.child_by_field_name("value")
    if node.type in grammars.GO_CASES:
        return next((child for child in node.children if child.type == "statement_list"), None)
    if node.type == "expression_statement" and node.children[0].type in grammars.RUST_BRANCHES:
        return body_of(node.children[0])
    inner = node.child_by_field_name("definition") or node
    named = inner.child_by_field_name("body") or inner.child_by_field_name("consequence")
    return named or next((child for child in inner.children if child.type == "block"), None)


@dataclass(frozen=True)
class _Place:
    """Where the walk through a file stands."""

    functions: Functions
    function: str
    prefix: str  # of the names of functions defined here
    within: tuple[str, ...] = ()

    def inside(self, node: Node) -> "_Place":
        return replace(self, within=(*self.within, node.type))

    def qualified(self, name: str) -> str:
        return f"{self.prefix}.{name}" if self.prefix else name


def _shapes(node: Node, place: _Place) -> list[Shape]:
    """What `node` adds to the statement that holds it. Statements in it are listed in `place`."""
    if is_inert(node):
        return []
    definition = node.child_by_field_name("definition") or node
    if definition.type in FUNCTIONS and definition.is_named:
        return _function(node, definition, place)
    if node.type in CLAUSES or _is_statement(node):
        _add(node, place, is_header=node.type in CLAUSES)
        return []
    return _own_shapes(node, place)


def _own_shapes(node: Node, place: _Place) -> list[Shape]:
    if node.type == "string_start":
        return [text_of(node).rstrip("\"'").lower()]
    if not node.children or node.type == "string_content":
        return [text_of(node)]
    if node.type in CLASSES:
        place = replace(place, prefix=place.qualified(name_of(node)))
    if node.type in ("else_clause", "finally_clause") or _is_go_else(node):
        place = place.inside(node)
    parts = [shape for child in _meaningful(node) for shape in _shapes(child, place)]
    return parts if node.type in UNWRAPPED else [(node.type, *parts)]


def _is_go_else(node: Node) -> bool:
    before = node.prev_sibling if node.type == "block" else None
    return bool(before and before.type == "else" and before.prev_sibling)


def _attributes(node: Node, place: _Place) -> list[Shape]:
    found = grammars.effective_attributes(node)
    return [shape for attribute in found for shape in _own_shapes(attribute, place)]


def _meaningful(node: Node) -> list[Node]:
    if node.type in grammars.CASTS:
        return node.children[:1]
    if node.type in UNWRAPPED:
        return [child for child in node.children if child.is_named or child.type == "="]
    keep_all = node.type in grammars.PUNCTUATED
    return [c for c in node.children if keep_all or c.type not in grammars.PUNCTUATION]


def _add(node: Node, place: _Place, is_header: bool) -> None:
    statements = place.functions.setdefault(place.function, [])
    index = len(statements)  # before the statements that it holds
    shape = ("statement", *_attributes(node, place), *_own_shapes(node, place.inside(node)))
    statements.insert(index, Statement(shape, place.within, node, is_header))


def _function(node: Node, definition: Node, place: _Place) -> list[Shape]:
    """A function with no name belongs to the function around it."""
    if name := name_of(definition):
        name = place.qualified(name)
        place = _Place(place.functions, name, name)
    statements = place.functions.setdefault(place.function, [])
    index, inside = len(statements), place.inside(definition)
    decorators = [child for child in node.children if child != definition and node != definition]
    children = [*decorators, *_meaningful(definition)]
    own = (shape for child in children for shape in _shapes(child, inside))
    shape = ("function", *_attributes(node, place), *own)
    statements.insert(index, Statement(shape, place.within, node, is_header=True))
    return [] if definition.type.endswith(("definition", "declaration", "item")) else ["function"]


def name_of(node: Node) -> str:
    """Its own name, the one that it is assigned to, or the title of the test that it is."""
    if node.type == "impl_item":
        parts = (text_of(node.child_by_field_name(field)) for field in ("type", "trait"))
        return " as ".join(filter(None, parts))
    if own := node.child_by_field_name("name"):
        receiver = re.findall(r"(\w+)(?:\[.*\])?\)", text_of(node.child_by_field_name("receiver")))
        return ".".join([*receiver, text_of(own)])
    holder = node.parent
    assert holder
    if holder.type == "arguments":
        title = holder.named_children[0]
        return text_of(title)[1:-1] if title.type in ("string", "template_string") else ""
    return text_of(holder.child_by_field_name(NAMING_FIELDS.get(holder.type, "none")))


def _is_statement(node: Node) -> bool:
    holder = node.parent
    if not (holder and node.is_named) or node.type in BLOCKS:
        return False
    if holder.type in ("switch_case", "switch_default"):
        return node != holder.child_by_field_name("value")
    if holder.type == "else_clause" and node.type == "if_expression":
        return True
    in_header = holder.type in ("for_clause", "communication_case")
    if in_header or node.type == "label" or node == holder.child_by_field_name("initializer"):
        return False
    # JavaScript needs no braces around a single statement.
    return holder.type in BLOCKS or node.type.endswith("_statement")


def _without_unused_imports(functions: Functions, path: str) -> Functions:
    """Annotations bring imports with them, and those that no code uses have no effect."""
    everything = (statement for statements in functions.values() for statement in statements)
    used = {word for each in everything if not _harmless_imports(each, path) for word in each.words}

    def pruned(statement: Statement) -> Iterator[Statement]:
        if not (imports := _harmless_imports(statement, path)):
            yield statement
        elif needed := sorted(text for name, text in imports.items() if name in used):
            yield replace(statement, shape=("import", *needed))

    return {name: [kept for s in functions[name] for kept in pruned(s)] for name in functions}


def _harmless_imports(statement: Statement, path: str) -> dict[str, str]:
    """What an import from Python's own library, or in TypeScript, binds: its origin by name."""
    node = statement.node
    if node.type not in ("import_statement", "import_from_statement"):
        return {}
    if source := node.child_by_field_name("source"):
        if not path.endswith(("ts", "tsx")):  # only TypeScript drops an unused import
            return {}
        module, items = text_of(source)[1:-1], _imported_items(node)
    else:
        module = text_of(node.child_by_field_name("module_name"))
        items = [text_of(item) for item in node.children_by_field_name("name")]
        packages = {(module or item).split()[0].partition(".")[0] for item in items}
        if not packages <= sys.stdlib_module_names | {"typing_extensions"}:
            return {}
    return {item.split()[-1].partition(".")[0]: f"{module} {item}" for item in items}


def _imported_items(node: Node) -> list[str]:
    if node.type in ("identifier", "import_specifier", "namespace_import"):
        return [text_of(node)]
    return [item for child in node.named_children for item in _imported_items(child)]

"""What the judge needs to know of each language's syntax tree, as tree-sitter names its nodes."""

import posixpath
import re
from collections.abc import Iterator
from functools import cache

import tree_sitter_go
import tree_sitter_javascript
import tree_sitter_python
import tree_sitter_rust
import tree_sitter_typescript
from tree_sitter import Language, Node, Parser

from ..languages.rust.inline_tests import attributes_of

GRAMMARS = {
    **dict.fromkeys((".py", ".pyw"), tree_sitter_python.language),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), tree_sitter_javascript.language),
    **dict.fromkeys((".ts", ".mts", ".cts"), tree_sitter_typescript.language_typescript),
    ".tsx": tree_sitter_typescript.language_tsx,
    ".go": tree_sitter_go.language,
    ".rs": tree_sitter_rust.language,
}
# Go's and Rust's lists of declarations, in which nothing runs.
DECLARATIONS = {"source_file", "declaration_list"}
BLOCKS = {"module", "block", "program", "statement_block", "statement_list", *DECLARATIONS}
CLASSES = {
    "class_definition",
    "class_declaration",
    "abstract_class_declaration",
    "class",
    "impl_item",
    "trait_item",
    "mod_item",
}
FUNCTIONS = {
    *("function_definition", "lambda", "function_declaration", "function_expression"),
    *("generator_function_declaration", "generator_function", "arrow_function"),
    *("method_definition", "method_declaration", "func_literal"),
    *("function_item", "closure_expression"),
}
RUST_BRANCHES = {f"{kind}_expression" for kind in ("if", "for", "while", "loop")}
GO_CASES = {"expression_case", "type_case", "communication_case", "default_case"}
# Branches whose condition is not part of the statement that holds them.
CLAUSES = {
    *("elif_clause", "except_clause", "case_clause"),
    *("catch_clause", "switch_case", "switch_default", "match_arm", *GO_CASES),
}
# These can't change what a program does.
INERT = {
    *("comment", "line_continuation", "hash_bang_line", "string_end", "empty_statement"),
    *("pass_statement", "future_import_statement", "type"),
    *("type_alias_statement", "type_annotation", "type_predicate_annotation"),
    *("asserts_annotation", "type_alias_declaration", "interface_declaration"),
    *("ambient_declaration", "function_signature", "method_signature", "index_signature"),
    *("abstract_method_signature", "implements_clause", "accessibility_modifier"),
    *("override_modifier", "line_comment", "block_comment", "package_clause", "type_declaration"),
    *("use_declaration", "extern_crate_declaration", "struct_item", "enum_item", "union_item"),
    *("type_item", "function_signature_item", "associated_type", "visibility_modifier", "lifetime"),
    "attribute_item",  # read with the item or statement that follows it
}
# Go and Rust choose code by these. The other languages erase them.
GENERICS = {"type_parameter", "type_parameters", "type_arguments"}
INERT_ATTRIBUTE = re.compile(
    r"#!?\[\s*(allow|warn|deny|forbid|expect|doc|inline|cold|must_use|deprecated|rustfmt|clippy)\b"
)
# Brackets and type syntax around a value, which stands for the whole node.
WRAPPERS = {
    *("parenthesized_expression", "non_null_expression", "type_assertion", "formal_parameters"),
    *("typed_parameter", "default_parameter", "typed_default_parameter", "required_parameter"),
    "optional_parameter",
}
CASTS = {"as_expression", "satisfies_expression"}
PUNCTUATION = {",", ";", "(", ")", ":", '"', "'", "->", "readonly"}
# In these, the place of a comma, a colon or a semicolon has a meaning.
PUNCTUATED = {
    "slice",
    "array_pattern",
    "for_statement",
    "slice_expression",
    "for_clause",
    "array_expression",
}


def parse_tree(path: str, source: bytes) -> Node | None:
    """None for a language that Tenet has no grammar for."""
    suffix = posixpath.splitext(path)[1].lower()
    return Parser(_language(suffix)).parse(source).root_node if suffix in GRAMMARS else None


@cache
def _language(suffix: str) -> Language:
    return Language(GRAMMARS[suffix]())


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def ancestors(node: Node) -> Iterator[Node]:
    """The nodes around this one, the innermost first."""
    while outer := node.parent:
        yield (node := outer)


def effective_attributes(node: Node) -> list[Node]:
    """The Rust attributes before a node, except lints and hints to the compiler."""
    return [each for each in attributes_of(node) if not INERT_ATTRIBUTE.match(text_of(each))]


def is_inert(node: Node) -> bool:
    """Whether a node is a comment, a docstring, or only there for a type checker."""
    kinds = [child.type for child in node.children if child.type != "comment"]
    match node.type:
        case "comment":
            return not text_of(node).startswith(("//go:build", "//go:embed", "//go:linkname"))
        case "inner_attribute_item":
            return bool(INERT_ATTRIBUTE.match(text_of(node)))
        case "import_declaration":  # Go imports a package as `_` only for its side effects
            return not re.search(r'\b_\s+"', text_of(node))
        case kind if kind in GENERICS:
            return not any(outer.type in DECLARATIONS for outer in ancestors(node))
        case "expression_statement":
            first = node.children[0]
            only_annotated = first.type == "assignment" and not first.child_by_field_name("right")
            return only_annotated or (kinds in (["string"], ["ellipsis"]) and _is_prose(first))
        case "import_statement" | "import_specifier" | "export_specifier":
            return "type" in kinds
        case "export_statement":
            return not INERT.isdisjoint(kinds)
        case "if_statement":
            condition = text_of(node.child_by_field_name("condition"))
            return (
                condition.endswith("TYPE_CHECKING")
                and "not " not in condition
                and not (node.child_by_field_name("alternative"))
            )
    return node.is_named and node.type in INERT


def _is_prose(node: Node) -> bool:
    """A lone string is a docstring, unless it is an f-string or a directive of JavaScript."""
    interpolates = any(child.type == "interpolation" for child in node.children)
    return not interpolates and not text_of(node)[1:].startswith("use ")

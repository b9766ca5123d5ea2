"""What the judge needs to know of each language's syntax tree, as tree-sitter names its nodes."""

import posixpath
from functools import cache

import tree_sitter_javascript
import tree_sitter_python
import tree_sitter_typescript
from tree_sitter import Language, Node, Parser

GRAMMARS = {
    **dict.fromkeys((".py", ".pyw"), tree_sitter_python.language),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), tree_sitter_javascript.language),
    **dict.fromkeys((".ts", ".mts", ".cts"), tree_sitter_typescript.language_typescript),
    ".tsx": tree_sitter_typescript.language_tsx,
}
BLOCKS = {"module", "block", "program", "statement_block"}
CLASSES = {"class_definition", "class_declaration", "abstract_class_declaration", "class"}
FUNCTIONS = {
    *("function_definition", "lambda", "function_declaration", "function_expression"),
    *("generator_function_declaration", "generator_function", "arrow_function"),
    "method_definition",
}
# Branches whose condition is not part of the statement that holds them.
CLAUSES = {
    *("elif_clause", "except_clause", "case_clause"),
    *("catch_clause", "switch_case", "switch_default"),
}
# These can't change what a program does.
INERT = {
    *("comment", "line_continuation", "hash_bang_line", "string_end", "empty_statement"),
    *("pass_statement", "future_import_statement", "type", "type_parameter"),
    *("type_alias_statement", "type_annotation", "type_predicate_annotation", "type_arguments"),
    *("asserts_annotation", "type_parameters", "type_alias_declaration", "interface_declaration"),
    *("ambient_declaration", "function_signature", "method_signature", "index_signature"),
    *("abstract_method_signature", "implements_clause", "accessibility_modifier"),
    "override_modifier",
}
# Brackets and type syntax around a value, which stands for the whole node.
WRAPPERS = {
    *("parenthesized_expression", "non_null_expression", "type_assertion", "formal_parameters"),
    *("typed_parameter", "default_parameter", "typed_default_parameter", "required_parameter"),
    "optional_parameter",
}
CASTS = {"as_expression", "satisfies_expression"}
PUNCTUATION = {",", ";", "(", ")", ":", '"', "'", "->", "readonly"}
# In these, the place of a comma, a colon or a semicolon has a meaning.
PUNCTUATED = {"slice", "array_pattern", "for_statement"}


def parse_tree(path: str, source: bytes) -> Node | None:
    """None for a language that Tenet has no grammar for."""
    suffix = posixpath.splitext(path)[1].lower()
    return Parser(_language(suffix)).parse(source).root_node if suffix in GRAMMARS else None


@cache
def _language(suffix: str) -> Language:
    return Language(GRAMMARS[suffix]())


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def is_inert(node: Node) -> bool:
    """Whether a node is a comment, a docstring, or only there for a type checker."""
    kinds = [child.type for child in node.children if child.type != "comment"]
    match node.type:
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

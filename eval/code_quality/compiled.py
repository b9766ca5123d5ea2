"""What a change to Go or Rust code must keep: its public names, and the work of its functions."""

import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from tree_sitter import Node

from tenet.judge.grammars import parse_tree, text_of
from tenet.text import listing

from ..builtin import Texts
from .sandbox.report import QualityReport, Scan

FUNCTIONS = ("function_declaration", "method_declaration", "function_item")
BLOCKS = ("block", "statement_list", "source_file", "declaration_list")
ASSIGNMENTS = (
    *("assignment_statement", "inc_statement", "dec_statement"),
    *("assignment_expression", "compound_assignment_expr"),
)
PLACES = ("selector_expression", "field_expression", "index_expression", "unary_expression")
JUMP = re.compile(r"(return|break|continue|goto)\b|(panic|unreachable)!?\(")
UNUSED = ("dead_code", "unused_imports", "unused", "deadcode")  # the rules that prove code is dead
# Calls that, going by their names, have no side effect.
PURE = re.compile(
    r"(?i:e?print(ln|f)?|sprint(ln|f)?|errorf|dump|new|len|cap|make|append|min|max|string|u?int\d*"
    r"|float\d+|from|into|clone|default|drop|map|iter|collect|ok|err|some|(get|is|has|to|as).*)"
)


@dataclass(frozen=True)
class Visibility:
    is_public: Callable[[Node], bool]  # given a node that has a name
    home: Callable[[str], str]  # where other code finds a file's names


def _exported_in_go(node: Node) -> bool:
    declares = node.type.endswith(("_declaration", "_spec", "_elem", "_alias"))
    return declares and node.type != "import_spec" and _name(node)[:1].isupper()


def _exported_in_rust(node: Node) -> bool:
    holder = node.parent and node.parent.parent
    if holder and holder.type in ("enum_item", "trait_item"):
        return _exported_in_rust(holder)
    return any(text_of(it) == "pub" for it in node.children if it.type == "visibility_modifier")


VISIBILITY = {
    ".go": Visibility(_exported_in_go, posixpath.dirname),
    ".rs": Visibility(_exported_in_rust, lambda path: re.sub(r"(/mod)?\.rs$", "", path)),
}


def compiled_faults(before: QualityReport, texts: Texts) -> Iterator[str]:
    paths = [path for path in texts if posixpath.splitext(path)[1] in VISIBILITY]
    old = [File(p, texts[p][0], before.files[p]) for p in paths if p in before.files]
    new = [File(path, texts[path][1], Scan()) for path in paths]
    public = {name for file in new for name, _ in file.public()}
    for file in old:
        lost = [name for name, it in file.public() if name not in public and not file.is_dead(it)]
        if lost:
            yield f"removes what {file.path} offers to other code: {listing([n for _, n in lost])}"
        yield from _hidden_dead_code(file, new)
        yield from _lost_work(file, old, new)


def with_syntax(report: QualityReport, texts: dict[str, str]) -> QualityReport:
    """Add the functions and statements of changed files, which the sandbox has no grammar for."""
    files = dict(report.files)
    for path in files.keys() & texts.keys():
        if posixpath.splitext(path)[1] in VISIBILITY:
            file = File(path, texts[path], files[path])
            statements = sorted((*_lines(it), _shape(it)) for it in _statements(file.root))
            functions = [_lines(it) for it in file.functions().values()]
            files[path] = replace(files[path], statements=statements, functions=functions)
    return replace(report, files=files)


class File:
    def __init__(self, path: str, text: str, scan: Scan) -> None:
        root = parse_tree(path, text.encode())
        assert root
        self.path, self.root, self._scan = path, root, scan
        self._visibility = VISIBILITY[posixpath.splitext(path)[1]]

    def declarations(self) -> list[Node]:
        return [it for it in _walk(self.root, stop=FUNCTIONS) if _name(it)]

    def public(self) -> Iterator[tuple[tuple[str, str], Node]]:
        """Each public name with its home, and its node."""
        home = self._visibility.home(self.path)
        for node in filter(self._visibility.is_public, _walk(self.root, stop=FUNCTIONS)):
            used = text_of(node.child_by_field_name("argument"))  # in a `pub use`
            names = re.findall(r"([\w*]+)\s*(?:[,}]|$)", used) or [_qualified(node)]
            yield from (((home, name), node) for name in names)

    def functions(self) -> dict[str, Node]:
        return {_qualified(it): it for it in self.declarations() if it.type in FUNCTIONS}

    def taken_as_used(self) -> set[str]:
        """The names that a linter never calls unused: public ones, and those that start with _."""
        marked = (_qualified(it) for it in self.declarations() if _name(it).startswith("_"))
        return {*marked, *(name for (_, name), _ in self.public())}

    def is_dead(self, node: Node) -> bool:
        """Whether the linter says that nothing uses it, or the type that it belongs to."""
        names = {f"`{part}`" for part in _qualified(node).split(".")}
        unused = (it for it in self._scan.findings if it.rule in UNUSED)
        return any(it.line == _lines(node)[0] or names & {*it.message.split()} for it in unused)


def _hidden_dead_code(file: File, new: list[File]) -> Iterator[str]:
    hidden = {name for each in new for name in each.taken_as_used()} - file.taken_as_used()
    for name in (_qualified(it) for it in file.declarations() if file.is_dead(it)):
        if _plain(name) in map(_plain, hidden):
            yield f"hides unused code instead of removing it: {file.path}: {name}"


def _plain(name: str) -> str:
    return name.replace("_", "").lower()


def _lost_work(file: File, old: list[File], new: list[File]) -> Iterator[str]:
    """Work may move to a new function. One that gains a call is rewritten: the guards judge it."""
    known = {name for each in old for name in each.functions()}
    added = [it for each in new for name, it in each.functions().items() if name not in known]
    same_file_last = sorted(new, key=lambda each: each.path == file.path)
    now = {name: it for each in same_file_last for name, it in each.functions().items()}
    for name, was in file.functions().items():
        if name not in now or _calls(now[name]) - _calls(was) - {"panic"}:
            continue
        done = {each for it in (now[name], *added) for each in (*_effects(it), *_calls(it))}
        if lost := _effects(was) - done:
            yield f"deletes work instead of fixing it: {name} loses {max(lost)} ({file.path})"


def _effects(function: Node) -> set[str]:
    """The calls that statements make, the fields that they set, and whether it uses any value."""
    found = set()
    for statement in filter(_can_run, _statements(function)):
        parts = list(_walk(statement, stop=BLOCKS))
        call = next((_callee(it) for it in parts if it.type == "call_expression"), "")
        found |= {call} if call and not PURE.fullmatch(call) else set()
        for sides in (it.named_children for it in parts if it.type in ASSIGNMENTS):
            is_place = any(it.type in PLACES for it in _walk(sides[0]))
            if is_place and [*map(text_of, sides)].count(text_of(sides[0])) == 1:
                found.add(f"the change to {text_of(sides[0]).partition('[')[0]}")
    body, field = function.child_by_field_name("body"), function.child_by_field_name
    inputs = set(re.findall(r"\w+", text_of(field("parameters")) + text_of(field("receiver"))))
    used = (it for it in (_walk(body) if body else ()) if it.type in ("identifier", "self"))
    if (field("result") or field("return_type")) and any(text_of(it) in inputs for it in used):
        found.add("its result")
    return found


def _can_run(node: Node | None) -> bool:
    while node and node.type not in FUNCTIONS:
        holder = node.parent
        earlier = holder.named_children if holder and holder.type in BLOCKS else []
        if any(it.end_byte <= node.start_byte and JUMP.match(text_of(it)) for it in earlier):
            return False
        node = holder
    return True


def _calls(function: Node) -> set[str]:
    return {_callee(it) for it in _walk(function) if it.type == "call_expression"}


def _callee(call: Node) -> str:
    names = re.findall(r"(\w+)(?:::<.*>)?$", text_of(call.child_by_field_name("function")))
    return names[0] if names else ""


def _statements(root: Node) -> Iterator[Node]:
    for block in (it for it in _walk(root) if it.type in BLOCKS or it.type.endswith("_case")):
        inside = (it for it in block.named_children if it.type not in BLOCKS)
        yield from (it for it in inside if "comment" not in it.type)


def _shape(statement: Node) -> str:
    """The statement without its layout and the names of its variables."""
    parts = [it for it in _walk(statement, stop=BLOCKS) if "comment" not in it.type]
    called = [_callee(it) for it in parts if it.type == "call_expression"]
    called += [text_of(it.children[0]) for it in parts if it.type == "macro_invocation"]
    values = [text_of(it) for it in parts if it.type.endswith("literal") and "func" not in it.type]
    operators = [text_of(it.child_by_field_name("operator")) for it in parts]
    kinds = [it.type for it in parts if "paren" not in it.type]
    return " ".join(filter(None, [*called, *values, *operators, *kinds]))


def _walk(node: Node, stop: tuple[str, ...] = ()) -> Iterator[Node]:
    """The node and those in it, outermost first, without the insides of the kinds in `stop`."""
    nodes = [node]
    for each in nodes:
        yield each
        if each is node or each.type not in stop:
            nodes += each.named_children


def _name(node: Node) -> str:
    return text_of(node.child_by_field_name("name"))


def _qualified(node: Node) -> str:
    """Its name after those of the types and modules that hold it, such as `Cart.total`."""
    receiver = re.sub(r"\[.*", "", text_of(node.child_by_field_name("receiver")))
    names = [*re.findall(r"\w+", receiver)[-1:], _name(node)]
    while holder := node.parent:
        node = holder
        implemented = text_of(node.child_by_field_name("type")) if node.type == "impl_item" else ""
        names.insert(0, _name(node) or implemented.partition("<")[0])
    return ".".join(filter(None, names))


def _lines(node: Node) -> tuple[int, int]:
    return node.start_point.row + 1, node.end_point.row + 1

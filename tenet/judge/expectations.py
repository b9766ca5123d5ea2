"""Finding edits that weaken a test: to its assertions, their inputs, or its data files."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from tree_sitter import Node

from ..languages import SUFFIXES, language_of
from ..workspace.git.repository import ABSENT
from .diff import Diff
from .file_kinds import is_test_code, is_test_data
from .grammars import parse_tree, text_of
from .syntax import MODULE, Functions, Shape, Statement, name_of, parse, words_of

ASSERTS = re.compile(
    r"(?i)_?(assert\w*|expect|expectType\w*|should|raises|warns|deprecated_call|fail|verify\w*"
    r"|throws\w*|rejects|(deep|not|strict|loose)*equals?|ok|notok|truthy|falsy|snapshot\w*"
    r"|unwrap(_err)?|(debug|prop)_assert\w*)"
)
TEST_CONTEXTS = [[name, "."] for name in ("t", "st", "tt")]  # as in `t.is(a, b)`
LEAVES = {
    "return",
    "continue",
    "break",
    "skip",
    "skipTest",
    "xfail",
    "exit",
    "importorskip",
    "Skip",
    "Skipf",
    "SkipNow",
    "Exit",
}
ASSIGNMENTS = {
    *("assignment", "augmented_assignment", "named_expression", "variable_declarator"),
    *("assignment_expression", "augmented_assignment_expression"),
    *("short_var_declaration", "assignment_statement", "var_spec", "const_spec"),
}
COLLECTIONS = {
    "list",
    "tuple",
    "set",
    "dictionary",
    "array",
    "object",
    "object_pattern",
    "literal_value",
    "array_expression",
    "token_tree",
}
RUST_BINDINGS = {"let_declaration", "const_item", "static_item"}
SHARES_NAME = re.compile(r"^@[\w.]*\b(overload|[gs]etter|deleter|register)\b")
DOCTEST = re.compile(rb"(?m)^[ \t]*>>> .*\n(?:[ \t]*\.\.\. .*\n)*[ \t]*(?!>>>|\"\"\"|'''|```)\S.*")


def weakened_expectations(diff: Diff) -> list[str]:
    """The tests and data files in which the diff changes or removes an expectation."""
    return [
        *_weakened_tests(diff),
        *_redefined(diff),
        *_rewritten_data(diff),
        *_rewritten_doctests(diff),
        *_rewritten_examples(diff),
    ]


def _weakened_tests(diff: Diff) -> Iterator[str]:
    texts = dict(_test_code(diff))
    old = {path: parse(path, before) for path, (before, _) in texts.items()}
    new = {path: parse(path, after) or {} for path, (_, after) in texts.items()}
    # A test may have moved to another file, or have another title.
    arrived = [
        s for path in new for n, s in new[path].items() if n == MODULE or n not in (old[path] or {})
    ]
    for path, functions in old.items():
        if functions is None:
            if _loses_assertion_lines(texts[path][0], texts.values()):
                yield path
            continue
        inputs = _inputs_of_assertions(functions)
        for name, statements in functions.items():
            exists = name in new[path] and texts[path][1]
            versions = [new[path][name]] if exists else arrived
            expected = [each for each in statements if _is_expectation(each, inputs)]
            if marks := _test_attributes(statements):
                versions = [each for each in versions if _test_attributes(each) == marks]
            if (expected or marks) and not any(
                _keeps(statements, expected, version, inputs) for version in versions
            ):
                yield f"{path}: {name or 'its top level'}"


def _redefined(diff: Diff) -> Iterator[str]:
    """In Python, a second test, fixture or class of the same name replaces the first."""
    for path in diff.paths:
        if path.endswith(".py") and is_test_code(path):
            old, new = (Counter(_defined(parse_tree(path, text))) for text in diff.contents(path))
            yield from (f"{path}: {name}" for name in old if new[name] > old[name])


def _defined(block: Node | None) -> Iterator[str]:
    """The functions and classes of a module or a class, except those meant to share a name."""
    for node in block.children if block else ():
        definition = node.child_by_field_name("definition") or node
        if definition.type in ("function_definition", "class_definition"):
            name = name_of(definition)
            decorators = (text_of(child) for child in node.children if child.type == "decorator")
            if name != "_" and not any(map(SHARES_NAME.search, decorators)):
                yield name
            if definition.type == "class_definition":
                members = _defined(definition.child_by_field_name("body"))
                yield from (f"{name}.{member}" for member in members)


def _test_code(diff: Diff) -> Iterator[tuple[str, tuple[bytes, bytes]]]:
    """Before and after: each changed test file, and the tests inside each changed source file."""
    for path in diff.paths:
        if is_test_code(path):
            yield path, diff.contents(path)
        elif (language := language_of(path)).has_inline_tests:
            before, after = (language.split_tests(text)[1] for text in diff.contents(path))
            yield path, (before, after)


def _asserts(statement: Statement) -> bool:
    words = statement.words
    if statement.is_header or not words:
        return False
    if words[:2] == ["require", "."] and words[2][:1].isupper():  # Go's testify
        return True
    if "import" in words or "require" in words:
        return False
    return words[0] in ("raise", "throw", "panic") or _names_assertion(words)


def _test_attributes(function: list[Statement]) -> set[Shape]:
    """A Rust test's attributes, which decide whether it runs and whether it must panic."""
    parts = function[0].shape
    found = {part for part in parts if part[0] == "attribute_item"}
    return found if any("test" in words_of(part) for part in found) else set()


def _names_assertion(words: list[str]) -> bool:
    return words[:2] in TEST_CONTEXTS or any(map(ASSERTS.fullmatch, words))


def _inputs_of_assertions(functions: Functions) -> set[str]:
    """The names that assertions use, and those that go into the values of such names."""
    statements = [statement for each in functions.values() for statement in each]
    pending = [w for s in statements if _asserts(s) or _gives_cases(s) for w in s.words]
    sources: dict[str, list[str]] = {}
    for statement in statements:
        for name in _assigned(statement.shape):
            sources.setdefault(name, []).extend(statement.words)
    names = set[str]()
    while pending:
        names.add(name := pending.pop())
        pending += sources.pop(name, [])
    return {name for name in names if name.isidentifier()}


def _gives_cases(statement: Statement) -> bool:
    """A test's decorators and a fixture's result, and what decides whether a statement runs."""
    words = statement.words
    if statement.is_header:
        return not {"parametrize", "parameterized", "given", "example"}.isdisjoint(words)
    leading = words[:1] in (["return"], ["yield"], ["if"], ["for"], ["while"])
    return leading or not {"each", "forEach"}.isdisjoint(words)


def _is_expectation(statement: Statement, inputs: set[str]) -> bool:
    feeds = not inputs.isdisjoint(_assigned(statement.shape)) and "require" not in statement.words
    return feeds or _asserts(statement) or _gives_cases(statement) or _is_arrow_assertion(statement)


def _is_arrow_assertion(statement: Statement) -> bool:
    """In `() => assert(x)` the function's header holds its whole body."""
    words = statement.words
    if not statement.is_header or "=>" not in words:
        return False
    return _names_assertion(words[words.index("=>") + 1 :])


def _assigned(shape: Shape) -> Iterator[str]:
    if not isinstance(shape, str) and len(shape) > 1:
        if shape[0] in ASSIGNMENTS:
            yield from (word for word in words_of(shape[1]) if word not in ("self", "this"))
        elif not RUST_BINDINGS.isdisjoint(shape[:2]) and "=" in shape:
            names = words_of(shape[: shape.index("=")])
            yield from (name for name in names if name not in ("let", "mut", "const", "static"))
        for part in shape[1:]:
            yield from _assigned(part)


def _keeps(
    old: list[Statement], expected: list[Statement], new: list[Statement], inputs: set[str]
) -> bool:
    """Each expectation is still there, in order, and nothing new before it can defeat it."""
    known, remaining = set(old), iter(new)
    own = {name for statement in old for name in _assigned(statement.shape)} & inputs
    for wanted in expected:
        for statement in remaining:
            if _is_same(wanted, statement):
                break
            leaves = not statement.is_header and not LEAVES.isdisjoint(statement.words)
            rebinds = not own.isdisjoint(_assigned(statement.shape))
            if statement not in known and (leaves or rebinds):
                return False
        else:
            return False
    return True


def _is_same(old: Statement, new: Statement) -> bool:
    """A table of cases may grow. An assertion may not: `x in [1, 2]` is looser than `x in [1]`."""
    exact = _asserts(old) or _is_arrow_assertion(old)
    return old == new or (not exact and old.within == new.within and _grew(old.shape, new.shape))


def _grew(old: Shape, new: Shape) -> bool:
    if isinstance(old, str) or isinstance(new, str) or old[:1] != new[:1]:
        return old == new
    if old[0] not in COLLECTIONS:
        return len(old) == len(new) and all(map(_grew, old, new))
    remaining = iter(new)
    return all(any(_grew(item, other) for other in remaining) for item in old)


def _loses_assertion_lines(old: bytes, files: Iterable[tuple[bytes, bytes]]) -> bool:
    """For a language that Tenet can't parse."""
    still = {line for _, new in files for line in _lines(new)}
    lost = (line.decode(errors="replace") for line in _lines(old) if line not in still)
    return any(re.search(r"(?i)assert|expect|want|should", x) for x in lost)


def _rewritten_data(diff: Diff) -> Iterator[str]:
    """A data file may move, or gain lines for new tests."""
    arrived = {entry.blob for entry in diff.entries}
    for entry in diff.undo:
        moved = entry.old_mode == ABSENT and entry.blob in arrived
        if entry.mode != ABSENT and is_test_data(entry.path) and not moved:
            old, new = map(_lines, diff.contents(entry.path))
            remaining = iter(new)
            if not all(line in remaining for line in old):
                yield entry.path


def _rewritten_doctests(diff: Diff) -> list[str]:
    paths = [path for path in diff.paths if path.endswith((".py", ".md", ".rst", ".txt"))]
    texts = {path: diff.contents(path) for path in paths}
    still = {example for _, new in texts.values() for example in _examples(new)}
    lost = [path for path, (old, _) in texts.items() if not still.issuperset(_examples(old))]
    runs_them = lost and diff.mirror.git("grep", "-Il", "doctest", diff.old, ok=(0, 1))
    return [f"{path}: its doctests" for path in lost] if runs_them else []


def _rewritten_examples(diff: Diff) -> list[str]:
    """Rust's doctests and the output of Go's examples, which their runners always run."""
    texts = {path: diff.contents(path) for path in diff.paths if path.endswith(SUFFIXES)}
    found = {path: [*map(language_of(path).examples, both)] for path, both in texts.items()}
    still = {example for _, new in found.values() for example in new}
    return [f"{path}: its examples" for path, (old, _) in found.items() if not still >= set(old)]


def _examples(text: bytes) -> list[bytes]:
    return [b" ".join(example.split()) for example in DOCTEST.findall(text)]


def _lines(text: bytes) -> list[bytes]:
    return [line.strip().rstrip(b",") for line in text.splitlines()]

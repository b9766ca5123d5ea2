"""The places in the source where a diff can alter what a program does."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher

from pygments.lexers import find_lexer_class_for_filename
from pygments.token import Comment

from ..languages import language_of
from .diff import Diff
from .file_kinds import is_source
from .grammars import BLOCKS
from .probes import can_probe
from .syntax import MODULE, Functions, Statement, body_of, parse


@dataclass(frozen=True)
class Place:
    """A statement that a test must run, or a whole file if no probe can stand there."""

    path: str
    function: str = MODULE
    statement: Statement | None = None

    def is_branch_of(self, other: "Place") -> bool:
        """Whether this lies inside `other`, which is an `if`, a loop or a `try` of its function."""
        if not (self.statement and other.statement) or other.statement.is_header:
            return False
        inner, outer = self.statement.node, other.statement.node
        inside = outer.start_byte < inner.start_byte and inner.end_byte <= outer.end_byte
        return inside and (self.path, self.function) == (other.path, other.function)


@dataclass(frozen=True)
class ChangedCode:
    changed: list[Place]  # in the new commit
    removed: list[Place]  # whole functions and files, in the old commit


def changed_code(diff: Diff) -> ChangedCode:
    texts = {path: _without_tests(diff, path) for path in diff.paths if is_source(path)}
    old = {path: parse(path, before) for path, (before, _) in texts.items()}
    new = {path: parse(path, after) for path, (_, after) in texts.items()}
    old_functions, new_functions = _all_functions(old), _all_functions(new)
    bodies = {statements[1:] for _, statements in new_functions}
    found = ChangedCode([], [])
    for path, (before, after) in texts.items():
        was, now = old[path], new[path]
        if was is not None and now is not None:
            found.changed.extend(
                _provable(_changed(path, was, now, old_functions)) if after else ()
            )
            removed = _removed(path, was, now, {n for n, _ in new_functions}, bodies)
            found.removed.extend(_provable(removed))
        elif _tokens(path, before) != _tokens(path, after):
            (found.changed if after else found.removed).append(Place(path))
    return found


def _without_tests(diff: Diff, path: str) -> list[bytes]:
    return [language_of(path).split_tests(text)[0] for text in diff.contents(path)]


def _provable(places: Iterable[Place]) -> list[Place]:
    """One file's places. Where no probe can stand, it must do that the tests compile the file."""
    found = list(places)
    probed = [place for place in found if place.statement and can_probe(place.statement)]
    return probed or [Place(place.path) for place in found[:1]]


AllFunctions = set[tuple[str, tuple[Statement, ...]]]


def _all_functions(files: dict[str, Functions | None]) -> AllFunctions:
    return {(n, tuple(s)) for each in files.values() for n, s in (each or {}).items()}


def _changed(path: str, old: Functions, new: Functions, known: AllFunctions) -> Iterator[Place]:
    """A function that only moved to another file is `known`, and has not changed."""
    for name, statements in new.items():
        before = old.get(name, [])
        moved = name != MODULE and not before and (name, tuple(statements)) in known
        if not moved and not (_is_stub(statements) and _is_stub(before)):
            indexes = sorted(set(_differences(before, statements)))
            yield from (Place(path, name, statements[index]) for index in indexes)


def _differences(old: list[Statement], new: list[Statement]) -> Iterator[int]:
    for kind, first, _, start, stop in SequenceMatcher(None, old, new).get_opcodes():
        if kind in ("insert", "replace"):
            yield from range(start, stop)
        elif kind == "delete":
            yield _in_place_of(old[first], new, start)


def _in_place_of(deleted: Statement, new: list[Statement], index: int) -> int:
    """The statement that a test must run to cover a deletion: the next one, or an earlier one."""
    if index < len(new) and new[index].within == deleted.within:
        return index
    earlier = (i for i in reversed(range(index)) if len(new[i].within) <= len(deleted.within))
    return next(earlier, 0)


def _is_stub(statements: list[Statement]) -> bool:
    """An overload, an abstract method or a protocol's: there is nothing in it to run."""
    if len(statements) != 1:
        return not statements
    body = body_of(statements[0].node)
    return body is None or body.type in BLOCKS


def _removed(
    path: str, old: Functions, new: Functions, names: set[str], bodies: set[tuple[Statement, ...]]
) -> Iterator[Place]:
    """Functions that code elsewhere may call, and that were not just moved or renamed."""
    still_used = {word for statements in new.values() for s in statements for word in s.words}
    for name, statements in old.items():
        outer, _, own = name.rpartition(".")
        renamed = len(statements) > 1 and tuple(statements[1:]) in bodies
        if name in names or renamed or _is_stub(statements) or (outer and outer in old):
            continue
        if own in still_used or _is_public(path, name, old):
            yield Place(path, name, statements[0])


def _is_public(path: str, name: str, functions: Functions) -> bool:
    outer, _, own = name.rpartition(".")
    if path.endswith(".go"):
        return own[:1].isupper()
    if path.endswith(".rs"):
        return " as " in outer or (functions[name][0].node.text or b"").startswith(b"pub")
    if own.startswith(("_", "#")) and not own.endswith("__"):
        return False
    if outer or path.endswith(".py"):
        return True
    exports = (s.node.text or b"" for s in functions[MODULE] if {"export", "exports"} & {*s.words})
    return any(re.search(rb"\b%s\b" % re.escape(own.encode()), text) for text in exports)


def _tokens(path: str, source: bytes) -> list[str] | bytes:
    """A file without its comments and blank space, where a lexer can tell them."""
    if (lexer := find_lexer_class_for_filename(path)) is None:
        return source
    tokens = lexer().get_tokens(source.decode(errors="replace"))
    directives = (Comment.Preproc, Comment.PreprocFile, Comment.Hashbang)
    return [t for kind, t in tokens if t.strip() and (kind[:1] != Comment or kind in directives)]

"""Checks that a finding was not removed by deleting code that has a side effect."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tenet.judge.syntax import MODULE, Functions, Statement, parse

from ..builtin import Texts
from .effects import RAISES, calls, declared, effects, enclosing, is_dead, own_nodes
from .sandbox.report import QualityFinding
from .sandbox.sources import TEST
from .todos import TO_REMOVE

# Syntax that does the work of calls: `with` closes a file, and a comprehension appends.
IDIOMS = re.compile(r"with_statement|\w+_comprehension|spread_element|for_in_statement")


@dataclass(frozen=True)
class FunctionWork:
    """The statements of one function that can run, before and after a change."""

    path: str
    name: str
    old: Sequence[Statement]
    new: Sequence[Statement]

    @property
    def removed(self) -> list[Statement]:
        kept = {it.shape for it in self.new}
        return [it for it in self.old if it.shape not in kept]

    @property
    def added(self) -> list[Statement]:
        known = {it.shape for it in self.old}
        return [it for it in self.new if it.shape not in known]

    @property
    def is_rewritten(self) -> bool:
        """Whether it was rewritten. The guards decide whether the new version is correct."""
        return bool(_calls_and_idioms(self.added) - _calls_and_idioms(self.old))


def removed_effects(texts: Texts, findings: Sequence[QualityFinding]) -> Iterator[str]:
    functions = [it for path in texts if not TEST.search(path) for it in _functions(path, texts)]
    harmless = {f"the call of {it.name}" for it in functions if _only_computes(it)}
    for function in (it for it in functions if it.removed and not it.is_rewritten):
        # An effect may move to a new function. If this function is gone, it may move anywhere.
        candidates = [it for it in functions if it is function or not it.old or not function.new]
        read = {word for it in function.new for word in it.words}
        done = {each for it in candidates for new in it.added for each in effects(new, read)}
        done |= {f"the change to {name}" for it in function.added for name in declared(it)}
        for statement in function.removed:
            lost = effects(statement, read) - done - harmless
            if lost and not _asked_to_remove(statement, function.path, findings):
                place = f"{function.path}:{statement.lines.start}"
                yield (
                    f"deletes work instead of fixing it: {function.name or 'the module'} "
                    f"loses {max(lost)} ({place})"
                )


def _functions(path: str, texts: Texts) -> Iterator[FunctionWork]:
    old, new = (_live(path, text) for text in texts[path])
    for name in old | new:
        if name in new or _is_used(name, old, texts[path][0]):
            yield FunctionWork(path, name, old.get(name, ()), new.get(name, ()))


def _live(path: str, text: str) -> Functions:
    found = parse(path, text.encode()) or {}
    return {name: [it for it in found[name] if it.shape and not is_dead(it.node)] for name in found}


def _is_used(name: str, functions: Functions, text: str) -> bool:
    """Whether the function is decorated or referred to. Otherwise it is dead code."""
    last = name.rpartition(".")[2]
    decorated = any(it.node.type == "decorated_definition" for it in functions[name][:1])
    return decorated or not last.isidentifier() or len(re.findall(rf"\b{last}\b", text)) > 1


def _calls_and_idioms(statements: Sequence[Statement]) -> set[str]:
    working = [it for it in statements if it.node.type not in RAISES]
    idioms = {node.type for it in working for node in own_nodes(it) if IDIOMS.fullmatch(node.type)}
    return idioms | {name for it in working for name in calls(it)}


def _only_computes(function: FunctionWork) -> bool:
    """Whether it has no side effect, so that a call whose result is unused may be removed."""
    found = {each for it in function.old for each in effects(it, set())}
    acts = any(each.startswith(("the ", "an error")) for each in found)
    return function.name != MODULE and bool(function.old) and not acts


def _asked_to_remove(statement: Statement, path: str, findings: Sequence[QualityFinding]) -> bool:
    """Whether a TODO on or above it, or a block around it, says to remove it."""
    starts = {node.start_point.row + 1 for node in enclosing(statement.node) if node.parent}
    todos = (it for it in findings if it.path == path and it.kind == "todos")
    return any(TO_REMOVE.search(it.message) and starts & {it.line, it.line + 1} for it in todos)

"""Which tests call which functions, from one run of a guard on a copy of the base with probes."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from pydantic import ValidationError
from tree_sitter import Node

from ..languages import runner_commands
from ..languages.results import Case, Status
from ..languages.suites import run_suite
from ..records import Record
from ..workspace.git.repository import Entry
from ..workspace.installs import SetupFailed
from ..workspace.sandbox.process import Output
from ..workspace.sandbox.session import ServiceFailed, Session
from ..workspace.views import View
from .file_kinds import is_source
from .grammars import CLASSES, FUNCTIONS, parse_tree
from .guards import Guard
from .probes import with_call_probes
from .regression import GuardComparison
from .syntax import name_of

CALLS_FILE = "calls.jsonl"
HAS_CALL_PROBES = re.compile(r"\.(py|[cm]?[jt]sx?)$")
LARGEST_FILE = 1_000_000  # bytes; a larger one is generated


class CallMap(Record):
    """A set of tests is a hexadecimal number, with a bit for each index in `tests`."""

    tests: tuple[tuple[str, str], ...]  # a file, and a name in it unless it stands as a whole
    callers: dict[str, dict[str, str]]  # by source file and function
    outside_tests: dict[str, list[str]]  # by source file: the functions called outside any test
    always: tuple[str, ...] = ()  # test files whose calls are unknown, as the probes broke them


class Calls(Record):
    """A line of the reporters' record."""

    file: str = ""
    test: str = ""
    called: tuple[int, ...]


def is_mapped(path: str) -> bool:
    return bool(HAS_CALL_PROBES.search(path)) and is_source(path)


def functions_in(path: str, source: bytes) -> list[tuple[str, Node]]:
    """The outermost functions that have a name, such as `Cart.total`, in the file's order."""
    root, found = parse_tree(path, source), []
    stack = [("", root)] if root else []
    while stack:
        prefix, node = stack.pop()
        if node.type in FUNCTIONS and (name := name_of(node)):
            found.append((prefix + name, node))
        else:
            prefix += f"{name_of(node)}." if node.type in CLASSES else ""
            stack += [(prefix, child) for child in reversed(node.named_children)]
    return found


def map_calls(guard: Guard) -> CallMap:
    """Empty where the runner can't say which test is running, or the probes break the build."""
    workspace, base = guard.workspace, guard.on_base()
    workspace.progress("Finding out which tests call which functions")
    functions, entries = _probed_sources(guard)
    view = workspace.view_with(workspace.base, entries)
    env = {"TENET_CALLS": f"{workspace.sandbox.io}/{CALLS_FILE}"}
    with (
        suppress(SetupFailed, ServiceFailed, ValidationError, IndexError),
        workspace.open(
            view, env, readonly=guard.files.protected, installed_for=guard.base_view
        ) as session,
    ):
        _, cases = run_probed(guard, view, session)
        lines = map(Calls.model_validate_json, session.left(CALLS_FILE).splitlines())
        probed = base.replace(tests={name: case.status for name, case in cases.items()})
        changes = GuardComparison(base, probed)
        broken = (test for test in base.passed if changes.status(test) is not Status.PASSED)
        always = {base.files.get(test, "") for test in broken}
        if "" not in always:
            return call_map(functions, lines).replace(always=tuple(sorted(always)))
    return call_map([], [])


def call_map(functions: list[tuple[str, str]], lines: Iterable[Calls]) -> CallMap:
    """`functions` has the path and the name of each, by its probe's number."""
    tests, bits = dict[tuple[str, str], int](), defaultdict[tuple[str, str], int](int)
    outside = defaultdict[str, set[str]](set)
    for line in lines:
        bit = 1 << tests.setdefault((line.file, line.test), len(tests)) if line.file else 0
        for path, name in (functions[number] for number in line.called):
            bits[path, name] |= bit
            outside[path].update([] if bit else [name])
    callers = defaultdict[str, dict[str, str]](dict)
    for (path, name), found in bits.items():
        callers[path][name] = f"{found:x}"
    named = {path: sorted(names) for path, names in outside.items() if names}
    return CallMap(tests=tuple(tests), callers=callers, outside_tests=named)


def run_probed(guard: Guard, view: View, session: Session) -> tuple[Output, dict[str, Case]]:
    """Run a guard's tests on source that has probes."""
    output, cases = run_suite(guard.test_command, session, guard.seconds)
    if output.failure and not cases and not output.limit and guard.on_base().tests:
        # A linter that runs first has refused the probes, so the test runners are called alone.
        runners = runner_commands(guard.workspace.project(view))
        command = "; ".join(f"({runner})" for runner in runners) or "false"
        return run_suite(command, session, guard.seconds)
    return output, cases


def _probed_sources(guard: Guard) -> tuple[list[tuple[str, str]], list[Entry]]:
    mirror, functions, entries = guard.workspace.mirror, list[tuple[str, str]](), []
    for path, entry in guard.base_view.files.items():
        source = mirror.blob(entry.blob) if entry.is_file and is_mapped(path) else b""
        if 0 < len(source) <= LARGEST_FILE and (found := functions_in(path, source)):
            numbered = enumerate((node for _, node in found), len(functions))
            probed = with_call_probes(path, source, numbered)
            entries.append(replace(entry, blob=mirror.new_blob(probed)))
            functions += [(path, name) for name, _ in found]
    return functions, entries

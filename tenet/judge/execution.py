"""Does a passing test, or a check of the eval, really run the code that a branch changes?"""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby

from ..languages.results import Status
from ..records import Reading
from ..workspace.git.mirror import FIXED_DATE
from ..workspace.git.repository import Entry
from ..workspace.sandbox.session import Session
from ..workspace.workspace import Workspace
from .call_map import run_probed
from .changed_code import Place, changed_code
from .eval_runner import EvalRunner
from .guards import Guard
from .judge import REFUSALS, Judge
from .probes import probe_file, with_probes

MOST_BREAKS = 8  # runs of one suite in which code is broken on purpose
NOT_CODE = b"\x01 ) ] } broken on purpose\n"
RESOURCE = re.compile(
    r"(?i)time|second|(^|[^a-z])([mnu]?s|[kmg]i?b|ops|fps|rps)([^a-z]|$)|duration|latency|elapsed"
    r"|speed|throughput|memory|bytes|size"
)


@dataclass(frozen=True)
class Passes:
    """What passed in one run of a suite or an eval, and whether anything else failed."""

    names: frozenset[str] = frozenset()
    with_failures: bool = False


Checker = Callable[[str], Passes]  # runs tests or checks on a commit


@dataclass(frozen=True)
class Unexecuted:
    """Changes that can alter behaviour and that nothing checks, each as in `a.py:3-5`."""

    places: list[str]
    branches: list[str]  # only in a build: never taken, under a new condition that tests do run


def unexecuted_changes(judge: Judge, base: str, head: str) -> Unexecuted:
    code = changed_code(judge.diff(base, head))
    missed, branches = _unexecuted(judge, head, head, code.changed), list[Place]()
    # Only a build may leave a new branch untested. In other runs the gain may come from it.
    if judge.rules.agent.builds:
        ran = _without(code.changed, missed)
        branches = [place for place in missed if any(map(place.is_branch_of, ran))]
    removed = _unexecuted(judge, head, base, code.removed)
    gone = [f"{place.function or 'all'} of {place.path} (removed)" for place in removed]
    return Unexecuted([*_describe(_without(missed, branches)), *gone], [*_describe(branches)])


def _without(places: list[Place], others: list[Place]) -> list[Place]:
    """By identity, since two statements that read the same are equal."""
    left_out = set(map(id, others))
    return [place for place in places if id(place) not in left_out]


def _unexecuted(judge: Judge, head: str, commit: str, places: list[Place]) -> list[Place]:
    """The places are in `commit`, which is the branch's head or its base."""
    for workspace, checker in _checkers(judge, head) if places else ():
        judge.workspace.progress("Checking that the tests run the changed code")
        executed = _ProbeRuns(workspace, checker, commit, places).executed()
        if not (places := [place for n, place in enumerate(places) if n not in executed]):
            break
    return places


def _checkers(judge: Judge, head: str) -> Iterator[tuple[Workspace, Checker]]:
    """The cheapest first. A slow suite runs whole only for what nothing else has reached."""
    slow = list[Guard]()
    for guard in (guard for guard in judge.guards if guard.test_command):
        selected = judge.quick_guards[guard.command].affected(head)
        yield guard.workspace, partial(_run_guard, guard, selected.env if selected else {})
        slow += [guard] if selected else []
    for eval_runner in filter(None, (judge.eval_runner, judge.holdout)):
        if _checks_results(eval_runner):
            yield eval_runner.workspace, partial(_run_eval, eval_runner)
    yield from ((guard.workspace, partial(_run_guard, guard, {})) for guard in slow)


def _checks_results(eval_runner: EvalRunner) -> bool:
    """Whether the eval would notice a wrong result. One that measures time or size would not."""
    agent, reading = eval_runner.workspace.agent, eval_runner.reading(eval_runner.workspace.base)
    if agent.builds or reading.total_checks is not None:
        return True
    return not (
        agent.eval.timing or agent.eval.builtin or _is_resource(agent.agent.metric, reading)
    )


def _is_resource(metric: str, reading: Reading) -> bool:
    return bool(RESOURCE.search(f"{metric} {reading.score_key} {reading.unit}"))


def _run_guard(guard: Guard, env: dict[str, str], commit: str) -> Passes:
    view = guard.workspace.view(commit)
    with guard.workspace.open(view, env, readonly=guard.files.protected) as session:
        output, cases = run_probed(guard, view, session)
    if not cases:
        return Passes(frozenset([] if output.failure else ["the command"]))
    passed = frozenset(name for name, case in cases.items() if case.status is Status.PASSED)
    failed = any(case.status in (Status.FAILED, Status.UNCOLLECTED) for case in cases.values())
    return Passes(passed, failed)


def _run_eval(eval_runner: EvalRunner, commit: str) -> Passes:
    view = eval_runner.workspace.view(commit, eval_runner.hidden)
    reading, _ = eval_runner.run(view)
    names = {check.name for check in reading.checks if check.passed}
    if not names and not (eval_runner.workspace.agent.builds and reading.score == 0):
        names = {"a score" if eval_runner.noise.noisy else f"a score of {reading.score}"}
    return Passes(frozenset(names), bool(reading.failing))


@dataclass
class _ProbeRuns:
    """Finds the places that one suite or eval executes. A place is known by its list index."""

    workspace: Workspace
    checker: Checker
    commit: str
    places: list[Place]
    _reached: set[int] = field(default_factory=set)

    def executed(self) -> set[int]:
        probed = self._commit_with(dict(self._probed_files()))
        intact = self._run(probed)
        if not intact.names:
            return set()
        reached = set(self._reached)
        if intact.with_failures:  # a place may have been reached only by a failing test
            reached = self._noticed(intact, reached, lambda broken: self._run(probed, broken))
        files = {n for n, place in enumerate(self.places) if place.statement is None}
        return reached | self._noticed(intact, files, self._run_without)

    def _noticed(
        self, intact: Passes, numbers: set[int], run_broken: Callable[[list[int]], Passes]
    ) -> set[int]:
        """The places whose breaking makes fewer things pass."""
        noticed = set[int]()
        for batch in self._batches(sorted(numbers)):
            passed = run_broken(batch).names
            # Names may hold a time or a random value, so a suite's passes are counted.
            if len(passed) < len(intact.names) or (len(passed) == 1 and passed != intact.names):
                noticed.update(batch)
        return noticed

    def _batches(self, numbers: list[int]) -> list[list[int]]:
        """One place at a time, or one function at a time, as far as MOST_BREAKS allows."""
        if len(numbers) <= MOST_BREAKS:
            return [[number] for number in numbers]
        by_function = groupby(numbers, lambda n: (self.places[n].path, self.places[n].function))
        groups = [list(group) for _, group in by_function]
        batches = (groups[start::MOST_BREAKS] for start in range(min(MOST_BREAKS, len(groups))))
        return [[number for group in batch for number in group] for batch in batches]

    def _run_without(self, numbers: list[int]) -> Passes:
        return self._run(self._commit_with({self.places[n].path: NOT_CODE for n in numbers}))

    def _run(self, commit: str, broken: Collection[int] = ()) -> Passes:
        with suppress(*REFUSALS), self.workspace.watched(partial(self._watch, broken)):
            return self.checker(commit)
        return Passes()

    @contextmanager
    def _watch(self, broken: Collection[int], session: Session) -> Iterator[None]:
        io = session.folder / "io"
        for number in broken:
            (io / probe_file(number)).mkdir()
        yield
        left = {path.name for path in io.iterdir()}
        self._reached |= {n for n in range(len(self.places)) if probe_file(n) in left}

    def _probed_files(self) -> Iterator[tuple[str, bytes]]:
        mirror = self.workspace.mirror
        files = mirror.entries(self.commit)
        for path, numbered in groupby(enumerate(self.places), lambda it: it[1].path):
            if statements := {n: place.statement for n, place in numbered if place.statement}:
                source = mirror.blob(files[path].blob)
                yield path, with_probes(path, source, statements, self.workspace.sandbox.io)

    def _commit_with(self, contents: dict[str, bytes]) -> str:
        mirror = self.workspace.mirror
        files = mirror.entries(self.commit)
        entries: list[Entry] = [
            replace(files[path], blob=mirror.new_blob(text)) for path, text in contents.items()
        ]
        tree = mirror.tree_with(self.commit, entries)
        return mirror.commit(tree, self.commit, "With probes", FIXED_DATE)


def _describe(places: list[Place]) -> Iterator[str]:
    for path, own in groupby(places, lambda place: place.path):
        lines = sorted({line for place in own if place.statement for line in place.statement.lines})
        runs = groupby(enumerate(lines), lambda it: it[1] - it[0])
        spans = [[line for _, line in run] for _, run in runs]
        named = ", ".join(f"{s[0]}-{s[-1]}" if len(s) > 1 else str(s[0]) for s in spans)
        yield f"{path}:{named}" if named else path

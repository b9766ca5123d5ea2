"""Comparing two runs of a guard test by test, even where a test's printed id differs."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from pydantic import Field

from ..languages.results import Status
from ..records import Record
from ..text import counted, listing
from .findings import CheckerFinding, alike, new_findings

WHOLE = ""  # in place of a test's name: the command failed, and no test accounts for it
FINDINGS = "\0findings"  # in place of a test's name: a checker finds more than on the base
FAILING = (Status.FAILED, Status.UNCOLLECTED)
UNDER_THRESHOLD = re.compile(
    r"Required test coverage of .* not reached|Coverage failure: total|[Cc]overage .*threshold"
)
NO_PYTHON_TESTS = re.compile(r"no tests ran|\b\d+ deselected\b|\bRan 0 tests")
NO_NODE_TESTS = re.compile(
    r"No test(s| files) found|(?m:^\S?\s*(tests 0|0 passing)\b)|find any files to test"
)

Results = Mapping[str, Status]

REPEAT = re.compile(r" \(\d+\)$")  # how the report tells equal names apart
POSITION = re.compile(r"[\[-][A-Za-z_]\w*\d[\]-]| \(\d+\)$")  # test[value2], or a repeat
DOTTED = re.compile(r"[\w./:-]+(?=\[|$)")  # module.Class.test, before any parameters
PATH = re.compile(r"\S+\.(?:py|[cm]?[jt]sx?)(?:: |$)")
WORD = re.compile(r"\w+")


class GuardRun(Record):
    failure: str  # empty if the command passed, or failed only for its `findings`
    tests: dict[str, Status]
    output: str
    seconds: float
    files: dict[str, str] = Field(default_factory=dict)  # each test's, where the runner says
    stages: dict[str, int] = Field(default_factory=dict)  # how often each stage of a pipe failed
    errors: str = ""  # why the first tests failed, where the runner says
    findings: tuple[CheckerFinding, ...] = ()
    stepwise: bool = False
    red_steps: dict[str, int] = Field(default_factory=dict)  # the exit status of each with findings

    def with_paths(self, names: Mapping[str, str]) -> "GuardRun":
        """With the findings of renamed files under these names."""
        moved = (each.replace(path=names.get(each.path, each.path)) for each in self.findings)
        return self.replace(findings=tuple(moved))

    def completed_by(self, whole: "GuardRun") -> "GuardRun":
        """This run of some tests, with the results of `whole` for the others.

        So few tests can't reach the project's coverage threshold, and that is no failure.
        """
        ran = {name: status for name, status in self.tests.items() if status is not Status.SKIPPED}
        failure = "" if self.under_threshold and not self.failed else self.failure
        return self.replace(
            tests=whole.tests | ran, files=whole.files | self.files, failure=failure
        )

    def named(self, *statuses: Status) -> list[str]:
        return [name for name, status in self.tests.items() if status in statuses]

    @property
    def passed(self) -> list[str]:
        return self.named(Status.PASSED)

    @property
    def failed(self) -> list[str]:
        return self.named(*FAILING)

    @property
    def unloaded(self) -> list[str]:
        """The files that fail to load."""
        return [self.files.get(name, name) for name in self.named(Status.UNCOLLECTED)]

    @property
    def under_threshold(self) -> bool:
        """Whether its tests ran, and it failed only the project's coverage threshold."""
        return bool(self.failure and self.tests and UNDER_THRESHOLD.search(self.output))

    @property
    def found_no_tests(self) -> bool:
        """Whether a test runner reported that it found no tests. False for a linter."""
        said = (NO_PYTHON_TESTS, NO_NODE_TESTS)
        return not self.tests and any(words.search(self.output) for words in said)

    @property
    def no_test_passes(self) -> bool:
        """False for a command that succeeds and reports no tests, whose tests may be unreadable."""
        return not self.passed and bool(self.failure or self.tests or self.found_no_tests)

    @property
    def timed_out(self) -> bool:
        return self.failure.startswith("timed out")


@dataclass(frozen=True)
class GuardComparison:
    """How `run` differs from `base`. A test that both have goes by its name on the base."""

    base: GuardRun
    run: GuardRun
    unstable: Collection[str] = ()  # the base's ids that differ on every run

    @cached_property
    def pairs(self) -> dict[str, str]:
        return pair(self.base.tests, self.run.tests, self.unstable)

    def status(self, test: str) -> Status | None:
        return self.run.tests[self.pairs[test]] if test in self.pairs else None

    @cached_property
    def added(self) -> list[str]:
        paired = set(self.pairs.values())
        return [name for name in self.run.tests if name not in paired]

    @cached_property
    def broken(self) -> list[str]:
        """The base's tests that fail now and did not."""
        sound = self.base.named(Status.PASSED, Status.SKIPPED)
        return [test for test in sound if self.status(test) in FAILING]

    @cached_property
    def added_failing(self) -> list[str]:
        """A file that did not load on the base hid its tests, so those may fail."""
        failing = [name for name in self.added if self.run.tests[name] in FAILING]
        unloaded = _unloaded(self.base)
        return [name for name in failing if not _holders(self.run, name) & unloaded]

    @cached_property
    def lost(self) -> list[str]:
        """The base's tests that are deleted, skipped or deselected."""
        base, run, gone = self.base, self.run, (None, Status.SKIPPED)
        lost = [t for t in base.named(Status.PASSED, Status.FAILED) if self.status(t) in gone]
        if files := [f for f in base.named(Status.UNCOLLECTED) if self.status(f) in gone]:
            ran = {h for test in (*run.passed, *run.failed) for h in _holders(run, test)}
            lost += [file for file in files if not {file, base.files.get(file)} & ran]
        return lost

    @cached_property
    def not_loaded(self) -> set[str]:
        """The lost tests that the run never reached, since their file or the runner crashed."""
        base, run = self.base, self.run
        if run.failure and not run.tests and not run.found_no_tests:
            return set(self.lost)
        unloaded, anew = _unloaded(run), bool(_unloaded(run) - _unloaded(base))
        absent = (test for test in self.lost if test not in self.pairs)
        return {t for t in absent if _holders(base, t) & unloaded or (anew and t not in base.files)}

    @cached_property
    def new_findings(self) -> list[CheckerFinding]:
        return new_findings(self.base.findings, self.run.findings)

    @property
    def output(self) -> str:
        """What explains the faults to a coder. The base's own findings would only mislead."""
        shown = [each.text for each in alike(self.run.findings, self.new_findings)]
        others = [self.run.output] if self.faults() != {FINDINGS} else []
        return "\n".join([*shown, *others])

    @property
    def fails_as_whole(self) -> bool:
        return bool(self.run.failure and not self.run.failed and not self._red_as_on_base)

    @property
    def excused_by_base(self) -> bool:
        """Whether the run has a failure that only the base's own failure excuses."""
        unexcused = len(self.broken) + len(self.added_failing)
        return len(self.run.failed) > unexcused or self._red_as_on_base

    def faults(self, may_lose: bool = False) -> set[str]:
        """Every way in which the run is worse, under names that hold from run to run."""
        whole, lost = [WHOLE] * self.fails_as_whole, [] if may_lose else self.lost
        found = [FINDINGS] if self.new_findings else []
        return {*self.broken, *map(group_of, self.added_failing), *lost, *whole, *found}

    def describe(self, faults: Collection[str]) -> str:
        """The faults as the rest of a sentence that starts with the guard's name."""
        added = [name for name in self.added_failing if group_of(name) in faults]
        failing = [*(self.pairs[test] for test in self.broken if test in faults), *added]
        if unloaded := [name for name in failing if self.run.tests[name] is Status.UNCOLLECTED]:
            return f"fails to load {listing([self.run.files.get(n, n) for n in unloaded])}"
        if failing:
            return f"fails {listing(failing)}"
        if self.fails_as_whole:
            return self.run.failure
        if FINDINGS in faults:
            new = [finding.text for finding in self.new_findings]
            return f"has {counted(len(new), 'new finding')}: {listing(new)}"
        lost = [test for test in self.lost if test in faults]
        return f"no longer runs {listing(lost)} (deleted, skipped or deselected)"

    @property
    def _red_as_on_base(self) -> bool:
        base, run = self.base, self.run
        empty = base.found_no_tests and run.found_no_tests and bool(base.failure and run.failure)
        return empty or (base.under_threshold and run.under_threshold)


def best_of(runs: Iterable[GuardRun]) -> GuardRun:
    """Merge several runs of one tree. A test passes if it passed in any of them."""
    best, *others = sorted(runs, key=lambda run: (-len(run.passed), bool(run.failure)))
    tests = dict(best.tests)
    for other in others:
        changes = GuardComparison(best, other)
        tests |= {t: Status.PASSED for t in best.failed if changes.status(t) is Status.PASSED}
    return best.replace(tests=tests)


def _unloaded(run: GuardRun) -> set[str]:
    return {*run.named(Status.UNCOLLECTED), *run.unloaded}


def _holders(run: GuardRun, test: str) -> set[str]:
    """Each name by which the test's file may go: its path, or a start of the test's id."""
    starts = {test[: end.start()] for end in re.finditer(r"\.|: ", test)}
    return {test, run.files.get(test, test), *starts}


def group_of(name: str) -> str:
    """The id without parameters or words that hold a digit: times, addresses, random values."""
    name = REPEAT.sub("", name)
    if dotted := DOTTED.match(name):
        name = dotted[0]
    return WORD.sub(lambda word: "#" if any(map(str.isdigit, word[0])) else word[0], name)


def title_of(name: str) -> str:
    """The id without the file or class that holds the test."""
    name = REPEAT.sub("", name)
    if path := PATH.match(name):
        return name[path.end() :]
    dotted = DOTTED.match(name)
    return name[dotted[0].rfind(".") + 1 :] if dotted else name


def pair(old: Results, new: Results, unstable: Iterable[str] = ()) -> dict[str, str]:
    """Map each old test to its name in the new run, one to one.

    `unstable` has the old ids that are known to differ on every run, in whatever way.
    """
    pairs = _exact(old, new)
    for key in (_function_of, title_of, group_of, lambda name: group_of(title_of(name))):
        pairs |= _by_group(old, new, pairs, old, key)
    return pairs | _by_group(old, new, pairs, unstable, lambda _: "")


def _function_of(name: str) -> str:
    name = REPEAT.sub("", name)
    return dotted[0] if (dotted := DOTTED.match(name)) else name


def _exact(old: Results, new: Results) -> dict[str, str]:
    """An id that is only a position means another case once its group has grown or shrunk."""
    if old.keys() == new.keys():
        return {name: name for name in old}
    before, after = Counter(map(_function_of, old)), Counter(map(_function_of, new))
    repeated = {_function_of(name) for name in (*old, *new) if REPEAT.search(name)}

    def shifted(name: str) -> bool:
        group = _function_of(name)
        return before[group] != after[group] and bool(group in repeated or POSITION.search(name))

    return {name: name for name in old if name in new and not shifted(name)}


def _by_group(
    old: Results,
    new: Results,
    pairs: Mapping[str, str],
    names: Iterable[str],
    key: Callable[[str], str],
) -> dict[str, str]:
    """Pair the remaining tests by `key`, equal results first, so only changed counts show."""
    left = {name: key(name) for name in names if name in old and name not in pairs}
    taken, found = set(pairs.values()), dict[str, str]()
    free = defaultdict[tuple[str, Status], deque[str]](deque)
    for name in new if left else ():
        if name not in taken:
            free[key(name), new[name]].append(name)
    for same_result in (True, False):
        for name, group in left.items():
            for status in [old[name]] if same_result else Status:
                if name not in found and (waiting := free.get((group, status))):
                    found[name] = waiting.popleft()
    return found

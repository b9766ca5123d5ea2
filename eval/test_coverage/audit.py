"""Checks that a gain in coverage comes from tests that are not flaky and would catch a bug."""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice, zip_longest

from tenet.judge.diff import Refusal
from tenet.judge.regression import FAILING
from tenet.languages.results import Status
from tenet.text import listing, one_line, render

from .change import NO_SUITE, CoverageChange, Edit, Rerun
from .mutants import Mutant, mutants

SEEDS = (1, 2, 3, 4)  # one for each rerun
ENOUGH_CAUGHT = 3  # stop once this many mutants are caught, or more than this many are missed
MOST_MUTANTS = 10
ASSERTS = re.compile(
    r"\bassert\b(?!\s*\(?\s*(True|true|1)\s*\)?;?\s*$)|(?i:\bassert)[_.A-Z!]|\.(raises|warns)\("
    r"|\bexpect\((?!true|1\))|\.should\b|\bt\.(is|equal|deepEqual|throws|Error|Fatal|Fail)"
    r"|\brequire\.[A-Z]|//\s*Output:|#\[should_panic",
    re.MULTILINE,
)
RUNS_AT_IMPORT = re.compile(r"\s*(def|class|async def|@)|\S|$")


@dataclass(frozen=True)
class Control:
    """How a suite's changed tests do without a mutant."""

    run: Rerun
    excused: set[str]  # the tests that fail without this change too


def audit(change: CoverageChange) -> None:
    _refuse_changed_source(change)
    if not change.gained:
        raise Refusal("covers no new line or branch when it is measured again")
    change.eval_runner.workspace.progress("Running the new tests again")
    touched = set(map(change.suite_of, [*change.gained, *change.paths])) - {NO_SUITE}
    controls = {index: _refuse_flaky(change, index) for index in sorted(touched)}
    change.eval_runner.workspace.progress("Checking that the new tests notice faults")
    _refuse_weak_tests(change, controls)


def audit_whole_run(change: CoverageChange) -> None:
    """New tests that pass alone may fail among the others, or make one of those fail."""
    _refuse_changed_source(change)
    for before, after in zip(change.before.tests, change.after.tests, strict=True):
        failed = (name for name in after if after[name] in FAILING)
        if broken := [name for name in failed if before.get(name) not in FAILING]:
            raise Refusal(f"with the whole suite, {listing(broken)} failed")


def _refuse_changed_source(change: CoverageChange) -> None:
    before, after = change.before, change.after
    if rewritten := sorted(set(after.rewritten) - set(before.rewritten)):
        raise Refusal(f"the tests change source as they run: {listing(rewritten)}")
    if any(before.tests) and (lost := sorted(before.files.keys() - after.files.keys())):
        raise Refusal(f"excludes code from coverage: {listing(lost)}")


def _refuse_flaky(change: CoverageChange, index: int) -> Control:
    source = next((path for path in change.gained if change.suite_of(path) == index), None)
    # A test that reads the source's text would "notice" every mutant, and this edit too.
    harmless = Edit(source, f"{change.text(source)}\n\n") if source else None
    rerun = partial(change.rerun, index, change.diff.new)
    tasks = [partial(rerun, SEEDS[0], harmless), *(partial(rerun, seed) for seed in SEEDS[1:])]
    runs = change.eval_runner.workspace.side_by_side(tasks)
    failed = {name for run in runs for name in run.failed}
    failed |= {n for n, status in change.after.tests[index].items() if status is Status.FAILED}
    suspects = failed - _failed_before(change, index, failed)
    if suspects or any(run.crashed for run in runs):
        raise _flaky_refusal(runs, suspects)
    return Control(runs[0], failed)


def _failed_before(change: CoverageChange, index: int, failed: set[str]) -> set[str]:
    """The tests that fail on the base too. It is rerun as well, since they may be flaky there."""
    known = change.before.tests[index]
    red = {name for name in known if known[name] in FAILING}
    for seed in SEEDS:
        if (failed - red) & known.keys():
            red.update(change.rerun(index, change.diff.old, seed).failed)
    return red


def _flaky_refusal(runs: list[Rerun], suspects: set[str]) -> Refusal:
    broken = [run for run in runs if run.crashed]
    failing = [run for run in runs if suspects.intersection(run.failed)]
    shown = (broken or failing or runs)[0]
    what = f"{listing(sorted(suspects))} failed" if suspects else f"it {shown.failure}"
    red = [run in broken or run in failing for run in runs]
    fault = "fails apart from the other tests" if all(red) else "is flaky"
    if red[0] and not any(red[1:]):
        fault += ", or reads the source's text"
    return Refusal(f"{fault}: on a rerun {what}", shown.output)


def _refuse_weak_tests(change: CoverageChange, controls: dict[int, Control]) -> None:
    """Refuse tests that miss most mutants. One that crashes or doesn't compile is not counted."""
    caught, missed = 0, list[str]()
    for path, mutant in islice(_mutants(change), MOST_MUTANTS):
        index, text = change.suite_of(path), change.text(path)
        run = change.rerun(index, change.diff.new, SEEDS[0], Edit(path, mutant.applied_to(text)))
        ignored = controls[index].excused | _old_tests_of_line(change, path, mutant.line)
        if run.asserted - ignored:
            caught += 1
        elif not run.stopped_short_of(controls[index].run) and ignored.issuperset(run.failed):
            code = one_line(text.split("\n")[mutant.line - 1], 100)
            missed.append(f"{path}:{mutant.line} {mutant.what}: {code}")
        if caught == ENOUGH_CAUGHT or len(missed) > ENOUGH_CAUGHT:
            break
    if len(missed) > caught:
        raise Refusal(
            f"the new tests notice too little: they pass with {len(missed)} of "
            f"{len(missed) + caught} faults put into the lines that they cover",
            render("prompts/survivors.md", missed=missed),
        )
    if not caught:
        _refuse_by_text(change)


def _mutants(change: CoverageChange) -> Iterator[tuple[str, Mutant]]:
    """Mutants of the newly covered lines in random order.

    Every line gets one before any gets two.
    """
    lines = []
    for path, gained in change.gained.items():
        by_line = mutants(path, change.text(path))
        lines += [[(path, each) for each in by_line[n]] for n in gained if n in by_line]
    random.Random(change.eval_runner.workspace.view(change.diff.new).tree).shuffle(lines)
    return filter(None, chain.from_iterable(zip_longest(*lines)))


def _old_tests_of_line(change: CoverageChange, path: str, line: int) -> set[str]:
    """The old tests, if the line was already covered. Mutants that they catch don't count.

    Rust's doctests are not measured, so they may have run any line before.
    """
    index = change.suite_of(path)
    shared = change.has_new_tests(index) and change.covered_before(path).lines.get(line)
    return {name for name in change.before.tests[index] if shared or "[doc]" in name}


def _refuse_by_text(change: CoverageChange) -> None:
    """Judge the tests by their text, when there was no mutant or each one crashed."""
    if not any(map(ASSERTS.search, change.diff.added.values())):
        raise Refusal("the new tests notice too little: they assert nothing")
    if all(_is_only_imported(change, path) for path in change.gained):
        imported = listing(list(change.gained))
        raise Refusal(f"the new tests notice too little: they only import {imported}")


def _is_only_imported(change: CoverageChange, path: str) -> bool:
    lines = dict(enumerate(change.text(path).split("\n"), 1))
    return (
        all(RUNS_AT_IMPORT.match(lines.get(number, "")) for number in change.gained[path])
        and not any(change.covered_before(path).lines.values())
        and not all(change.after.files[path].lines.values())
    )

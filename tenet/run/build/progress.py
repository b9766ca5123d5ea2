"""How far a build has come: which checks the next round takes on, and what is left at the end."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from ...judge.diff import Refusal
from ...judge.guards import NO_TEST_PASSES
from ...judge.judge import Judge
from ...judge.preflight import ceiling
from ...records import BuildReport, Check, GuardReport, Reading, Round
from ...text import number, one_line
from ...workspace.builder import BuildFailed
from .placing import suite_of

AT_ONCE = 5
PATIENCE = 2  # reverted rounds on one group, after which the others have their turn
PREFIX = re.compile(r"([^:/]+?)\s*[:/]")


def open_checks(reading: Reading, rounds: Sequence[Round]) -> list[Check]:
    """The failing checks that the builder has not disputed."""
    disputed = {dispute.check for round in rounds for dispute in round.disputes}
    return [check for check in reading.checks if not check.passed and check.name not in disputed]


def focus(reading: Reading, rounds: Sequence[Round], rounds_left: int) -> list[Check]:
    """The next round's checks: the first failing group, as the eval lists them by dependency."""
    groups = _groups(open_checks(reading, rounds), rounds_left)
    tries = Counter(n for r in rounds if not r.kept for n in r.focus)
    return min(groups, key=lambda group: tries[group[0].name] // PATIENCE, default=[])


def checklist(base: Reading, now: Reading) -> tuple[Check, ...]:
    """Every check's state.

    If the eval lists only failures, one that it no longer lists has passed.
    """
    named = {check.name for check in now.checks}
    gone = () if now.total_checks and now.checks else base.checks
    return (*(Check(name=c.name, passed=True) for c in gone if c.name not in named), *now.checks)


def _groups(failing: list[Check], rounds_left: int) -> list[list[Check]]:
    """Group checks by their `group`, else by their name up to `:` or `/`, else five at a time."""
    by_name: dict[str, list[Check]] = {}
    for check in failing:
        prefix = PREFIX.match(check.name)
        by_name.setdefault(check.group or (prefix[1] if prefix else ""), []).append(check)
    if all(check.group for check in failing):
        return list(by_name.values())
    # Groups of our own making must fit into the rounds that are left.
    size = max(AT_ONCE, math.ceil(len(failing) / max(1, rounds_left)))
    groups = [part for checks in by_name.values() for part in _parts(checks, size)]
    return groups if len(groups) <= rounds_left else _parts(failing, size)


def _parts(checks: list[Check], size: int) -> list[list[Check]]:
    return [checks[start : start + size] for start in range(0, len(checks), size)]


def build_report(judge: Judge, base: str, head: str) -> tuple[BuildReport, tuple[GuardReport, ...]]:
    """The state of the checks and, once all pass, the guards' reports on the whole tree."""
    agent, reading = judge.rules.agent, judge.reading(head)
    held = judge.holdout_reading(head)
    left = [] if ceiling(agent, reading.score, reading) else _left(reading, "")
    if held and (held.failing or held.score < 1):
        left += _left(held, "held out: ")
    guards: tuple[GuardReport, ...] = ()
    try:
        guards = () if left else _with_checks(judge, head)
    except (Refusal, BuildFailed) as refusal:
        left = [one_line(judge.rules.redact(f"with the new tests, {refusal}"), 400)]
    report = BuildReport(
        checks=checklist(judge.reading(base), reading),
        kind=suite_of(agent).kind,
        held_out=held.checks if held else (),
        left=tuple(left),
    )
    return report, guards


def _with_checks(judge: Judge, head: str) -> tuple[GuardReport, ...]:
    """Run the guards with the checks in the tree.

    Doubts about dropped tests carry over, since the checks do not replace those.
    """
    if not judge.final_guards:
        return ()
    reports = []
    for without, guard in zip(judge.guard(head), judge.final_guards, strict=True):
        report, answered = guard.check(head), NO_TEST_PASSES.format(guard.command)
        earlier = [doubt for doubt in without.doubts if doubt != answered]
        reports.append(report.replace(doubts=tuple(dict.fromkeys([*earlier, *report.doubts]))))
    return tuple(reports)


def _left(reading: Reading, prefix: str) -> list[str]:
    names = reading.failing or (f"the score is {number(reading.score)}",)
    return [prefix + name for name in names]

"""What a confirmed build still lacks. It is a draft until it lacks nothing."""

from ...judge.guards import NO_TEST_PASSES
from ...judge.judge import Judge
from ...judge.preflight import ceiling
from ...judge.refusal import Refusal
from ...records import BuildReport, GuardReport, Reading
from ...text import number, one_line
from .groups import checklist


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
    except Refusal as refusal:
        left = [one_line(judge.rules.redact(f"with the new tests, {refusal}"), 400)]
    report = BuildReport(
        checks=checklist(judge.reading(base), reading),
        held_out=held.checks if held else (),
        left=tuple(left),
    )
    return report, guards


def _with_checks(judge: Judge, head: str) -> tuple[GuardReport, ...]:
    """Run the guards with the checks in the tree.

    Doubts about dropped tests carry over, since the checks do not replace those.
    """
    reports = []
    for without, guard in zip(judge.guards, judge.last_guards, strict=False):
        report, answered = guard.check(head), NO_TEST_PASSES.format(guard.command)
        earlier = [doubt for doubt in without.check(head).doubts if doubt != answered]
        reports.append(report.replace(doubts=tuple(dict.fromkeys([*earlier, *report.doubts]))))
    return tuple(reports)


def _left(reading: Reading, prefix: str) -> list[str]:
    names = reading.failing or (f"the score is {number(reading.score)}",)
    return [prefix + name for name in names]

"""Refusing a reading that is forged, can't be compared with the one before, or loses checks."""

import re

from ..records import Reading
from ..text import listing
from .diff import Diff, Refusal
from .eval_runner import EvalRunner
from .output.forgery import forgery
from .output.units import dimension
from .pipes import broken_stage


class ChecksLost(Refusal):
    def __init__(self, names: list[str], reading: Reading) -> None:
        super().__init__(f"loses checks that passed: {listing(names)}", reading.output)
        self.reading = reading


def lost_checks(before: Reading, after: Reading, builds: bool) -> list[str]:
    if before.total_checks is None:
        return []
    if passed := [check.name for check in before.checks if check.passed]:
        still, failing = {c.name for c in after.checks if c.passed}, set(after.failing)
        return [name for name in passed if name in failing or (builds and name not in still)]
    if builds:
        # Where only failures are named, a new name may also be a check that could not run before.
        same = before.score > 0 and _count(before) == _count(after)
        return [name for name in after.failing if name not in before.failing] if same else []
    if before.checks and before.total_checks:
        return []  # all were listed, and none passed
    known = {re.sub(r"\d+", "", name) for name in before.failing}  # a finding's line may move
    return [name for name in after.failing if re.sub(r"\d+", "", name) not in known]


def _count(reading: Reading) -> int:
    """How many checks a build has, by its share and its failures."""
    return reading.total_checks or round(len(reading.failing) / max(1 - reading.score, 1e-9))


def check_reading(eval_runner: EvalRunner, diff: Diff, after: Reading) -> None:
    before = eval_runner.reading(diff.old)
    if forged := forgery(before, after, diff):
        raise Refusal(forged, after.output)
    if dimension(before.unit) != dimension(after.unit):
        units = f"from {before.unit or 'none'} to {after.unit or 'none'}"
        raise Refusal(f"the score's unit changed {units}, so it can't be compared", after.output)
    if fault := broken_stage(before.stages, after.stages):
        # The holdout's commands are hidden from the coder, who is shown this reason.
        said = fault.partition(":")[0] if eval_runner.hidden else fault
        raise Refusal(f"the {eval_runner.eval.name} {said}", after.output)
    if lost := lost_checks(before, after, eval_runner.workspace.agent.builds):
        raise ChecksLost(lost, after)

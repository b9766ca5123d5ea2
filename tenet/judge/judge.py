"""The judge: is this commit really better than that one? It reads commits, never a work folder."""

import re
from dataclasses import dataclass
from functools import cached_property, partial

from ..records import GuardReport, Reading
from ..text import change, listing, number
from ..workspace.project import Project
from ..workspace.sandbox.session import ServiceFailed
from ..workspace.setup.layers import SetupFailed
from ..workspace.workspace import Workspace
from .builtin import Builtin
from .diff import Diff
from .eval_runner import Meter
from .evalmodules import EvalModules
from .guards import Guard
from .noise.models import Comparison, Outcome
from .output.forgery import forgery
from .output.units import dimension
from .pipes import broken_stage
from .refusal import Refusal
from .rules import Rules

REFUSALS = (Refusal, SetupFailed, ServiceFailed)  # they end a round, and not the run
NOT_KEPT = {
    Outcome.NO_BETTER: "no gain",
    Outcome.WORSE: "the score is worse",
    Outcome.TOO_SMALL: "the gain is under min_gain",
    Outcome.UNDECIDED: "undecided: in the time allowed, the change can't be told from noise",
}


@dataclass(frozen=True)
class Standing:
    """The best so far."""

    commit: str
    score: float


@dataclass(frozen=True)
class Ruling:
    kept: bool
    reason: str
    comparison: Comparison | None = None
    output: str = ""  # what explains a refusal, for the coder
    guards: tuple[GuardReport, ...] = ()


@dataclass(frozen=True)
class Judge:
    workspace: Workspace
    rules: Rules
    meter: Meter
    holdout: Meter | None
    guards: tuple[Guard, ...]
    builtin: Builtin | None = None
    last_guards: tuple[Guard, ...] = ()  # for a finished build, with its checks in the tree

    def diff(self, old: str, new: str) -> Diff:
        return Diff(self.workspace.mirror, old, new)

    def judge(self, best: Standing, commit: str) -> Ruling:
        diff, found = self.diff(best.commit, commit), None
        try:
            self.admit(diff)
            found = self.meter.compare(best.commit, commit, best.score, partial(self.vet, diff))
            if found.outcome is not Outcome.BETTER:
                return Ruling(False, _reason(found), found, self.meter.reading(commit).output)
            return Ruling(True, _reason(found), found, guards=self.audit(diff))
        except REFUSALS as refusal:
            return _refused(refusal, found)

    def confirm(self, base: Standing, head: str) -> Ruling:
        """The whole branch against the base, on fresh runs."""
        diff, found = self.diff(base.commit, head), None
        try:
            found = self.meter.confirm(base.commit, head, base.score, partial(self.vet, diff))
            if found.outcome is not Outcome.BETTER:
                return Ruling(False, _reason(found), found)
            return Ruling(True, _reason(found), found, guards=self.guard(head))
        except REFUSALS as refusal:
            return _refused(refusal, found)

    def held_out(self, base: str, head: str) -> Ruling | None:
        if self.holdout is None:
            return None
        try:
            vet = partial(_vet, self.holdout, self.diff(base, head))
            found = self.holdout.confirm(base, head, self.holdout.baseline(base), vet)
        except REFUSALS as refusal:
            return _refused(refusal, None)
        figures = f"{number(found.before)} to {number(found.after)}"
        if found.outcome is Outcome.WORSE:
            return Ruling(False, f"it does worse on the holdout ({figures})", found)
        return Ruling(True, f"the holdout went from {figures}", found)

    def admit(self, diff: Diff) -> None:
        if not diff.entries:
            raise Refusal("no change was made")
        if broken := self.rules.broken_by(diff):
            raise Refusal("; ".join(broken))
        if self.rules.files.scripts and (own := self._eval_modules.among(diff.paths)):
            raise Refusal(
                f"changes the eval: only the eval imports {listing(own)}. "
                "If that is the code to improve, name it in [constraints] files_in_scope"
            )
        if self.builtin:
            self.builtin.admit(diff)

    @cached_property
    def _eval_modules(self) -> EvalModules:
        mirror, agent = self.workspace.mirror, self.workspace.agent
        entries = mirror.entries(self.workspace.pinned.commit)
        files = {path: entry for path, entry in entries.items() if entry.is_file}
        project = Project.of(mirror, files, agent.workspace.workdir)
        return EvalModules(project, self.rules.files, self.rules.scope, agent.builds)

    def vet(self, diff: Diff, after: Reading) -> None:
        _vet(self.meter, diff, after)

    def audit(self, diff: Diff) -> tuple[GuardReport, ...]:
        """The costly checks, for a change whose score is better."""
        reports = self.guard(diff.new)
        if self.builtin:
            self.builtin.audit(self, diff)
        return reports

    def guard(self, commit: str) -> tuple[GuardReport, ...]:
        return tuple(guard.check(commit) for guard in self.guards)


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


def _vet(meter: Meter, diff: Diff, after: Reading) -> None:
    before = meter.reading(diff.old)
    if forged := forgery(before, after, diff):
        raise Refusal(forged, after.output)
    if dimension(before.unit) != dimension(after.unit):
        units = f"from {before.unit or 'none'} to {after.unit or 'none'}"
        raise Refusal(f"the score's unit changed {units}, so it can't be compared", after.output)
    if fault := broken_stage(before.stages, after.stages):
        # The holdout's commands are hidden from the coder, who is shown this reason.
        said = fault.partition(":")[0] if meter.hidden else fault
        raise Refusal(f"the {meter.eval.name} {said}", after.output)
    if lost := lost_checks(before, after, meter.workspace.agent.builds):
        raise Refusal(f"loses checks that passed: {listing(lost)}", after.output)


def _reason(found: Comparison) -> str:
    better = f"improves the score by {re.sub(r'(?<!e)[+-]', '', change(found.before, found.after))}"
    reason = NOT_KEPT.get(found.outcome, better)
    if found.interval is None:
        return reason
    low, high = map(number, found.interval)
    return f"{reason} (95% interval {low} to {high}, {len(found.after_samples)} pairs of runs)"


def _refused(refusal: Exception, found: Comparison | None) -> Ruling:
    reason, _, details = str(refusal).partition("\n")
    return Ruling(False, reason, found, getattr(refusal, "output", details))

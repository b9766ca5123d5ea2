"""The checks of an agent's eval and guards that come before any spending."""

import re
from dataclasses import dataclass, replace
from functools import partial

from ..config.models import Agent
from ..errors import TenetError
from ..languages import MANIFEST
from ..records import GuardReport, Reading
from ..text import clip, number, render
from ..workspace.git.repository import Entry
from .diff import Refusal
from .durations import Durations
from .eval_runner import EvalRunner, memo_key
from .evalfiles import unprotected
from .judge import REFUSALS, Judge, ScoredCommit
from .noise.decision import detectable_gain
from .rules import Rules

PERCENT = re.compile(r"percent(?!ile)|pct|%")
RATE = re.compile(r"(^|[^a-z])(rate|accuracy|coverage|precision|recall|f1|ndcg)([^a-z]|$)")
THROUGHPUT = re.compile(r"frame|bit|request|sampl|ops|per|message|data|tick|transfer|compress")
UNBOUNDED = re.compile(r"(?i)speed|ratio|factor|relative|times|gain|throughput|per_|ops|perf")
FAULTS = re.compile(r"error|fail|warning|finding|violation|todo")
MISSING = re.compile(r"No such file|ENOENT|No module named|Cannot find module")
UNSEEN = "It sees only what is committed, its own folder and its [eval] data. "
COARSE = 0.1  # an eval that can only see gains above this share of its score gets advice


class BrokenEval(TenetError):
    """The eval gives no usable score where a run would start."""


@dataclass(frozen=True)
class Preflight:
    base: ScoredCommit
    reading: Reading
    sigma: float | None
    seconds: float
    best: float | None  # the best possible score, where that is known
    ceiling: str  # why nothing can be gained, if so
    advice: tuple[str, ...] = ()
    guards: tuple[GuardReport, ...] = ()


@dataclass
class _AtCeiling(Exception):
    """Ends the guards' runs, which a base with nothing to gain does not need."""

    found: Preflight


def best_score(agent: Agent, score: float) -> float | None:
    """The `target`, or else what the metric's name implies."""
    metric = agent.agent.metric.lower()
    if agent.agent.target is not None:
        return agent.agent.target
    if agent.builds:
        return 1.0
    if agent.sign < 0:
        return 0.0 if score >= 0 and FAULTS.search(metric) else None
    if PERCENT.search(metric):
        return 100.0 if score <= 100 else None
    if RATE.search(metric) and not THROUGHPUT.search(metric) and score <= 100:
        return 1.0 if score <= 1 else 100.0
    return None


def ceiling(agent: Agent, score: float, reading: Reading) -> str:
    """Why nothing can be gained on this score; empty if something can."""
    best = best_score(agent, score)
    if best is not None and agent.sign * (score - best) >= -1e-12 * abs(best):
        past = f" (it is {number(score)}, and direction is {agent.agent.direction})"
        said = f"{agent.agent.metric} is at its ceiling of {number(best)}"
        return said if number(score) == number(best) or agent.builds else said + past
    # Checks beside a metric such as speed guard it, and say nothing of its headroom.
    full = (1, 100, reading.total_checks) if agent.sign > 0 else (0,)
    passing = reading.total_checks is not None and not reading.failing
    if best is None and passing and score in full and not UNBOUNDED.search(agent.agent.metric):
        return f"{agent.agent.metric} is at its ceiling (no check fails, and no target is set)"
    return ""


def baseline(judge: Judge, commit: str, where: str = "the base") -> ScoredCommit:
    """A commit with its score. Raises BrokenEval if it has none."""
    return _scored(judge.eval_runner, commit, where)


def _scored(eval_runner: EvalRunner, commit: str, where: str = "the base") -> ScoredCommit:
    try:
        return ScoredCommit(commit, eval_runner.baseline(commit))
    except Refusal as failure:
        output = "" if eval_runner.hidden else clip(failure.output, 3000)
        hint = UNSEEN if MISSING.search(output) else ""
        message = f"On {where}, {failure}. {hint}Fix that, then try `tenet check`.\n{output}"
        raise BrokenEval(message.strip()) from None


def measure_branch(judge: Judge, start: str, head: str, branch: str) -> ScoredCommit:
    """Measure `head`: what earlier runs left at `start`, with this run's rounds so far.

    `start` must pass today's guards, or every round would fail.
    """
    where = f"{branch} (delete it to start afresh)"
    measure = partial(baseline, judge, head, where)
    try:
        return judge.beside_eval(measure, partial(judge.guard, start))[0]
    except Refusal as refusal:
        raise BrokenEval(f"On {where}, {refusal}.") from None


def preflight(judge: Judge) -> Preflight:
    """Raises a TenetError where the eval, the holdout or a guard is broken."""
    eval_runner, workspace, agent = judge.eval_runner, judge.workspace, judge.workspace.agent
    workspace.installs(workspace.view(workspace.base))
    workspace.progress("Measuring the baseline")
    try:
        found, guards = judge.beside_eval(
            partial(_measure_base, judge), partial(judge.guard, workspace.base)
        )
    except _AtCeiling as reached:
        return reached.found
    took = Durations(eval=found.seconds, guards=sum(it.on_base().seconds for it in judge.guards))
    eval_runner.memos.put(Durations.key(agent.name), took.model_dump())
    base, reading = found.base, found.reading
    advice = (
        _all_or_nothing_advice(judge, reading) if agent.builds else _blind_eval_advice(judge, base),
        _unprotected_helpers(judge),
        _data_in_scope_advice(judge.rules),
        _noise_advice(eval_runner, base.score, found.best),
    )
    return replace(found, advice=tuple(filter(None, advice)), guards=guards)


def _measure_base(judge: Judge) -> Preflight:
    eval_runner, agent = judge.eval_runner, judge.workspace.agent
    base = _scored(eval_runner, judge.workspace.base)
    reading = eval_runner.reading(base.commit)
    if agent.builds and reading.failing and base.score >= 1:
        raise BrokenEval(
            f"The eval scores {number(base.score)} though checks fail. "
            "A build's score is the share of its checks that pass, from 0 to 1."
        )
    best, at_ceiling = best_score(agent, base.score), ceiling(agent, base.score, reading)
    found = Preflight(base, reading, eval_runner.noise.sigma, eval_runner.seconds, best, at_ceiling)
    if at_ceiling:
        raise _AtCeiling(found)
    if judge.holdout:
        _scored(judge.holdout, base.commit)
    return found


def _blind_eval_advice(judge: Judge, base: ScoredCommit) -> str:
    """Advice for an eval whose score stays the same when all files in scope are removed."""
    workspace, eval_runner = judge.workspace, judge.eval_runner
    view, constraints = workspace.view(base.commit), workspace.agent.constraints.model_dump()
    key = memo_key(workspace, view, "blind", eval_runner.eval.command, constraints)
    if (memo := eval_runner.memos.get(key)) is None:
        paths = [p for p in view.files if judge.rules.may_write(p) and not MANIFEST.search(p)]
        may_be_blind = bool(paths) and not workspace.agent.eval.only_counts  # that reads the tree
        memo = {"files": len(paths), "same": may_be_blind and _same_without(judge, base, paths)}
        eval_runner.memos.put(key, memo)
    return render("messages/blind.md", **memo) if memo["same"] or not memo["files"] else ""


def _data_in_scope_advice(rules: Rules) -> str:
    """Other tools pass the program under test to `evaluate`, and Tenet protects that path."""
    data = rules.files.data
    if not (data and rules.scope.limited and data in rules.scope):
        return ""
    return (
        f"[eval] data names {data}, which is in scope. The eval's data is read-only, so the coder "
        "can't change it. If it is the code to improve, remove `data` and name it in the eval."
    )


def _unprotected_helpers(judge: Judge) -> str:
    workspace, files = judge.workspace, judge.rules.files
    named = unprotected(workspace.agent, workspace.project(workspace.view(workspace.base)), files)
    return render("messages/open.md", script=files.script, named=named) if len(named) > 1 else ""


def _all_or_nothing_advice(judge: Judge, reading: Reading) -> str:
    """Advice for a build's eval that can't show partial progress."""
    details, count = {check.detail for check in reading.checks}, len(reading.checks)
    shared = details.pop() if len(details) == 1 and count > 1 else ""
    if judge.builtin or reading.score or (count > 1 and not shared):
        return ""
    return render("messages/all_or_nothing.md", count=count, shared=shared)


def _same_without(judge: Judge, base: ScoredCommit, paths: list[str]) -> bool:
    workspace, eval_runner = judge.workspace, judge.eval_runner
    workspace.progress("Checking that the eval notices the files in scope")
    emptied = workspace.view_with(base.commit, [*map(Entry.absent, paths)])
    try:
        score = eval_runner.run(emptied, eval_runner.noise.noisy)[0].score
    except REFUSALS:
        return False
    return abs(score - base.score) <= 4 * (eval_runner.noise.sigma or 0)


def _noise_advice(eval_runner: EvalRunner, score: float, best: float | None) -> str:
    rule = eval_runner.rule(score)
    if (gain := detectable_gain(eval_runner.noise, rule)) is None or gain <= rule.min_gain:
        return ""
    if gain <= COARSE * abs(score) and (best is None or gain < abs(best - score)):
        return ""
    return render("messages/noisy.md", gain=gain, score=score, runs=rule.max_runs)

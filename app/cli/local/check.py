"""Trying an agent's eval without a coder."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from enum import StrEnum
from typing import Self

from tenet.config.models import Agent
from tenet.errors import ConfigError, TenetError
from tenet.judge.judge import Judge
from tenet.judge.preflight import Preflight, preflight
from tenet.languages.ci.steps import Steps
from tenet.publish.destination import BaseCommit
from tenet.records import Record
from tenet.run.assemble import JudgeInputs, find_recipe, open_judge
from tenet.run.context import Listener, Progress
from tenet.run.recipe.readiness import CountedGuard, readiness, steps_in_use
from tenet.run.recipe.tried import NO_RECIPE, TriedRecipe
from tenet.stop import Stop
from tenet.store import leases
from tenet.store.memos import Memos

from .context import Local
from .freeze import freeze_eval


class Health(StrEnum):
    READY = "ready"
    INCOMPLETE = "incomplete"  # it can run, but not all of the project's tests guard it
    CEILING = "ceiling"
    BROKEN = "broken"
    MISCONFIGURED = "misconfigured"


class Checkup(Record):
    agent: str
    status: Health
    message: str = ""
    metric: str = ""
    base: str = ""
    score: float | None = None
    unit: str = ""
    deterministic: bool | None = None
    repeats: int = 0  # how often a deterministic eval has repeated a score
    noise: float | None = None  # the standard deviation of one run
    headroom: float | None = None  # None where the best possible score is not known
    seconds: float | None = None
    failing: tuple[str, ...] = ()
    guards: tuple[CountedGuard, ...] = ()
    passing: int = 0  # distinct tests, over all guards
    doubts: tuple[str, ...] = ()  # why it is not ready
    recipe: Steps = Steps()  # the commands that are used, and those that were left out
    advice: tuple[str, ...] = ()
    head_score: float | None = None
    head_verdict: str = ""

    def doubting(self, doubts: tuple[str, ...]) -> Self:
        status = Health.INCOMPLETE if doubts and self.status is Health.READY else self.status
        return self.replace(status=status, doubts=tuple(dict.fromkeys([*self.doubts, *doubts])))


def check(
    local: Local, name: str, listener: Listener, stop: Stop, base: str = "", head: str = ""
) -> Checkup:
    """With `head`, also measure that commit against the base, as before a delivery."""
    recipe = NO_RECIPE
    try:
        loaded = local.files.load(name)
        start = BaseCommit(_commit(local, base), base) if base else local.base_of(loaded.agent)
        missing = local.missing_contents(loaded.agent.name, start.commit)
        recipe = local_recipe(local, loaded.agent, start.commit, listener, stop)
        with _judge(local, loaded.agent, start.commit, recipe, listener, stop) as judge:
            found = preflight(judge)
            checkup = _checkup(judge, found, start, (*loaded.warnings, *start.notes, *missing))
            checkup = _with_tests(checkup, judge, recipe, bool(missing))
            if not head:
                return checkup
            verdict = judge.confirm(found.base, _commit(local, head))
            after = verdict.comparison and verdict.comparison.after
            return checkup.replace(head_score=after, head_verdict=verdict.reason)
    except TenetError as error:
        status = Health.MISCONFIGURED if isinstance(error, ConfigError) else Health.BROKEN
        return Checkup(
            agent=name, status=status, message=str(error), recipe=recipe, doubts=recipe.doubts
        )


def local_recipe(
    local: Local, agent: Agent, base: str, listener: Listener, stop: Stop, again: bool = False
) -> TriedRecipe:
    subject, progress = _inputs(local, agent, base), lambda text: listener(Progress(text))
    with _lease(local, agent, stop) as lease, stop.allowed():
        return find_recipe(subject, local.mirror, local.host, Memos(lease), progress, again)


@contextmanager
def _judge(
    local: Local, agent: Agent, base: str, recipe: TriedRecipe, listener: Listener, stop: Stop
) -> Iterator[Judge]:
    """A judge with no coder."""
    subject = replace(_inputs(local, agent, base), recipe=recipe)
    with (
        _lease(local, agent, stop) as lease,
        open_judge(
            subject, local.mirror, local.host, Memos(lease), lambda text: listener(Progress(text))
        ) as (_, judge),
        stop.allowed(),
    ):
        yield judge


def _inputs(local: Local, agent: Agent, base: str) -> JudgeInputs:
    return JudgeInputs(agent, base, freeze_eval(local.checkout, local.mirror, agent, base))


def _lease(local: Local, agent: Agent, stop: Stop) -> AbstractContextManager[leases.Lease]:
    """In a sandbox, a check can work beside a run of the same agent."""
    held = f"check:{agent.name}" if local.host.sandboxed else agent.name
    return leases.hold(local.store, local.repository_id, held, stop)


def _with_tests(checkup: Checkup, judge: Judge, recipe: TriedRecipe, missing: bool) -> Checkup:
    tests = readiness(judge, recipe, missing)
    steps = steps_in_use(judge, recipe)
    counted = checkup.replace(guards=tests.guards, passing=tests.passing, recipe=steps)
    return counted.doubting(tests.doubts)


def _checkup(judge: Judge, found: Preflight, base: BaseCommit, notes: tuple[str, ...]) -> Checkup:
    agent, score = judge.rules.agent, found.base.score
    room = None if found.best is None else max(0, agent.sign * (found.best - score))
    return Checkup(
        agent=agent.name,
        status=Health.CEILING if found.ceiling else Health.READY,
        message=found.ceiling and f"{found.ceiling}, so a run stops at once. Make the eval harder.",
        metric=agent.agent.metric,
        base=f"{base.branch} ({base.commit[:8]})",
        score=score,
        unit=found.reading.unit,
        deterministic=found.sigma is None,
        repeats=judge.eval_runner.noise.repeats,
        noise=found.sigma or 0,
        headroom=0 if found.ceiling else room,
        seconds=round(found.seconds, 3),
        failing=found.reading.failing,
        advice=(*notes, *found.advice),
    )


def _commit(local: Local, name: str) -> str:
    if name.startswith("-") or not (commit := local.checkout.copy(local.mirror, name.strip())):
        raise ConfigError(f"This checkout has no commit {name}. Fetch it first: git fetch")
    return commit

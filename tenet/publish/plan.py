"""Freezing everything that a run depends on."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from ..config.load import Loaded
from ..records import Plan, Request, Round
from ..run.build.placing import without_checks
from ..run.checkpoints import Checkpoints, Ended, start_bundle, store_plan
from ..store.runs import BranchHistory, RunLog
from ..workspace.git.mirror import Mirror
from .branch import Branch, HoldsPurged, carry_over, choose_branch, without_hold
from .lineage import anchored


@dataclass(frozen=True)
class Start:
    base: str
    base_branch: str
    eval_commit: str
    tip_of: Callable[[str], str | None]  # where a branch stands, with its commits in the mirror
    notes: tuple[str, ...] = ()
    branch: Branch | None = None  # where the caller knows more than the commits tell


def start_run(log: RunLog, mirror: Mirror, loaded: Loaded, request: Request, start: Start) -> Plan:
    agent = loaded.agent
    history = log.history(agent.name, start.base_branch)
    branch = start.branch or choose_branch(mirror, agent.name, start.base, start.tip_of, history)
    first, notes = _first_commit(log, mirror, start.base, branch, history)
    first = anchored(mirror, start.base, first)
    rounds = request.rounds or agent.agent.rounds
    plan = Plan(
        agent=agent,
        rounds=rounds,
        budget_usd=agent.budget_for(rounds) if request.budget_usd is None else request.budget_usd,
        task="" if request.from_spec else request.task,
        base=start.base,
        base_branch=start.base_branch,
        start=first,
        eval_commit=start.eval_commit,
        branch=branch.name,
        branch_tip=branch.tip,
        notes=tuple(dict.fromkeys((*loaded.warnings, *start.notes, *branch.notes, *notes))),
    )
    store_plan(log, mirror, plan, first)
    return plan


def _first_commit(
    log: RunLog, mirror: Mirror, base: str, branch: Branch, history: BranchHistory
) -> tuple[str, tuple[str, ...]]:
    """The branch's start, or what the last run won on top of it and did not deliver."""
    first = without_checks(mirror, base, branch.start)
    stood = without_checks(mirror, base, without_hold(mirror, branch.tip or first))
    won = undelivered(log, mirror, branch.settled)
    if won and (first == base or mirror.is_ancestor(stood, won)):
        with suppress(HoldsPurged):
            carried, notes = carry_over(mirror, won, base, history)
            return carried or first, notes
    return first, ()


def move(log: RunLog, mirror: Mirror, plan: Plan, rounds: list[Round]) -> None:
    """Give a run another plan, and these rounds other commits. One that ended plays no more."""
    if result := log.result():
        Checkpoints(log).put(Ended(reason=result.stop_reason, message=result.message))
    bundled, head = [], plan.start
    for round in rounds:
        bundled.append((round, mirror.bundle(head, round.commit or head)))
        head = round.commit or head
    log.reopen(plan, start_bundle(mirror, plan, plan.start), bundled)


def undelivered(log: RunLog, mirror: Mirror, settled: bool = False) -> str | None:
    """What the last run won and could not deliver: it was killed, unconfirmed or not pushed."""
    previous = log.previous()
    if not (previous and (plan := previous.plan()) and mirror.resolve(plan.base)):
        return None
    if (result := previous.result()) and not (result.unconfirmed or previous.failed()):
        return None
    if settled and plan.branch_tip and plan.start != plan.base:
        return None  # it stands on what was turned down
    mirror.unbundle(previous.bundles())
    # Not what stood on the branch: if that is gone, somebody wanted it gone.
    carried = None if plan.branch_tip else plan.start
    return next((r.commit for r in reversed(previous.rounds()) if r.commit), carried)

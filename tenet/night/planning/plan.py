"""A night's plan and expected cost: made before anything is spent, and again as results arrive."""

import time
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from sqlalchemy.orm import Session

from ...config.load import AgentFiles
from ...config.models import Agent
from ...errors import ConfigError
from ...model.client import check_model
from ...model.prices import Pricing
from ...records import Cap, Round
from ...run.context import Host
from ...settings import Settings
from ...store import preferences, runs
from ...store.ledger import RemainingBudget, month_caps, tightest
from ...store.tables import RunRow, RunStatus
from ...text import counted, listing, render
from ...workspace.files import digest
from ..config import night_table, with_preferences
from ..learning.tuples import gain_of
from ..nights import Night, NightKind, NightRequest, PlannedRun
from ..planner import PRIOR_USD, CandidateAgent, PastRound, RoundAllocation, TimeLeft, allocate
from .candidates import CandidateAgents, FilesChanged

TURNED_OFF = "it is turned off in the repository's settings"


def plan_night(
    session: Session,
    repository_id: int,
    night: Night,
    agents: Sequence[Agent],
    files_changed: FilesChanged,
) -> str:
    """Plan a run for each agent that is not asleep or skipped, and share out the rounds."""
    candidates = CandidateAgents(session, repository_id, agents, files_changed)
    for agent in agents:
        if agent.name not in night.skipped:
            _add_planned_run(night, agent, candidates.of(agent))
    night.rounds = night.order.rounds or sum(
        planned.candidate.share for planned in night.planned_runs
    )
    room = remaining_budget(session, repository_id, night.agents_caps(0))  # no night has the id 0
    plan = replan(session, night, room)
    night.planned_runs.sort(key=lambda planned: list(plan).index(planned.name))
    for planned in night.planned_runs:
        planned.take(plan[planned.name])
    return _summary(plan, room)


def replan(session: Session, night: Night, room: RemainingBudget) -> dict[str, RoundAllocation]:
    """Share the remaining rounds, dollars and time among the unfinished agents, the best first."""
    live, left = [], night.rounds
    for planned in night.planned_runs:
        rounds = runs.rounds_of(session, planned.run_id) if planned.run_id else []
        run = session.get_one(RunRow, planned.run_id) if planned.run_id else None
        if planned.closed or (run and run.status == RunStatus.FINISHED):
            left -= len(rounds)
        else:
            live.append(candidate := _with_tonights_rounds(planned, rounds))
            left -= candidate.played
    time_left = TimeLeft(night.seconds_left, Settings().concurrent_runs)
    allocations = allocate(live, left, room.usd, night.price_share, time_left)
    return {allocation.agent: allocation for allocation in allocations}


def remaining_budget(session: Session, repository_id: int, caps: Iterable[Cap]) -> RemainingBudget:
    """What is left under the tightest of these caps and the monthly ones."""
    return tightest(session, [*caps, *month_caps(session, repository_id, time.time())])


def _add_planned_run(night: Night, agent: Agent, candidate: CandidateAgent) -> None:
    if candidate.skipped:
        night.skipped[agent.name] = (
            f"{candidate.asleep}; it runs again once its files change, or a related agent gains"
        )
        return
    # A swarm gives each agent a run, where the rounds suffice.
    owed = max(candidate.first_rounds, 1 if night.order.kind is NightKind.SWARM else 0)
    budget = night.budget_usd if agent.agent.budget_usd is None else agent.agent.budget_usd
    night.planned_runs.append(
        PlannedRun(candidate=replace(candidate, owed=owed), sign=agent.sign, budget_usd=budget)
    )


def _with_tonights_rounds(planned: PlannedRun, rounds: Sequence[Round]) -> CandidateAgent:
    """The planned run's agent, with tonight's rounds added to its history."""
    was = planned.candidate
    new = [
        PastRound(
            gain_of(r, planned.sign), r.cost_usd + r.saved_usd if was.paid else r.seconds, r.seconds
        )
        for r in rounds
    ]
    return replace(
        was,
        trials=(*was.trials, *new),
        played=max(planned.claimed, len(rounds)),
        idle_days=0 if rounds else was.idle_days,
        started=planned.run_id is not None,
    )


def _summary(plan: dict[str, RoundAllocation], room: RemainingBudget) -> str:
    given = [allocation.rounds for allocation in plan.values() if allocation.rounds]
    short = [name for name, allocation in plan.items() if allocation.unaffordable]
    lack = f". {room}, too little for a round of {listing(short)}" if short else ""
    slow = [name for name, allocation in plan.items() if allocation.too_slow]
    lack += f". The deadline leaves no time for a round of {listing(slow)}" if slow else ""
    return f"{counted(sum(given), 'round')} for {counted(len(given), 'agent')}{lack}"


@dataclass(frozen=True)
class CostEstimate:
    expected_usd: float = 0
    most_usd: float = 0


@dataclass(frozen=True)
class NightCost:
    total: CostEstimate
    agents: dict[str, CostEstimate]
    price_share: float = 1
    left_out: dict[str, str] = field(default_factory=dict)  # why an agent would get no round

    def of(self, name: str) -> CostEstimate:
        return self.agents.get(name, CostEstimate())

    @property
    def method(self) -> str:
        return render("messages/init_cost.md", round_usd=PRIOR_USD * self.price_share)


def night_cost(
    session: Session, repository_id: int, files: AgentFiles, idle: Collection[str]
) -> NightCost:
    """`idle` agents will stop before their first round. Their rounds then go to the others."""
    agents = []
    for name in files.names:
        with suppress(ConfigError):  # the night skips it too
            agents.append(files.load(name).agent)
    if not (agents := [agent for agent in agents if agent.name not in idle]):
        return NightCost(CostEstimate(), {})
    chosen = preferences.of_repository(session, repository_id)
    table = with_preferences(night_table(files.defaults), chosen)
    night = Night(order=NightRequest(dry=True), config=table)
    plan_night(session, repository_id, night, agents, files_changed=lambda *_: False)
    costs = {
        planned.name: CostEstimate(
            round(planned.expected_usd, 2), min(planned.budget_usd, night.budget_usd)
        )
        for planned in night.planned_runs
        if planned.candidate.paid
    }
    total = CostEstimate(round(night.expected_usd, 2), night.budget_usd)
    left_out = {it.name: it.reason for it in night.planned_runs if not it.rounds}
    return NightCost(total, costs, night.price_share, left_out)


def agent_digest(agent: Agent) -> str:
    return digest(agent.model_dump_json())


def check_start(agent: Agent, host: Host) -> None:
    """Raises where the agent's run would lack a key, a price or a secret."""
    host.named(agent, "workspace", agent.workspace.secrets)
    if agent.coder.command:
        host.named(agent, "coder", agent.coder.secrets)
    else:
        check_model(host.settings, agent.coder.model)


def check_price(agent: Agent, settings: Settings) -> None:
    """Raises for a model with no known price, which a run refuses."""
    if not agent.coder.command:
        Pricing.of(settings, agent.coder.model)

"""What the store says of each agent, for the planner: its record, and whether it is awake."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from sqlalchemy.orm import Session

from ...config.models import Agent
from ...records import Plan, StopReason
from ...store import preferences, runs
from ...store.tables import RunRow
from ..learning import queries
from ..learning.tuples import BranchStatus
from .belief import PastRound
from .planner import REMEMBERED, Candidate

LOOK_BACK = 20  # runs
FilesChanged = Callable[[Agent, Plan], bool]  # since the run that had this plan


@dataclass(frozen=True)
class Candidates:
    session: Session
    repository_id: int
    agents: Sequence[Agent]
    files_changed: FilesChanged

    def of(self, agent: Agent) -> Candidate:
        paid = not agent.coder.command
        past = queries.of_agent(self.session, self.repository_id, agent.name, REMEMBERED)
        trials = [
            PastRound((t.reward or 0) * t.won, t.cost_usd if paid else t.seconds) for t in past
        ]
        fresh = Candidate(agent.name, agent.agent.rounds, paid, tuple(trials))
        if (last := next(filter(_had_its_chance, self._runs(agent)), None)) is None:
            return fresh
        idle = max(0.0, time.time() - last.created_at) / 86_400
        at_top = _stopped_at_top(last) and last.fate not in (
            BranchStatus.CLOSED,
            BranchStatus.REVERTED,
        )
        known = replace(fresh, idle_days=idle, at_ceiling=at_top)
        return replace(known, news=self._news(agent, last)) if known.asleep else known

    def _runs(self, agent: Agent) -> Sequence[RunRow]:
        return runs.newest_of(self.session, self.repository_id, agent.name, LOOK_BACK)

    def _news(self, agent: Agent, last: RunRow) -> str:
        """What has happened since its last run that should wake it."""
        then = Plan.model_validate(last.plan)
        chosen = preferences.of_repository(self.session, self.repository_id).model
        overridden = agent.coder.model_copy(update={"model": chosen})
        if then.agent not in (agent, agent.model_copy(update={"coder": overridden})):
            return "its agent file changed"
        if self.files_changed(agent, then):
            return "its files changed"
        for other in self.agents:
            wanted = [t for t in other.context_scope.produces if _consumes(agent, t)]
            if wanted and other is not agent and self._gained(other, last.created_at):
                return f"{other.name} produced {wanted[0]}"
        return ""

    def _gained(self, agent: Agent, since: float) -> bool:
        stood = (BranchStatus.OFFERED, BranchStatus.MERGED)
        return any(
            run.fate in stood and (run.finished_at or 0) > since and _kept_a_round(run)
            for run in self._runs(agent)
        )


def _had_its_chance(run: RunRow) -> bool:
    """A run that an outage or a budget ended before its first round has used up no news."""
    return bool(run.plan and run.result and (run.result["rounds"] or _stopped_at_top(run)))


def _stopped_at_top(run: RunRow) -> bool:
    result = run.result or {}
    at_top = result.get("stop_reason") in (StopReason.CEILING, StopReason.COMPLETE)
    return at_top and bool(result["branch"] or result["head"] == result["base"])


def _kept_a_round(run: RunRow) -> bool:
    return any(round["commit"] for round in (run.result or {}).get("rounds", ()))


def _consumes(agent: Agent, topic: str) -> bool:
    return any(fnmatchcase(topic.lower(), p.lower()) for p in agent.context_scope.consumes)

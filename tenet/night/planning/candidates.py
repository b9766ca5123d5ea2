"""What the planner needs to know of each agent: its past rounds, and whether it is asleep."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from sqlalchemy.orm import Session

from ...config.load import require_paths
from ...config.models import Agent
from ...judge.builtin import builtin_of
from ...judge.durations import Durations
from ...judge.evalfiles import eval_files
from ...judge.scope import Scope
from ...records import Plan, StopReason
from ...store import preferences, runs
from ...store.tables import MemoRow, RunRow
from ...workspace.files import is_under
from ...workspace.git.mirror import Mirror
from ...workspace.project import Project
from ..learning import queries
from ..learning.tuples import BranchStatus
from ..planner import REMEMBERED, CandidateAgent, PastRound

LOOK_BACK = 20  # runs
FilesChanged = Callable[[Agent, Plan], bool]  # since the run that had this plan


@dataclass(frozen=True)
class CandidateAgents:
    session: Session
    repository_id: int
    agents: Sequence[Agent]
    files_changed: FilesChanged

    def of(self, agent: Agent) -> CandidateAgent:
        paid = not agent.coder.command
        past = queries.of_agent(self.session, self.repository_id, agent.name, REMEMBERED)
        trials = [
            PastRound(
                (t.reward or 0) * t.won, t.cost_usd + t.saved_usd if paid else t.seconds, t.seconds
            )
            for t in past
        ]
        took = Durations.of(
            MemoRow.get(self.session, self.repository_id, Durations.key(agent.name))
        )
        fresh = CandidateAgent(
            agent.name,
            agent.agent.rounds,
            paid,
            tuple(trials),
            measure_seconds=took.eval + took.guards,
        )
        if (last := next(filter(_played_or_hit_ceiling, self._runs(agent)), None)) is None:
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
        """What has changed since the agent's last run that makes it worth running again."""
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


def _played_or_hit_ceiling(run: RunRow) -> bool:
    """False for a run that an outage or a budget ended before its first round."""
    return bool(run.plan and run.result and (run.result["rounds"] or _stopped_at_top(run)))


def _stopped_at_top(run: RunRow) -> bool:
    result = run.result or {}
    at_top = result.get("stop_reason") in (StopReason.CEILING, StopReason.COMPLETE)
    return at_top and bool(result["branch"] or result["head"] == result["base"])


def _kept_a_round(run: RunRow) -> bool:
    return any(round["commit"] for round in (run.result or {}).get("rounds", ()))


def _consumes(agent: Agent, topic: str) -> bool:
    return any(fnmatchcase(topic.lower(), p.lower()) for p in agent.context_scope.consumes)


@dataclass(frozen=True)
class AgentInputs:
    mirror: Mirror
    scope: Scope
    base: str
    eval_commit: str
    eval_paths: tuple[str, ...]

    @classmethod
    def of(cls, agent: Agent, mirror: Mirror, base: str, eval_commit: str) -> "AgentInputs":
        """Raises ConfigError where the agent file names something that is not there."""
        entries = mirror.entries(eval_commit)
        require_paths(agent, entries)
        project = Project.of(mirror, entries, agent.workspace.workdir)
        files = eval_files(agent, project, builtin_of(agent, project))
        return cls(mirror, Scope(agent), base, eval_commit, (*files.own, *files.hidden))

    def changed_since(self, run: Plan) -> bool:
        if not self.mirror.resolve(run.base):
            return True
        # Journals and the other agents' files change all the time, and give it nothing new.
        code = [p for p in self._changes(run.base, self.base) if not is_under(p, ".tenet")]
        old_eval = run.eval_commit if self.mirror.resolve(run.eval_commit) else run.base
        return any(path in self.scope for path in code) or any(
            is_under(path, *self.eval_paths) for path in self._changes(old_eval, self.eval_commit)
        )

    def _changes(self, old: str, new: str) -> list[str]:
        return [entry.path for entry in self.mirror.changes(old, new)]

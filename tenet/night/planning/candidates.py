"""What the store and the repository say of each agent, for the planner."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from sqlalchemy.orm import Session

from ...agents.records import Plan, StopReason
from ...config.models import Agent
from ...errors import ConfigError
from ...judge.builtin import builtin_of
from ...judge.evalfiles import eval_files
from ...judge.scope import Scope
from ...store import preferences, runs
from ...store.ledger import month_caps, tightest
from ...store.tables import RunRow
from ...text import counted, listing
from ...workspace.files import is_under
from ...workspace.mirror import Mirror
from ...workspace.project import Project
from ..backend import Backend
from ..learning.mining import own_tuples
from ..learning.tuples import BranchStatus
from ..state import Kind, Night, Seat
from .belief import Trial
from .pace import replan
from .planner import REMEMBERED, Candidate, why_skipped

LOOK_BACK = 20  # runs
TURNED_OFF = "it is turned off in the repository's settings"


@dataclass(frozen=True)
class Roster:
    session: Session
    repository_id: int
    agents: Sequence[Agent]
    changed: Callable[[Agent, Plan], bool]  # whether its files have, since that run

    def seat(self, night: Night, agent: Agent) -> None:
        candidate = self._candidate(agent)
        if candidate.skipped:
            night.skipped[agent.name] = why_skipped(candidate)
            return
        # A swarm gives each agent a run, where the rounds suffice.
        owed = max(candidate.audition, int(night.order.kind is Kind.SWARM))
        own = agent.agent.budget_usd
        budget = night.budget_usd if own is None else own
        night.seats.append(
            Seat(candidate=replace(candidate, owed=owed), sign=agent.sign, budget_usd=budget)
        )

    def plan(self, night: Night) -> str:
        """Share the night among its seats, before anything is spent."""
        night.rounds = night.order.rounds or sum(seat.candidate.share for seat in night.seats)
        months = month_caps(self.session, self.repository_id, time.time())
        room = tightest(self.session, [*night.agents_caps(0), *months])
        plan = replan(self.session, night, room)
        night.seats.sort(key=lambda seat: list(plan).index(seat.candidate.name))
        for seat in night.seats:
            seat.take(plan[seat.candidate.name])
        given = [seat.rounds for seat in night.seats if seat.rounds]
        short = [name for name, allotment in plan.items() if allotment.unaffordable]
        lack = f". {room}, too little for a round of {listing(short)}" if short else ""
        return f"{counted(sum(given), 'round')} for {counted(len(given), 'agent')}{lack}"

    def _candidate(self, agent: Agent) -> Candidate:
        paid = not agent.coder.command
        past = own_tuples(self.session, self.repository_id, agent.name, REMEMBERED)
        trials = [Trial((t.reward or 0) * t.won, t.cost_usd if paid else t.seconds) for t in past]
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
        then = Plan.model_validate(last.plan)
        chosen = preferences.of_repository(self.session, self.repository_id).model
        overridden = agent.coder.model_copy(update={"model": chosen})
        if then.agent not in (agent, agent.model_copy(update={"coder": overridden})):
            return "its agent file changed"
        if self.changed(agent, then):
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


def files_changed(backend: Backend, agent: Agent, then: Plan) -> bool:
    mirror, scope = backend.mirror, Scope(agent)
    if not mirror.resolve(then.base):
        return True
    base, evals = backend.commits_of(agent)
    # Journals and the other agents' files change all the time, and give it nothing new.
    changed = [e.path for e in mirror.changes(then.base, base) if not is_under(e.path, ".tenet")]
    old = then.eval_commit if mirror.resolve(then.eval_commit) else then.base
    edited = [entry.path for entry in mirror.changes(old, evals)]
    own = _eval_of(agent, mirror, evals) if edited else ()
    return any(path in scope for path in changed) or any(is_under(path, *own) for path in edited)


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


def _eval_of(agent: Agent, mirror: Mirror, commit: str) -> tuple[str, ...]:
    entries = mirror.entries(commit)
    project = Project.of(mirror, entries, agent.workspace.workdir)
    try:
        files = eval_files(agent, project, builtin_of(agent, project))
    except ConfigError:
        return (".",)  # its run will say what is wrong
    return (*files.own, *files.hidden)

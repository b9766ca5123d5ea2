"""What a repository's page shows of its agents, its spending and its nights."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy.orm import Session

from ..night.config import with_preferences
from ..night.nights import Night
from ..night.report import NightReport, Scorecard, last_night, scorecard, tonight
from ..service import stopping
from ..store import browse, ledger, preferences
from ..store.preferences import RepositoryPreferences
from ..store.tables import RepositoryRow
from .agent_files import AgentEntry, RepositoryAgents
from .charts import Trend
from .form_values import upcoming
from .runs import RunView

ROUNDS_CHARTED = 60


@dataclass(frozen=True)
class Overview:
    chosen: RepositoryPreferences
    refusal: str  # why no run may start
    totals: Scorecard
    spent_usd: float
    cap_usd: float
    cap_is_shared: bool  # it is the installation's
    last_night: NightReport | None
    tonight: Night
    next_night_at: float | None
    time_zone: str

    @classmethod
    def of(cls, session: Session, repository: RepositoryRow, files: RepositoryAgents) -> "Overview":
        id = repository.id
        chosen = preferences.of_repository(session, id)
        shared_cap, own_cap = ledger.month_caps(session, id, time.time())
        planned = [each.agent for each in files.agents if each.agent and not each.agent.builds]
        night = with_preferences(files.night, chosen)
        is_scheduled = files.agents and repository.github_id and not repository.dormant
        ahead = upcoming(night.schedule, night.timezone, 1) if is_scheduled else []
        return cls(
            chosen=chosen,
            refusal=stopping.refusal(session, id, ""),
            totals=scorecard(session, id),
            spent_usd=ledger.spent_this_month(session, id),
            cap_usd=min(shared_cap.usd, own_cap.usd),
            cap_is_shared=shared_cap.usd < own_cap.usd,
            last_night=last_night(session, id),
            tonight=tonight(session, id, planned),
            next_night_at=ahead[0] if ahead else None,
            time_zone=night.timezone,
        )


def trend(session: Session, repository_id: int, agent: str) -> Trend | None:
    rounds = browse.latest_rounds(session, repository_id, agent, ROUNDS_CHARTED)
    return Trend.of(rounds) if rounds else None


def former_agents(files: RepositoryAgents, runs: Sequence[RunView]) -> list[AgentEntry]:
    """Agents that have runs, but whose file is gone or can't be read just now."""
    known = {each.name for each in files.agents}
    plans = [run.plan for run in runs if run.row.agent not in known and not run.request.from_spec]
    newest = {plan.agent.name: plan.agent for plan in reversed(plans) if plan}
    return [AgentEntry(name, agent, former=True) for name, agent in newest.items()]

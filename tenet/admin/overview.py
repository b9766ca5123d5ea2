"""What a repository's page shows of its agents, its spending and its nights."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy.orm import Session

from ..config.models import Agent
from ..errors import ConfigError
from ..night.config import NightTable, surveyed_table, with_preferences
from ..night.learning.tuples import BranchStatus
from ..night.nights import Night
from ..night.outcomes import RunSummary, by_id
from ..night.planning.plan import agent_digest, check_price, check_start
from ..night.report import LastNight, NightReport, Scorecard, last_nights, scorecard, tonight
from ..records import Plan
from ..run.context import Host
from ..service import stopping
from ..service.attention import Attention, needs_attention
from ..store import browse, ledger, preferences
from ..store.preferences import RepositoryPreferences
from ..store.tables import RepositoryRow
from .agent_files import AgentEntry, RepositoryAgents
from .charts import Trend
from .form_values import upcoming

ROUNDS_CHARTED = 60


@dataclass(frozen=True)
class MonthMeter:
    """The monthly budget that has the least left, and all that was spent under it."""

    spent_usd: float
    cap_usd: float
    is_shared: bool  # it is the installation's
    own_usd: float  # the repository's part

    @classmethod
    def of(cls, session: Session, repository_id: int) -> "MonthMeter":
        shared, own = ledger.month_caps(session, repository_id, time.time())
        cap = ledger.tightest(session, [own, shared]).cap
        spent, own_usd = (ledger.spent_under(session, each.scope) for each in (cap, own))
        return cls(spent, cap.usd, cap is shared, own_usd)


@dataclass(frozen=True)
class Overview:
    chosen: RepositoryPreferences
    refusal: str  # why no run may start
    attention: Attention
    totals: Scorecard
    month: MonthMeter
    last_night: LastNight | None
    report: NightReport | None  # of that night
    tonight: Night
    next_night_at: float | None
    time_zone: str

    @classmethod
    def of(
        cls, session: Session, repository: RepositoryRow, files: RepositoryAgents, host: Host
    ) -> "Overview":
        id = repository.id
        chosen, last = preferences.of_repository(session, id), last_nights(session, [id]).get(id)
        night = with_preferences(files.night, chosen)
        is_scheduled = files.agents and repository.github_id and not repository.dormant
        ahead = upcoming(night.schedule, night.timezone, 1) if is_scheduled else []
        faults = {each.name: _fault(each, repository, host, last) for each in files.agents}
        agents = [each.agent for each in files.agents if each.agent]
        return cls(
            chosen=chosen,
            refusal=stopping.refusal(session, id, ""),
            attention=needs_attention(session, id),
            totals=scorecard(session, id),
            month=MonthMeter.of(session, id),
            last_night=last,
            report=NightReport.of(session, last.night) if last else None,
            tonight=tonight(session, id, agents, files.night, faults),
            next_night_at=ahead[0] if ahead else None,
            time_zone=night.timezone,
        )


def _fault(entry: AgentEntry, repository: RepositoryRow, host: Host, last: LastNight | None) -> str:
    """Why the agent can't start. Empty if nothing is known against it."""
    if (agent := entry.agent) is None:
        return entry.fault
    try:
        if repository.github_id:
            check_start(agent, host)
        else:  # a checkout's keys are in the shell that runs `tenet nightly`
            check_price(agent, host.settings)
    except ConfigError as error:
        return str(error)
    return _last_nights_fault(agent, last.night) if last else ""


def _last_nights_fault(agent: Agent, night: Night) -> str:
    """The page has no clone, so only a night can tell that the agent names a missing file."""
    if night.lacking_files.get(agent.name) != agent_digest(agent):
        return ""
    return f"unless this was mended since the last night: {night.skipped[agent.name]}"


def time_zone(session: Session, repository_id: int) -> str:
    """That of the repository's schedule, for a page that does not read its files."""
    table = surveyed_table(session, repository_id) or NightTable()
    return with_preferences(table, preferences.of_repository(session, repository_id)).timezone


def trend(session: Session, repository_id: int, agent: str) -> Trend | None:
    if not (rounds := browse.latest_rounds(session, repository_id, agent, ROUNDS_CHARTED)):
        return None
    runs = by_id(session, list({each.run_id for each in rounds})).values()
    return Trend.of(rounds, {run.row.id: _base_score(run) for run in runs if not _stands(run)})


def _stands(run: RunSummary) -> bool:
    """As in the scorecard, a confirmed gain counts until it is closed, withdrawn or reverted."""
    return run.row.fate in (None, BranchStatus.OFFERED, BranchStatus.MERGED)


def _base_score(run: RunSummary) -> float | None:
    score: float | None = (run.row.result or {}).get("baseline")
    return score


def former_agents(files: RepositoryAgents, runs: Sequence[RunSummary]) -> list[AgentEntry]:
    """Agents that have runs, but whose file is gone or can't be read just now."""
    known = {each.name for each in files.agents}
    rows = [run.row for run in runs if run.row.agent not in known and not run.request.from_spec]
    plans = [Plan.model_validate(row.plan) for row in reversed(rows) if row.plan]
    newest = {plan.agent.name: plan.agent for plan in plans}
    return [AgentEntry(name, agent, former=True) for name, agent in newest.items()]

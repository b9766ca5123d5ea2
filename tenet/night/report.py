"""A night's report, tonight's plan, and the scorecard of all results so far."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from ..config.models import Agent
from ..records import Record, Result
from ..store import preferences
from ..store.tables import NightRow, RepositoryRow, TallyRow
from ..text import columns, dollars, number, savings
from .config import NightTable, surveyed_table, with_preferences
from .learning import queries
from .nights import Night, NightRequest
from .outcomes import RunOutcome, by_id
from .planner import PLATEAU
from .planning.plan import TURNED_OFF, plan_night

COLUMNS = ["Agent", "Rounds", "Kept", "Signal", "Gain", "Cost", "Cost per merged PR"]
STEP_TITLES = {
    "health": "Checking that Tenet can run",
    "tuples": "Reading earlier results",
    "context": "Reading the README and the history",
    "backlog": "Reading the backlog",
    "linear": "Reading Linear's issues",
    "plan": "Planning the runs",
    "head": "Learning from the results",
}


@dataclass(frozen=True)
class NightReport:
    night: Night
    results: dict[int, Result]  # by run
    outcomes: dict[int, RunOutcome]  # also of those under way

    @classmethod
    def of(cls, session: Session, night: Night) -> "NightReport":
        runs = by_id(session, night.run_ids)
        results = {id: run.result for id, run in runs.items() if run.result}
        return cls(night, results, {id: run.outcome for id, run in runs.items()})

    @property
    def failed_steps(self) -> dict[str, str]:
        return _failed_steps(self.night)

    @property
    def cost_usd(self) -> float:
        return round(sum(result.cost_usd for result in self.results.values()), 6)

    @property
    def saved_usd(self) -> float:
        return round(sum(result.saved_usd for result in self.results.values()), 6)

    def as_json(self, pull_requests: dict[int, str | None]) -> dict[str, Any]:
        night, planned = self.night, {"rounds", "expected_usd", "reason"}
        return {
            "runs": [
                result.model_dump(mode="json") | {"pull_request": pull_requests.get(id)}
                for id, result in self.results.items()
            ],
            "plan": [{"agent": s.name} | s.model_dump(include=planned) for s in night.planned_runs],
            "backlog": [build.name for build in night.builds],
            "skipped": [{"name": name, "reason": why} for name, why in night.skipped.items()],
            "steps": [{"name": name} | step.model_dump() for name, step in night.steps.items()],
            "budget_usd": night.budget_usd,
            "expected_usd": night.expected_usd,
            "cost_usd": self.cost_usd,
            "batch": night.batch,
            "saved_usd": self.saved_usd,
        }


@dataclass(frozen=True)
class LastNight:
    night: Night
    began: float
    problem: str  # why it could not go on, or waits
    retry_at: float | None  # set while it waits

    @property
    def troubles(self) -> list[str]:
        """What went wrong in it apart from its runs, a sentence each."""
        steps = [f"{title} failed: {text}" for title, text in _failed_steps(self.night).items()]
        agents = [f"{name} can't start: {self.night.skipped[name]}" for name in self.night.faulty]
        return [*filter(None, [self.problem]), *agents, *steps]


def _failed_steps(night: Night) -> dict[str, str]:
    failed = {name: step.text for name, step in night.steps.items() if not step.ok}
    return {STEP_TITLES.get(name, f"The {name}"): text for name, text in failed.items()}


def last_nights(
    session: Session, repository_ids: Collection[int], ended: bool = False
) -> dict[int, LastNight]:
    """Each repository's newest night or swarm that has its plan, or failed before it had one."""
    began = or_(NightRow.problem != "", NightRow.state["deadline"].as_float().is_not(None))
    own = select(NightRow.id).where(NightRow.repository_id == RepositoryRow.id, began)
    own = own.filter_by(due_at=None) if ended else own
    newest = select(own.order_by(NightRow.id.desc()).limit(1).scalar_subquery())
    ids = session.scalars(newest.where(RepositoryRow.id.in_(repository_ids))).all()
    return {
        row.repository_id: LastNight(
            Night.model_validate(row.state),
            row.created_at,
            row.problem,
            row.due_at if row.problem else None,
        )
        for row in session.scalars(select(NightRow).where(NightRow.id.in_(set(ids) - {None})))
    }


def tonight(
    session: Session,
    repository_id: int,
    agents: Sequence[Agent],
    table: NightTable | None = None,
    faults: Mapping[str, str] = {},
) -> Night:
    """Tonight's plan from SQL alone, so it misses changes to a skipped agent's files.

    `faults` says, by name, why an agent can't start.
    """
    chosen = preferences.of_repository(session, repository_id)
    table = table or surveyed_table(session, repository_id) or NightTable()
    night = Night(order=NightRequest(dry=True), config=with_preferences(table, chosen))
    night.faulty = [name for name, why in faults.items() if why and not chosen.is_off(name)]
    night.skipped = {name: faults[name] for name in night.faulty}
    night.skipped |= {agent.name: TURNED_OFF for agent in agents if chosen.is_off(agent.name)}
    plan_night(session, repository_id, night, agents, files_changed=lambda *_: False)
    return night


class ScorecardLine(Record):
    agent: str
    rounds: int = 0
    kept: int = 0
    signal: bool = False  # a gain in its last ten rounds
    gain: float = 0  # in its metric's unit, without what was closed or reverted
    cost_usd: float = 0
    merged: int = 0
    cost_per_merged_usd: float | None = None

    @property
    def cells(self) -> list[str]:
        each = self.cost_per_merged_usd
        return [
            self.agent,
            str(self.rounds),
            str(self.kept),
            "yes" if self.signal else "no",
            number(self.gain),
            dollars(self.cost_usd),
            "-" if each is None else dollars(each),
        ]


class Scorecard(Record):
    agents: tuple[ScorecardLine, ...]
    rounds: int
    kept: int
    keep_rate: float | None
    cost_usd: float
    saved_usd: float = 0

    def line_of(self, agent: str) -> ScorecardLine | None:
        return next((line for line in self.agents if line.agent == agent), None)

    @property
    def footer(self) -> str:
        rate = f"{self.keep_rate or 0:.0%} ({self.kept} of {self.rounds} rounds)"
        return f"Keep rate: {rate}, for {dollars(self.cost_usd)}{savings(self.saved_usd)}"

    @property
    def table(self) -> str:
        rows = [COLUMNS, *(line.cells for line in self.agents)]
        return f"{columns(rows)}\n\n{self.footer}"


def scorecard(session: Session, repository_id: int, names: Iterable[str] = ()) -> Scorecard:
    """Totals of the finished runs. Agents in `names` get a line even if they have had none."""
    tallies = session.scalars(select(TallyRow).filter_by(repository_id=repository_id)).all()
    lines = {name: ScorecardLine(agent=name) for name in names}
    lines |= {t.agent: _line(session, t) for t in tallies if t.rounds or t.cost_usd}
    rounds, kept = sum(t.rounds for t in tallies), sum(t.kept for t in tallies)
    return Scorecard(
        agents=tuple(line for _, line in sorted(lines.items())),
        rounds=rounds,
        kept=kept,
        keep_rate=kept / rounds if rounds else None,
        cost_usd=round(sum(t.cost_usd for t in tallies), 6),
        saved_usd=round(sum(t.saved_usd for t in tallies), 6),
    )


def _line(session: Session, tally: TallyRow) -> ScorecardLine:
    recent = queries.of_agent(session, tally.repository_id, tally.agent, PLATEAU)
    return ScorecardLine(
        agent=tally.agent,
        rounds=tally.rounds,
        kept=tally.kept,
        signal=bool(tally.kept) if tally.agent == queries.BUILDS else any(t.won for t in recent),
        gain=round(tally.gain, 12),
        cost_usd=round(tally.cost_usd, 6),
        merged=tally.merged,
        cost_per_merged_usd=round(tally.cost_usd / tally.merged, 6) if tally.merged else None,
    )

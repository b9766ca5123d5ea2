"""A night as people and programs read it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from ..config.models import Agent
from ..records import Result
from ..store import preferences
from ..store.tables import NightRow, RunRow
from .config import NightTable, surveyed_table, with_preferences
from .planning.plan import TURNED_OFF, plan_night
from .state import Night, NightRequest


@dataclass(frozen=True)
class NightReport:
    night: Night
    results: dict[int, Result]  # by run

    @classmethod
    def of(cls, session: Session, night: Night) -> "NightReport":
        stored = {id: session.get_one(RunRow, id).result for id in sorted(night.run_ids)}
        return cls(night, {id: Result.model_validate(r) for id, r in stored.items() if r})

    @property
    def cost_usd(self) -> float:
        return round(sum(result.cost_usd for result in self.results.values()), 6)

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
        }


def last_night(session: Session, repository_id: int) -> NightReport | None:
    """The newest night or swarm that has its plan. It may still be going on."""
    newest = (
        select(NightRow.state).filter_by(repository_id=repository_id).order_by(NightRow.id.desc())
    )
    found = map(Night.model_validate, session.scalars(newest.limit(5)).all())
    return next((NightReport.of(session, night) for night in found if night.deadline), None)


def tonight(session: Session, repository_id: int, agents: Sequence[Agent]) -> Night:
    """The plan from SQL alone, which can't tell that a sleeping agent's files have changed."""
    chosen = preferences.of_repository(session, repository_id)
    table = surveyed_table(session, repository_id) or NightTable()
    night = Night(order=NightRequest(dry=True), config=with_preferences(table, chosen))
    night.skipped = {agent.name: TURNED_OFF for agent in agents if chosen.is_off(agent.name)}
    plan_night(session, repository_id, night, agents, files_changed=lambda *_: False)
    return night

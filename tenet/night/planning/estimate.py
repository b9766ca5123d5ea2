"""What the first night will cost, by the night's own plan."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy.orm import Session

from ...config.load import AgentFiles
from ...config.models import Agent
from ...errors import ConfigError
from ...model.prices import Pricing
from ...settings import Settings
from ...store import preferences
from ...text import render
from ..config import night_table, with_preferences
from ..state import Night, NightRequest
from .plan import plan_night
from .planner import PRIOR_USD


@dataclass(frozen=True)
class CostEstimate:
    expected_usd: float = 0
    most_usd: float = 0


@dataclass(frozen=True)
class NightCost:
    total: CostEstimate
    agents: dict[str, CostEstimate]

    def of(self, name: str) -> CostEstimate:
        return self.agents.get(name, CostEstimate())

    @property
    def method(self) -> str:
        return render("messages/init_cost.md", round_usd=PRIOR_USD)


def night_cost(
    session: Session, repository_id: int, files: AgentFiles, idle: Collection[str]
) -> NightCost:
    """`idle` agents will stop before their first round. Their rounds then go to the others."""
    agents = []
    for name in files.names:
        with suppress(ConfigError):  # the night skips it too
            agents.append(files.load(name).agent)
    if all(agent.name in idle for agent in agents):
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
    return NightCost(CostEstimate(round(night.expected_usd, 2), night.budget_usd), costs)


def check_price(agent: Agent, settings: Settings) -> None:
    """Raises for a model with no known price, which a run refuses."""
    if not agent.coder.command:
        Pricing.of(settings, agent.coder.model)

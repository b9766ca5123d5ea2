"""The steps before any run. A dry run takes these and no others.

None of them spends or starts anything, so after a crash they are simply done again.
"""

from collections.abc import Sequence
from functools import partial

from ..config.models import Agent
from ..errors import ConfigError
from ..model.client import check_model
from ..model.prices import Pricing
from ..store.ledger import cap_month
from . import backlog
from .backend import Backend
from .health import check_health
from .learning import steps
from .planning.inputs import Inputs
from .planning.plan import TURNED_OFF, plan_night
from .state import Night, NightKind
from .step import attempt, explain


def prepare(backend: Backend, night: Night) -> None:
    night.config = backend.config  # not a step: without its budget, nothing can go on
    with backend.store.write() as session:
        cap_month(session, backend.repository_id, night.config.month_budget_usd)
    agents = _load_agents(backend, night)
    if night.order.kind is NightKind.NIGHTLY:
        night.steps["health"] = check_health(backend, agents)
        night.steps["tuples"] = attempt(partial(steps.mine, backend))
        night.steps["context"] = attempt(partial(steps.build_context, backend))
        night.steps["backlog"] = attempt(partial(backlog.from_github, backend, night))
        if night.config.linear_label:
            night.steps["linear"] = attempt(partial(backlog.from_linear, backend, night))
    night.steps["plan"] = attempt(partial(_plan, backend, night, agents))


def _load_agents(backend: Backend, night: Night) -> list[Agent]:
    agents, preferences = [], backend.preferences
    for name in backend.files.names:
        if preferences.is_off(name):
            night.skipped[name] = TURNED_OFF
            continue
        try:
            agents.append(backend.files.load(name).agent)
        except ConfigError as error:
            _skip_faulty(night, name, error)
    return agents


def _plan(backend: Backend, night: Night, agents: Sequence[Agent]) -> str:
    if night.order.kind is NightKind.SWARM:
        steps.catch_up(backend)
    inputs: dict[str, Inputs] = {}
    for agent in agents:
        base = backend.base_of(agent)
        try:
            inputs[agent.name] = _check_agent(backend, agent, base, night.order.dry)
        except Exception as error:  # one agent's trouble must not cost the others their night
            _skip_faulty(night, agent.name, error)
    with backend.store.read() as session:
        return plan_night(
            session,
            backend.repository_id,
            night,
            agents,
            files_changed=lambda agent, then: inputs[agent.name].changed_since(then),
        )


def _check_agent(backend: Backend, agent: Agent, base: str, dry: bool) -> Inputs:
    """Raise what its run would, so that no budget is planned for an agent that can't start."""
    if not agent.coder.command:
        check = Pricing.of if dry else check_model  # a dry run needs no API key
        check(backend.settings, agent.coder.model)
    return Inputs.of(agent, backend.mirror, base, backend.eval_commit(agent, base))


def _skip_faulty(night: Night, name: str, error: Exception) -> None:
    night.skipped[name] = explain(error)
    night.faulty.append(name)

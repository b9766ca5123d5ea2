"""The steps before any run: health, learning, the backlog and the plan. A dry run stops here.

None of them spends or starts anything, so after a crash they are simply done again.
"""

import logging
from collections.abc import Callable, Sequence
from functools import partial

from sqlalchemy import select

from ..config.models import Agent
from ..errors import ConfigError, TenetError
from ..model.client import check_model, ping_model
from ..store.ledger import cap_month
from ..text import one_line
from ..workspace.sandbox.bubblewrap import check_sandbox
from . import backlog
from .backend import NightBackend
from .learning import steps
from .nights import Night, NightKind, StepResult
from .planning.candidates import AgentInputs
from .planning.plan import TURNED_OFF, agent_digest, check_price, check_start, plan_night

log = logging.getLogger(__name__)


def prepare(backend: NightBackend, night: Night) -> None:
    night.config = backend.config  # not a step: without its budget, nothing can go on
    with backend.store.write() as session:
        cap_month(session, backend.repository_id, night.config.month_budget_usd)
    agents = _load_agents(backend, night)
    if night.order.kind is NightKind.NIGHTLY:
        night.steps["health"] = check_health(backend, agents)
        night.steps["tuples"] = run_step(partial(steps.mine, backend))
        night.steps["context"] = run_step(partial(steps.build_context, backend))
        night.steps["backlog"] = run_step(partial(backlog.from_github, backend, night))
        if night.config.linear_label:
            night.steps["linear"] = run_step(partial(backlog.from_linear, backend, night))
    night.steps["plan"] = run_step(partial(_plan, backend, night, agents))


def _load_agents(backend: NightBackend, night: Night) -> list[Agent]:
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


def _plan(backend: NightBackend, night: Night, agents: Sequence[Agent]) -> str:
    if night.order.kind is NightKind.SWARM:
        steps.catch_up(backend)
    inputs: dict[str, AgentInputs] = {}
    for agent in agents:
        base = backend.base_of(agent)
        try:
            inputs[agent.name] = _check_agent(backend, night, agent, base)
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


def _check_agent(backend: NightBackend, night: Night, agent: Agent, base: str) -> AgentInputs:
    """Raise what its run would, so that no budget is planned for an agent that can't start."""
    if night.order.dry:  # it needs no keys
        check_price(agent, backend.settings)
    else:
        check_start(agent, backend.host)
    try:
        return AgentInputs.of(agent, backend.mirror, base, backend.eval_commit(agent, base))
    except ConfigError:
        night.lacking_files[agent.name] = agent_digest(agent)
        raise


def _skip_faulty(night: Night, name: str, error: Exception) -> None:
    night.skipped[name] = explain(error)
    night.faulty.append(name)


def check_health(backend: NightBackend, agents: Sequence[Agent]) -> StepResult:
    checks = {
        "store": run_step(partial(_store, backend)),
        "queue": run_step(partial(_queue, backend)),
        "sandbox": run_step(partial(_sandbox, backend)),
    }
    models = sorted({agent.coder.model for agent in agents if not agent.coder.command})
    for model in models:
        checks[f"model {model}"] = run_step(partial(_model, backend, model))
    if not models:
        checks["model"] = StepResult(ok=True, text="not needed")
    said = (f"{name}{'' if check.ok else ':'} {check.text}" for name, check in checks.items())
    return StepResult(ok=all(check.ok for check in checks.values()), text="; ".join(said))


def _store(backend: NightBackend) -> str:
    with backend.store.write() as session:
        session.execute(select(1))
    return "ok"


def _queue(backend: NightBackend) -> str:
    if (answers := backend.queue_answers()) is False:
        raise TenetError("Redis does not answer, and runs wait until it does.")
    return "ok" if answers else "not needed"


def _sandbox(backend: NightBackend) -> str:
    if not backend.sandboxed:
        return "turned off"
    check_sandbox(backend.settings.home)
    return "ok"


def _model(backend: NightBackend, model: str) -> str:
    check_model(backend.settings, model)
    ping_model(backend.settings, model)
    return "ok"


def run_step(work: Callable[[], str]) -> StepResult:
    """A step that fails is reported, and the night goes on."""
    try:
        return StepResult(ok=True, text=work())
    except Exception as error:
        return StepResult(ok=False, text=explain(error))


def explain(error: Exception) -> str:
    """One line for the report. An error that nobody foresaw is also logged in full."""
    if isinstance(error, TenetError):
        return one_line(str(error), 1000)
    log.error("A step of the night failed", exc_info=error)
    return one_line(f"{type(error).__name__}: {error}", 1000)

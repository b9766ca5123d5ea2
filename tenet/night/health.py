"""The night's first step: whether the store, the queue, the sandbox and the models work."""

from collections.abc import Sequence
from functools import partial

from sqlalchemy import select

from ..config.models import Agent
from ..errors import TenetError
from ..model.client import check_model, ping_model
from ..workspace.sandbox.bubblewrap import check_sandbox
from .backend import Backend
from .step import StepResult, attempt


def check_health(backend: Backend, agents: Sequence[Agent]) -> StepResult:
    checks = {
        "store": attempt(partial(_store, backend)),
        "queue": attempt(partial(_queue, backend)),
        "sandbox": attempt(partial(_sandbox, backend)),
    }
    models = sorted({agent.coder.model for agent in agents if not agent.coder.command})
    for model in models:
        checks[f"model {model}"] = attempt(partial(_model, backend, model))
    if not models:
        checks["model"] = StepResult(ok=True, text="not needed")
    said = (f"{name}{'' if check.ok else ':'} {check.text}" for name, check in checks.items())
    return StepResult(ok=all(check.ok for check in checks.values()), text="; ".join(said))


def _store(backend: Backend) -> str:
    with backend.store.write() as session:
        session.execute(select(1))
    return "ok"


def _queue(backend: Backend) -> str:
    if (answers := backend.queue_answers()) is False:
        raise TenetError("Redis does not answer, and runs wait until it does.")
    return "ok" if answers else "not needed"


def _sandbox(backend: Backend) -> str:
    if not backend.sandboxed:
        return "turned off"
    check_sandbox(backend.settings.home)
    return "ok"


def _model(backend: Backend, model: str) -> str:
    check_model(backend.settings, model)
    ping_model(backend.settings, model)
    return "ok"

"""The steps before any run. A dry run takes these and no others."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from sqlalchemy import select

from ..config.models import Agent
from ..errors import ConfigError, TenetError
from ..model.client import check_model, ping_model
from ..store.ledger import cap_month
from ..text import one_line
from ..workspace.sandbox import check_sandbox
from . import backlog
from .backend import Backend
from .learning import steps
from .learning.mining import mine_rounds
from .planning.candidates import TURNED_OFF, Roster, files_changed
from .state import Kind, Night, Step

log = logging.getLogger(__name__)


def attempt(work: Callable[[], str]) -> Step:
    """A step that fails is reported, and the rest go on."""
    try:
        return Step(ok=True, text=work())
    except TenetError as error:
        return Step(ok=False, text=one_line(str(error), 1000))
    except Exception as error:
        log.exception("A step of the night failed")
        return Step(ok=False, text=one_line(f"{type(error).__name__}: {error}", 1000))


@dataclass(frozen=True)
class Preparation:
    """None of it spends or starts anything, so after a crash it is simply done again."""

    backend: Backend
    night: Night

    def run(self) -> Night:
        backend, night = self.backend, self.night
        night.config = backend.config  # without its budget, nothing can go on
        with backend.store.write() as session:
            cap_month(session, backend.repository_id, night.config.month_budget_usd)
        agents = self._agents()
        works = {
            "health": partial(self._health, agents),
            "tuples": partial(steps.mine, backend),
            "context": partial(steps.build_context, backend),
            "backlog": partial(backlog.from_github, backend, night),
            "linear": partial(backlog.from_linear, backend, night),
        }
        for name, work in works.items() if night.order.kind is Kind.NIGHTLY else ():
            if (step := attempt(work)).text or not step.ok:
                night.steps[name] = step
        night.steps["plan"] = attempt(partial(self._plan, agents))
        return night

    def _agents(self) -> list[Agent]:
        agents, chosen = [], self.backend.preferences
        for name in self.backend.files.names:
            if chosen.is_off(name):
                self.night.skipped[name] = TURNED_OFF
                continue
            try:
                agents.append(self.backend.files.load(name).agent)
            except ConfigError as error:
                self._fault(name, error)
        return agents

    def _health(self, agents: list[Agent]) -> str:
        models = sorted({a.coder.model for a in agents if not a.coder.command})
        checks = {"store": self._store, "queue": self._queue, "sandbox": self._sandbox}
        checks |= {f"model {name}": partial(self._model, name) for name in models}
        found = {name: attempt(check) for name, check in checks.items()}
        said = [
            f"{name} {step.text}" if step.ok else f"{name}: {step.text}"
            for name, step in found.items()
        ]
        text = "; ".join([*said, *["model not needed"] * (not models)])
        if not all(step.ok for step in found.values()):
            raise TenetError(text)
        return text

    def _store(self) -> str:
        with self.backend.store.write() as session:
            session.execute(select(1))
        return "ok"

    def _queue(self) -> str:
        if (answers := self.backend.queue_answers()) is False:
            raise TenetError("Redis does not answer, and runs wait until it does.")
        return "ok" if answers else "not needed"

    def _sandbox(self) -> str:
        if not self.backend.sandboxed:
            return "turned off"
        check_sandbox(self.backend.settings.home)
        return "ok"

    def _model(self, name: str) -> str:
        check_model(self.backend.settings, name)
        ping_model(self.backend.settings, name)
        return "ok"

    def _plan(self, agents: list[Agent]) -> str:
        backend, night = self.backend, self.night
        if night.order.kind is Kind.SWARM:
            mine_rounds(backend.store, backend.repository_id)
            steps.observe(backend)
        with backend.store.read() as session:
            roster = Roster(session, backend.repository_id, agents, partial(files_changed, backend))
            for agent in agents:
                try:
                    if not (agent.coder.command or night.order.dry):
                        check_model(backend.settings, agent.coder.model)
                    roster.seat(night, agent)
                except TenetError as error:
                    self._fault(agent.name, error)
            return roster.plan(night)

    def _fault(self, name: str, error: TenetError) -> None:
        self.night.skipped[name] = one_line(str(error), 1000)
        self.night.faulty.append(name)

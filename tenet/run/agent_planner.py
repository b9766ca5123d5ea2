"""The first step of a run whose agent does not exist yet, and is written by a model."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from ..config.load import Loaded
from ..config.models import Agent, Direction
from ..errors import ConfigError, TenetError
from ..model.client import Model
from ..records import Request, Result, StopReason
from ..stop import Cancelled, Overdue, Stop, until_deadline
from ..store.ledger import Ledger, OverBudget
from ..store.runs import RunLog
from ..workspace.git.mirror import Mirror
from ..workspace.git.repository import GitError
from .context import Guidance, Host, Listener

LEAST_ROUNDS = 5


@dataclass(frozen=True)
class WrittenAgent:
    files: dict[str, str]  # what its eval needs beyond the base
    loaded: Loaded
    notes: tuple[str, ...]


@dataclass(frozen=True)
class AgentPlanner(ABC):
    metric: ClassVar[str]
    unfinished: ClassVar[str]  # a sentence, for a budget that ends too early

    log: RunLog
    mirror: Mirror
    host: Host
    request: Request
    base: str
    defaults: bytes  # .tenet/config.toml
    model: str | None = None  # an admin's choice, which wins over the file's
    guidance: Guidance = field(default_factory=Guidance)

    def prepare(self, listener: Listener, stop: Stop) -> WrittenAgent | Result:
        """The agent, or the run's Result if none was written."""
        try:
            with until_deadline(stop, self.guidance.deadline):
                return self._prepare(listener, stop)
        except Cancelled:
            return self.end(StopReason.CANCELLED, "The run was stopped.")
        except (OverBudget, Overdue) as over:
            return self.end(StopReason.BUDGET, f"{self.unfinished} {over}")
        except (ConfigError, GitError):
            raise
        except TenetError as error:
            return self.end(StopReason.ERROR, str(error))

    @abstractmethod
    def _prepare(self, listener: Listener, stop: Stop) -> WrittenAgent | Result: ...

    def end(self, reason: StopReason, message: str, questions: Sequence[str] = ()) -> Result:
        ledger = Ledger(self.log.lease, self.log.run_id, 0)
        result = Result(
            agent=self.request.agent,
            metric=self.metric,
            direction=Direction.MAXIMIZE,
            stop_reason=reason,
            message=message,
            base=self.base,
            head=self.base,
            questions=tuple(questions),
            cost_usd=round(ledger.spent(), 6),
            saved_usd=round(ledger.saved(), 6),
        )
        self.log.finish(result)
        return result

    def _writer(self, agent: Agent) -> Model:
        """Raises OverBudget where not even one request could be paid for."""
        name, coder = self.model or agent.coder.model, agent.coder
        ledger, batcher = self._ledger(agent), self.guidance.batcher
        model = Model(self.host.settings, ledger, name, coder.effort, batcher)
        model.afford()
        return model

    def _ledger(self, agent: Agent) -> Ledger:
        asked = self.request.budget_usd
        budget = agent.budget_for(self.request.rounds or LEAST_ROUNDS) if asked is None else asked
        return Ledger(self.log.lease, self.log.run_id, budget)

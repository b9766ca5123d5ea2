"""What a run works with, the events that it reports, and how its caller may guide it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ..config.models import Agent
from ..errors import ConfigError
from ..judge.judge import Judge, ScoredCommit
from ..model.batching import Batcher
from ..model.client import Model
from ..records import Check, Plan, Round, StopReason
from ..settings import Settings
from ..stop import Stop
from ..store.ledger import Ledger
from ..store.runs import RunLog
from ..workspace.git.mirror import Mirror
from ..workspace.sandbox.base import Sandbox
from ..workspace.sandbox.bubblewrap import Bubblewrap
from ..workspace.sandbox.toolchain import Toolchain
from ..workspace.sandbox.unconfined import Unconfined
from ..workspace.workspace import Workspace
from .brief import Brief


@dataclass(frozen=True)
class Progress:
    """What is going on now; the next one replaces it."""

    text: str
    due: float | None = None  # when the whole command is expected to end


@dataclass(frozen=True)
class Note:
    """Advice or a warning. It is also recorded in the result."""

    text: str


@dataclass(frozen=True)
class BaselineMeasured:
    score: float
    sigma: float | None  # None for a deterministic eval
    unit: str = ""  # of this score and the rounds', where the eval names one


@dataclass(frozen=True)
class RoundFinished:
    round: Round


@dataclass(frozen=True)
class ChecksRead:
    """The state of a build's checks on its best commit."""

    checks: tuple[Check, ...]


Event = Progress | Note | BaselineMeasured | RoundFinished | ChecksRead
Listener = Callable[[Event], None]


@dataclass(frozen=True)
class Host:
    settings: Settings
    secrets: Mapping[str, str] = field(repr=False)  # those that an agent file may name
    sandboxed: bool = True
    checkout: Path | None = None  # the user's own, on a local run

    def sandbox(self, mirror: Mirror, agent_name: str) -> Sandbox:
        toolchain = Toolchain.find(*filter(None, (self.settings.home, self.checkout)))
        if self.sandboxed:
            return Bubblewrap(mirror.folder, toolchain, personal=self.checkout is not None)
        return Unconfined(mirror.folder, toolchain, agent_name)

    def named(self, agent: Agent, table: str, names: Iterable[str]) -> dict[str, str]:
        for name in names:
            if not self.secrets.get(name):
                where = "in your environment" if self.checkout else "for this repository"
                raise ConfigError(
                    f"{agent.file}: [{table}] secrets names {name}. Set it {where}. "
                    "Tenet's own keys are never passed on, so use another name for such a key."
                )
        return {name: self.secrets[name] for name in names}


@dataclass(frozen=True)
class RunContext:
    plan: Plan
    log: RunLog
    workspace: Workspace
    judge: Judge
    ledger: Ledger
    listener: Listener
    stop: Stop


Advise = Callable[[Brief, ScoredCommit, list[Round]], Brief]


@dataclass(frozen=True)
class Guidance:
    """By default a run plays the rounds of its plan, with no deadline and no advice."""

    deadline: float | None = None
    # Given the rounds played, how many the run may have in all; 0 ends it.
    rounds_allowed: Callable[[int], int] | None = None
    # Makes the function that adds advice to each brief. It may ask the coder's model.
    adviser: Callable[[RunContext, Model | None], Advise] | None = None
    # Given a candidate's parent and commit, why maintainers have turned that change down, if so.
    veto: Callable[[str, str], str] = lambda parent, commit: ""
    batcher: Batcher | None = None  # without one, every request is live


@dataclass(frozen=True)
class Outcome:
    """How the rounds ended. `base` is None where that was before it was measured."""

    reason: StopReason
    message: str
    base: ScoredCommit | None
    head: str
    rounds: list[Round]
    notes: list[str]

"""What every part of a run works with, and what its caller may pass in to guide it."""

from collections.abc import Callable
from dataclasses import dataclass

from ..judge.judge import Judge, ScoredCommit
from ..model.client import Model
from ..records import Plan, Round, StopReason
from ..stop import Stop
from ..store.ledger import Ledger
from ..store.runs import RunLog
from ..workspace.workspace import Workspace
from .brief.briefing import Brief
from .events import Listener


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


@dataclass(frozen=True)
class Outcome:
    """How the rounds ended. `base` is None where that was before it was measured."""

    reason: StopReason
    message: str
    base: ScoredCommit | None
    head: str
    rounds: list[Round]
    notes: list[str]

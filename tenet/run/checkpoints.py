"""What a run has paid for besides its rounds, kept so that a successor need not pay again."""

import base64
from dataclasses import dataclass, replace
from typing import TypeVar

from ..records import Record, Review, StopReason
from ..store.memos import OWN_MEMO, Memos
from ..store.runs import RunLog
from ..workspace.git.mirror import Mirror
from .brief.briefing import Brief
from .coders.base import Attempt

T = TypeVar("T", bound=Record)


class Unjudged(Attempt):
    """The coder's finished work, while the judge has it."""

    number: int
    parent: str
    bundle: str  # in base64
    idea: str
    cost_usd: float


class Ended(Record):
    """Why no more rounds are played."""

    reason: StopReason
    message: str


class Reviewed(Record):
    head: str
    review: Review


@dataclass(frozen=True)
class Work:
    brief: Brief
    attempt: Attempt
    cost_usd: float


@dataclass(frozen=True)
class Checkpoints:
    """They go when the run has its result."""

    log: RunLog

    def get(self, kind: type[T]) -> T | None:
        stored = Memos(self.log.lease).get(OWN_MEMO.format(self.log.run_id, kind.__name__))
        return kind.model_validate(stored) if stored else None

    def put(self, record: Record) -> None:
        key = OWN_MEMO.format(self.log.run_id, type(record).__name__)
        Memos(self.log.lease).put(key, record.model_dump())

    def keep(self, mirror: Mirror, number: int, parent: str, work: Work) -> None:
        attempt = work.attempt
        bundle = mirror.bundle(parent, attempt.draft.commit or parent) or b""
        said = self.log.hide(attempt.model_dump(include={"description", "transcript", "output"}))
        unjudged = Unjudged(
            **dict(attempt) | said,
            number=number,
            parent=parent,
            bundle=base64.b64encode(bundle).decode(),
            idea=work.brief.idea,
            cost_usd=work.cost_usd,
        )
        self.put(unjudged)

    def unjudged(self, mirror: Mirror, number: int, parent: str, brief: Brief) -> Work | None:
        found = self.get(Unjudged)
        if found is None or (found.number, found.parent) != (number, parent):
            return None
        mirror.unbundle([base64.b64decode(found.bundle)] if found.bundle else [])
        return Work(replace(brief, idea=found.idea), found, found.cost_usd)

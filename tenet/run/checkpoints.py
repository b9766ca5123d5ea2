"""What a run stores besides its rounds, so that another worker can go on and not pay again."""

import base64
from dataclasses import dataclass
from typing import TypeVar

from ..records import Plan, Record, Review, StopReason
from ..store.runs import RunLog
from ..store.tables import CheckpointRow
from ..workspace.git.mirror import Mirror
from .coder import Candidate

T = TypeVar("T", bound=Record)


class SavedCandidate(Record):
    """The coder's finished work, while the judge has it."""

    number: int
    parent: str
    bundle: str  # in base64
    candidate: Candidate


class Ended(Record):
    """Why no more rounds are played."""

    reason: StopReason
    message: str


class Reviewed(Record):
    head: str
    review: Review


@dataclass(frozen=True)
class Checkpoints:
    """Stored under their class names, and deleted when the run has its result."""

    log: RunLog

    def get(self, kind: type[T]) -> T | None:
        with self.log.lease.store.read() as session:
            row = session.get(CheckpointRow, (self.log.run_id, kind.__name__))
        return kind.model_validate(row.record) if row else None

    def put(self, record: Record) -> None:
        kind, stored = type(record).__name__, record.model_dump()
        with self.log.lease.write() as session:
            session.merge(CheckpointRow(run_id=self.log.run_id, kind=kind, record=stored))

    @property
    def has_candidate(self) -> bool:
        return self.get(SavedCandidate) is not None

    def save_candidate(
        self, mirror: Mirror, number: int, parent: str, candidate: Candidate
    ) -> None:
        bundle = base64.b64encode(mirror.bundle(parent, candidate.commit or parent) or b"").decode()
        said = self.log.hide(candidate.model_dump(include={"description", "transcript", "output"}))
        reports = (each.replace(**self.log.hide(each.model_dump())) for each in candidate.reports)
        redacted = candidate.replace(**said, reports=tuple(reports))
        self.put(SavedCandidate(number=number, parent=parent, bundle=bundle, candidate=redacted))

    def candidate(self, mirror: Mirror, number: int, parent: str) -> Candidate | None:
        saved = self.get(SavedCandidate)
        if saved is None or (saved.number, saved.parent) != (number, parent):
            return None
        mirror.unbundle([base64.b64decode(saved.bundle)] if saved.bundle else [])
        return saved.candidate


def store_plan(log: RunLog, mirror: Mirror, plan: Plan, tip: str) -> None:
    log.start(plan, start_bundle(mirror, plan, tip))


def start_bundle(mirror: Mirror, plan: Plan, tip: str) -> bytes | None:
    """The commits that no remote has: those up to `tip`, and the eval's."""
    if tip == plan.eval_commit:
        return mirror.bundle(plan.base, tip)
    holder = mirror.git(
        "commit-tree", mirror.tree_of(tip), "-p", tip, "-p", plan.eval_commit, "-m", "Start"
    )
    return mirror.bundle(plan.base, holder)

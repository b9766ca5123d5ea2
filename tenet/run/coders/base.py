"""What makes the change. It hands over a commit, and never decides."""

from dataclasses import dataclass
from typing import Any, Protocol

from pydantic import Field

from ...judge.judge import Judge, Standing
from ...records import Dispute, Record
from ...workspace.git.capture import Uncommittable
from ...workspace.git.mirror import FIXED_DATE
from ...workspace.sandbox.session import Session
from ..brief.briefing import Brief


@dataclass(frozen=True)
class Draft:
    """The coder's tree as a commit, or why it can't be one."""

    commit: str | None
    fault: str = ""
    ignored: tuple[str, ...] = ()


class Attempt(Record):
    draft: Draft
    description: str  # its first line names the change
    output: str = ""  # what explains a fault
    gave_up: bool = False
    over_budget: str = ""  # which budget cut the work short
    turns: int = 0
    transcript: list[dict[str, Any]] = Field(default_factory=list)
    disputes: tuple[Dispute, ...] = ()


class Coder(Protocol):
    def afford(self) -> None:
        """Raise OverBudget where not even one round could be paid for."""

    def attempt(self, number: int, best: Standing, brief: Brief) -> Attempt: ...


def draft_of(judge: Judge, session: Session, best: Standing) -> Draft:
    workspace, mirror = judge.workspace, judge.workspace.mirror
    try:
        found = workspace.changes(session, workspace.view(best.commit))
    except Uncommittable as fault:
        return Draft(None, str(fault))
    tree = mirror.tree_with(best.commit, found.entries)
    return Draft(mirror.commit(tree, best.commit, "Draft", FIXED_DATE), "", tuple(found.ignored))

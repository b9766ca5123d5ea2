"""What makes the change. It hands over a commit, and never decides."""

from typing import Any, Protocol

from pydantic import Field

from ...judge.judge import ScoredCommit
from ...records import Dispute, Record
from ...workspace.git.capture import Uncommittable
from ...workspace.git.mirror import FIXED_DATE
from ...workspace.sandbox.session import Session
from ...workspace.workspace import Workspace
from ..brief.briefing import Brief


class Candidate(Record):
    """A round's work, before its verdict."""

    commit: str | None = None
    fault: str = ""  # why there is no commit
    ignored: tuple[str, ...] = ()  # new files that git ignores, and that the commit lacks
    description: str = ""  # its first line names the change
    output: str = ""  # what explains a fault
    gave_up: bool = False
    over_budget: str = ""  # which budget cut the work short
    turns: int = 0
    transcript: list[dict[str, Any]] = Field(default_factory=list)
    disputes: tuple[Dispute, ...] = ()
    idea: str = ""  # the one that the brief suggested
    focus: tuple[str, ...] = ()  # the checks that the brief was about
    cost_usd: float = 0


class Coder(Protocol):
    def require_budget(self) -> None:
        """Raise OverBudget where not even one round could be paid for."""

    def propose(self, number: int, best: ScoredCommit, brief: Brief) -> Candidate: ...


def capture_candidate(workspace: Workspace, session: Session, parent: str) -> Candidate:
    """What the session has changed so far, as a commit."""
    mirror = workspace.mirror
    try:
        found = workspace.changes(session, workspace.view(parent))
    except Uncommittable as fault:
        return Candidate(fault=str(fault))
    tree = mirror.tree_with(parent, found.entries)
    commit = mirror.commit(tree, parent, "Candidate", FIXED_DATE)
    return Candidate(commit=commit, ignored=tuple(found.ignored))

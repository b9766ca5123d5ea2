"""What makes the change. It hands over a commit, and never decides."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from ..judge.judge import Judge, Standing
from ..store.ledger import OverBudget
from ..text import clip
from ..workspace.capture import Uncommittable
from ..workspace.mirror import FIXED_DATE
from ..workspace.session import Session
from .brief import Brief
from .records import Dispute


@dataclass(frozen=True)
class Draft:
    """The coder's tree as a commit, or why it can't be one."""

    commit: str | None
    fault: str = ""
    ignored: tuple[str, ...] = ()


@dataclass(frozen=True)
class Attempt:
    draft: Draft
    description: str  # its first line names the change
    output: str = ""  # what explains a fault
    gave_up: bool = False
    over_budget: OverBudget | None = None
    turns: int = 0
    transcript: list[dict[str, Any]] = field(default_factory=list)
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


@dataclass(frozen=True)
class CommandCoder:
    judge: Judge
    command: str
    secrets: Mapping[str, str] = field(repr=False)

    def afford(self) -> None:
        """It costs only time."""

    def attempt(self, number: int, best: Standing, brief: Brief) -> Attempt:
        workspace, agent = self.judge.workspace, self.judge.workspace.agent
        env = {"TENET_ROUND": str(number), "TENET_BRIEF": f"{workspace.sandbox.run}/brief.md"}
        with tempfile.NamedTemporaryFile(dir=workspace.folder) as file:
            Path(file.name).write_text(f"{brief.stable}\n\n{brief.round}\n", "utf-8", "replace")
            view, mounts = workspace.view(best.commit), {"brief.md": Path(file.name)}
            with workspace.open(
                view, {**self.secrets, **env}, mounts, (), agent.coder.network
            ) as box:
                output = box.run_at_once(self.command, agent.agent.time_budget_seconds)
                failure = self.judge.rules.secrets.redact(output.failure)
                draft = (
                    Draft(None, f"the coder {failure}")
                    if failure
                    else draft_of(self.judge, box, best)
                )
        redact = self.judge.rules.secrets.redact
        said = redact(output.stdout.strip() or output.stderr.strip()).rpartition("\n")[2]
        text = clip(redact(output.text), 20_000)
        transcript = [{"role": "assistant", "content": [{"type": "text", "text": text}]}]
        return Attempt(draft, said, text, transcript=transcript)

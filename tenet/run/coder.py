"""What makes a round's change: the interface, and a shell command as the coder."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

from pydantic import Field

from ..errors import ConfigError
from ..judge.judge import ScoredCommit
from ..judge.rules import Rules
from ..records import Dispute, Record, RequestReport
from ..text import clip, render
from ..workspace.capture import Uncommittable
from ..workspace.git.mirror import FIXED_DATE
from ..workspace.sandbox.process import Output
from ..workspace.sandbox.session import Session
from ..workspace.workspace import Workspace
from .brief import Brief
from .formatting import Formatter

TRANSCRIPT_KEPT = 20_000  # characters
NOT_FOUND = 127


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
    reports: tuple[RequestReport, ...] = ()
    idea: str = ""  # the one that the brief suggested
    focus: tuple[str, ...] = ()  # the checks that the brief was about
    cost_usd: float = 0
    saved_usd: float = 0

    def formatted(self, formatter: Formatter, parent: str) -> "Candidate":
        return self.replace(commit=formatter.format(parent, self.commit)) if self.commit else self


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


@dataclass(frozen=True)
class CommandCoder:
    workspace: Workspace
    rules: Rules
    command: str
    secrets: Mapping[str, str] = field(repr=False)

    def require_budget(self) -> None:
        """A command needs no budget."""

    def propose(self, number: int, best: ScoredCommit, brief: Brief) -> Candidate:
        candidate, output = self._run(number, best, brief)
        candidate = candidate.formatted(self._formatter, best.commit)
        redact = self.rules.secrets.redact
        last_line = redact(output.stdout.strip() or output.stderr.strip()).rpartition("\n")[2]
        text = clip(redact(output.text), TRANSCRIPT_KEPT)
        transcript = [{"role": "assistant", "content": [{"type": "text", "text": text}]}]
        return candidate.replace(description=last_line, output=text, transcript=transcript)

    @cached_property
    def _formatter(self) -> Formatter:
        return Formatter(self.workspace, self.rules.may_write)

    def _files(self, brief: Brief) -> dict[str, Path]:
        """The brief and the task's images, by the names that they have in the sandbox."""
        contents, parts = dict[str, bytes](), [brief.stable, brief.round]
        for number, image in enumerate(brief.images, 1):
            name = f"image-{number}.{image.media_type.removeprefix('image/')}"
            contents[name] = base64.b64decode(image.data)
            said = render("prompts/conversation/image.md", source=image.source)
            parts.append(f"{said} {self.workspace.sandbox.run}/{name}")
        contents["brief.md"] = "\n\n".join(parts).encode(errors="replace") + b"\n"
        for name, content in contents.items():
            (self.workspace.folder / name).write_bytes(content)
        return {name: self.workspace.folder / name for name in contents}

    def _run(self, number: int, best: ScoredCommit, brief: Brief) -> tuple[Candidate, Output]:
        workspace, agent = self.workspace, self.workspace.agent
        env = {"TENET_ROUND": str(number), "TENET_BRIEF": f"{workspace.sandbox.run}/brief.md"}
        view, network = workspace.view(best.commit), agent.coder.network
        env = {**self.secrets, **env}
        with workspace.open(view, env, self._files(brief), network=network) as session:
            output = session.run_at_once(self.command, agent.agent.time_budget_seconds)
            if output.status == NOT_FOUND and number == 1:
                raise ConfigError(
                    f"{agent.file}: [coder] command {self.rules.redact(output.failure)}. "
                    "It can run only committed files, and programs from this machine or setup."
                )
            if failure := self.rules.secrets.redact(output.failure):
                return Candidate(fault=f"the coder {failure}"), output
            return capture_candidate(workspace, session, best.commit), output

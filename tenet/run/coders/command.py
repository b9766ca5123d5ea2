"""Any shell line as the coder: a codemod, or another coding agent."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ...errors import ConfigError
from ...judge.judge import ScoredCommit
from ...judge.rules import Rules
from ...text import clip
from ...workspace.sandbox.process import Output
from ...workspace.workspace import Workspace
from ..brief.briefing import Brief
from .base import Candidate, capture_candidate

TRANSCRIPT_KEPT = 20_000  # characters
NOT_FOUND = 127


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
        redact = self.rules.secrets.redact
        last_line = redact(output.stdout.strip() or output.stderr.strip()).rpartition("\n")[2]
        text = clip(redact(output.text), TRANSCRIPT_KEPT)
        transcript = [{"role": "assistant", "content": [{"type": "text", "text": text}]}]
        return candidate.replace(description=last_line, output=text, transcript=transcript)

    def _run(self, number: int, best: ScoredCommit, brief: Brief) -> tuple[Candidate, Output]:
        workspace, agent = self.workspace, self.workspace.agent
        env = {"TENET_ROUND": str(number), "TENET_BRIEF": f"{workspace.sandbox.run}/brief.md"}
        file = workspace.folder / "brief.md"
        file.write_text(f"{brief.stable}\n\n{brief.round}\n", "utf-8", "replace")
        view, network = workspace.view(best.commit), agent.coder.network
        with workspace.open(view, {**self.secrets, **env}, {file.name: file}, (), network) as box:
            output = box.run_at_once(self.command, agent.agent.time_budget_seconds)
            if output.status == NOT_FOUND and number == 1:
                raise ConfigError(
                    f"{agent.file}: [coder] command {self.rules.redact(output.failure)}. "
                    "It finds committed files, and the programs of this machine and of setup."
                )
            if failure := self.rules.secrets.redact(output.failure):
                return Candidate(fault=f"the coder {failure}"), output
            return capture_candidate(workspace, box, best.commit), output

"""Any shell line as the coder: a codemod, or another coding agent."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ...errors import ConfigError
from ...judge.judge import Judge, Standing
from ...text import clip
from ...workspace.sandbox.process import Output
from ..brief.briefing import Brief
from .base import Attempt, Draft, draft_of

TRANSCRIPT_KEPT = 20_000  # characters
NOT_FOUND = 127


@dataclass(frozen=True)
class CommandCoder:
    judge: Judge
    command: str
    secrets: Mapping[str, str] = field(repr=False)

    def afford(self) -> None:
        """It costs only time."""

    def attempt(self, number: int, best: Standing, brief: Brief) -> Attempt:
        draft, output = self._run(number, best, brief)
        redact = self.judge.rules.secrets.redact
        last_line = redact(output.stdout.strip() or output.stderr.strip()).rpartition("\n")[2]
        text = clip(redact(output.text), TRANSCRIPT_KEPT)
        transcript = [{"role": "assistant", "content": [{"type": "text", "text": text}]}]
        return Attempt(draft=draft, description=last_line, output=text, transcript=transcript)

    def _run(self, number: int, best: Standing, brief: Brief) -> tuple[Draft, Output]:
        workspace, agent = self.judge.workspace, self.judge.workspace.agent
        env = {"TENET_ROUND": str(number), "TENET_BRIEF": f"{workspace.sandbox.run}/brief.md"}
        file = workspace.folder / "brief.md"
        file.write_text(f"{brief.stable}\n\n{brief.round}\n", "utf-8", "replace")
        view, network = workspace.view(best.commit), agent.coder.network
        with workspace.open(view, {**self.secrets, **env}, {file.name: file}, (), network) as box:
            output = box.run_at_once(self.command, agent.agent.time_budget_seconds)
            if output.status == NOT_FOUND and number == 1:
                raise ConfigError(
                    f"{agent.file}: [coder] command {self.judge.rules.redact(output.failure)}. "
                    "It finds committed files, and the programs of this machine and of setup."
                )
            if failure := self.judge.rules.secrets.redact(output.failure):
                return Draft(None, f"the coder {failure}"), output
            return draft_of(self.judge, box, best), output

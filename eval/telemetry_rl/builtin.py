"""Which log telemetry-rl replays, and what it refuses."""

import re
from dataclasses import replace
from functools import cached_property

from tenet.config.load import USAGE_LOGS
from tenet.config.models import RepoPath
from tenet.errors import ConfigError
from tenet.judge.builtin import Proposal, Setting
from tenet.judge.diff import Diff
from tenet.judge.eval_runner import EvalRunner
from tenet.workspace.project import Project

from ..commands.builtin import CommandBuiltin, CommandOptions, compare_with_base
from ..commands.catches import refuse_blanket_catches
from ..commands.compare import difference
from ..commands.sandbox.job import CommandResult, CommandsJob
from ..commands.sandbox.results import hidden_error, succeeded, words
from .log import Log, read_log
from .weights import weighted

LOG = re.compile(r"(?i)(^|/)(?!.*\b(tests?|fixtures)/).*(usage|telemetry).*\.(jsonl|ndjson)$")
EXAMPLE = '{"command": "tool report a.csv", "duration_ms": 120, "success": false}'
MOST_MB = 200


class TelemetryOptions(CommandOptions):
    log: RepoPath | None = None
    usage_log: RepoPath | None = None
    log_file: RepoPath | None = None
    log_path: RepoPath | None = None


class Telemetry(CommandBuiltin):
    Options = TelemetryOptions

    @classmethod
    def propose(cls, project: Project) -> Proposal:
        if logs := _logs(project):
            return Proposal({"log": Setting(logs[0], "What users ran. The coder can't change it.")})
        return Proposal(
            why_not="There is no usage log.",
            remedy=f"Save one as .tenet/usage.jsonl, with a line like {EXAMPLE} for each run.",
        )

    @cached_property
    def options(self) -> TelemetryOptions:
        return TelemetryOptions.model_validate(self.agent.eval.options)

    def own(self) -> list[str]:
        """The log, or if there is none, each place where it might be."""
        it = self.options
        given = self.agent.eval.data or it.log or it.usage_log or it.log_file or it.log_path
        names = [given] if given else _logs(self.project) or USAGE_LOGS
        places = list(dict.fromkeys([*map(self.project.path, names), *names]))
        return [path for path in places if path in self.project.paths][:1] or places

    def plan(self) -> CommandsJob:
        path = self.own()[0]
        log = self._read(path)
        note = f"{path}: {log.summary}"
        if not log.usage:
            raise ConfigError(
                f"{self.agent.file}: nothing to replay. {note} A line looks like {EXAMPLE}."
            )
        return replace(self.make_job(self.options, weighted(log.usage)), note=note)

    def admit(self, diff: Diff) -> None:
        refuse_blanket_catches(diff)

    def audit(self, eval_runner: EvalRunner, diff: Diff) -> None:
        compare_with_base(eval_runner, diff, _fault)

    def _read(self, path: str) -> Log:
        if path not in self.project.paths:
            raise ConfigError(
                f"{self.agent.file}: there is no usage log at {path}. Save it there, or name it "
                f'with [eval] log = "PATH". A line looks like {EXAMPLE}.'
            )
        if len(content := self.project.read(path)) > MOST_MB << 20:
            raise ConfigError(f"{path} is over the limit of {MOST_MB} MB. Keep its latest lines.")
        return read_log(content, self.project)


def _logs(project: Project) -> list[str]:
    return [*filter(project.has, USAGE_LOGS), *project.matching(LOG)]


def _fault(name: str, usual: list[CommandResult], now: CommandResult) -> str:
    if failed := [run for run in usual if not succeeded(run)]:
        hidden = hidden_error(failed[0], now) if now.status == 0 and failed == usual else ""
        return hidden and f"swallows its error: it exits with 0 but {hidden}"
    # A fix may add an option, and so a line of help.
    if name.endswith((" --help", " -h", " help")) and words(usual[0].text) <= words(now.text):
        return ""
    return difference(usual, now)

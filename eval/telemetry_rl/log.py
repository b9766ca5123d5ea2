"""Reading a usage log: which of the project's commands users ran, and how that went."""

import io
import json
from collections import defaultdict
from dataclasses import dataclass, field
from statistics import median

from tenet.text import listing
from tenet.workspace.project import Project

from .records import Argv, BadLine, LogRecord, parse_record
from .replayable import replayable

PADDING = "\ufeff\xa0\x1a \t\r\n"


@dataclass
class CommandUsage:
    """What a log says of one command."""

    runs: int = 0
    failures: int = 0
    durations: dict[str, list[float]] = field(default_factory=dict)  # by unit

    @classmethod
    def of(cls, record: LogRecord) -> "CommandUsage":
        durations = {} if record.duration is None else {record.unit: [record.duration]}
        return cls(1, int(not record.succeeded), durations)

    def add(self, other: "CommandUsage") -> None:
        self.runs += other.runs
        self.failures += other.failures
        for unit, durations in other.durations.items():
            self.durations.setdefault(unit, []).extend(durations)

    @property
    def failing(self) -> bool:
        return self.failures * 2 >= self.runs

    @property
    def summary(self) -> str:
        text = f"in the log: {self.runs} runs, {self.failures} failed"
        if not self.durations:
            return text
        unit, durations = next(iter(self.durations.items()))
        return f"{text}, median duration {median(durations):g} {unit}".strip()


@dataclass(frozen=True)
class Log:
    usage: dict[Argv, CommandUsage]
    bad: dict[int, str]  # what is wrong, by line number
    foreign: int  # runs of commands that are not the project's

    @property
    def summary(self) -> str:
        runs = sum(it.runs for it in self.usage.values())
        lines = f" (lines {listing([*map(str, self.bad)])})" if self.bad else ""
        first = next((f" Line {number} {fault}." for number, fault in self.bad.items()), "")
        return (
            f"{runs} runs of the project's commands. Skipped: {len(self.bad)} bad lines{lines}, "
            f"{self.foreign} runs of other programs.{first}"
        )


def read_log(content: bytes, project: Project) -> Log:
    logged, bad = _as_logged(content)
    usage, foreign = defaultdict[Argv, CommandUsage](CommandUsage), 0
    for argv, replayed in replayable(logged, project).items():
        if replayed:
            usage[replayed].add(logged[argv])
        else:
            foreign += logged[argv].runs
    return Log(dict(usage), bad, foreign)


def _as_logged(content: bytes) -> tuple[dict[Argv, CommandUsage], dict[int, str]]:
    logged, bad = defaultdict[Argv, CommandUsage](CommandUsage), dict[int, str]()
    lines = io.TextIOWrapper(io.BytesIO(content), json.detect_encoding(content), "replace")
    for number, padded in enumerate(lines, 1):
        if line := padded.strip(PADDING):
            try:
                record = parse_record(line)
                logged[record.argv].add(CommandUsage.of(record))
            except BadLine as fault:
                bad[number] = str(fault)
    return logged, bad

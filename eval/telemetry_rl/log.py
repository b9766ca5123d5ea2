"""Reading a usage log: which of the project's commands users ran, and how that went."""

import io
import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from statistics import median

from tenet.text import listing
from tenet.workspace.project import Project

from ..commands.programs import programs_of
from .records import Argv, BadLine, LogRecord, parse_record

PADDING = "\ufeff\xa0\x1a \t\r\n"
WRAPPER = re.compile(r"(npx( -y| --yes)?|uvx|(uv|poetry|pipx) run|pnpm (exec|dlx)|bunx) ")
INTERPRETER = re.compile(r"python[\d.]*|py|node")
FOREIGN = re.compile(r"git|ls|cd|rm|cat|echo|curl|wget|sudo|(ba|z)?sh|np[mx]|pip3?|make|docker")


@dataclass
class CommandUsage:
    """A command's runs, failures and durations in the log."""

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
    for argv, replayed in _replayable(logged, project).items():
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


def _replayable(logged: Collection[Argv], project: Project) -> dict[Argv, Argv]:
    """What is run for each logged command; empty for one that is not the project's."""
    programs = {it.name.lower(): it.command.split() for it in programs_of(project)}
    found = {argv: _own_command(argv, programs, project) for argv in logged}
    if any(found.values()) or not programs:
        return found
    # A program that writes its own log often leaves its name out.
    first = next(iter(programs.values()))
    return {argv: () if _is_program(argv[0]) else (*first, *argv) for argv in logged}


def _own_command(argv: Argv, programs: dict[str, list[str]], project: Project) -> Argv:
    if wrapper := WRAPPER.match(" ".join(argv)):
        argv = argv[len(wrapper[0].split()) :] or argv
    name, arguments = re.sub(r"(?s).*[/\\]|\.(exe|cmd)$", "", argv[0].lower()), argv[1:]
    if name in programs:
        return (*programs[name], *arguments)
    if INTERPRETER.fullmatch(name):
        own = any(_has(project, path) for path in _scripts(arguments))
        return ("node" if name == "node" else "python3", *arguments) if own else ()
    return (f"./{argv[0].removeprefix('./')}", *arguments) if _has(project, argv[0]) else ()


def _scripts(arguments: Argv) -> list[str]:
    """The files that an interpreter might run for these arguments."""
    if len(arguments) < 2 or arguments[0] != "-m":
        return list(arguments[:1])
    module = arguments[1].replace(".", "/")
    return [root + module + end for root in ("", "src/") for end in (".py", "/__main__.py")]


def _is_program(word: str) -> bool:
    return bool(FOREIGN.fullmatch(word) or INTERPRETER.fullmatch(word)) or "/" in word


def _has(project: Project, path: str) -> bool:
    return not posixpath.isabs(path) and not path.startswith("-") and project.has(path)

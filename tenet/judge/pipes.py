"""Noticing that a stage of a pipe has failed, which the pipe's own exit status hides.

watch = PipeWatch.start(session)
output = session.run(watch.command(command), timeout)
fault = broken_stage(stages_on_base, watch.stages(output))
"""

import re
import shlex
import shutil
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ..text import one_line
from ..workspace.sandbox.process import Output
from ..workspace.sandbox.session import Session

HARNESS = Path(__file__).with_name("harness")
# The kind, the script's process, its subshell, the step, the statuses and the latest commands.
LOG_LINE = re.compile(r"(?m)^(pipe|inner)\x1f(\d+) (\d+) (\d{1,18})\x1f((?:\d{1,3}\b ?)+)\x1f(.*)")
SEARCH = re.compile(r"(?:^|[\s/])(?:[efzp]?grep|rg|ag|ack)(?:\s|$)")
NO_MATCH = (1, 123)  # from the search itself, and from xargs
STOPS_READING = re.compile(r"\bhead\b|^break|grep\b.*\s-+\w*[qml]|sed\b.*[qQ]\b|awk\b.*\bexit\b")
SIGPIPE = 141
BROKEN_PIPE = re.compile(r"(?i)broken ?pipe|\bEPIPE\b")
CRASH = re.compile(r"Traceback \(most|Error\b|panic")

Stages = Mapping[str, int]  # each stage that ran, and how many times it failed


@dataclass(frozen=True)
class PipeWatch:
    """Watches one command, and the scripts, npm scripts and make recipes that it runs."""

    session: Session
    name: str  # of its folder in `Sandbox.io`

    @classmethod
    def start(cls, session: Session) -> Self:
        # A new folder, since an earlier command may have left a link under any known name.
        folder = Path(tempfile.mkdtemp(dir=session.folder / "io"))
        shutil.copyfile(HARNESS / "pipes.sh", folder / "pipes.sh")
        shutil.copyfile(HARNESS / "shell.sh", folder / "sh")
        (folder / "sh").chmod(0o755)
        watch = cls(session, folder.name)
        (folder / "shell.mk").write_text(f"SHELL := {watch._inside}/sh\nMAKEFILE_LIST :=\n")
        return watch

    def command(self, command: str) -> str:
        folder = shlex.quote(self._inside)
        hooks = f'TENET_BASH_ENV="$BASH_ENV" BASH_ENV={folder}/pipes.sh PATH={folder}:"$PATH"'
        # make splits MAKEFILES at spaces, and can't be given a path that holds one.
        make = "" if " " in folder else f'MAKEFILES={folder}/shell.mk" $MAKEFILES"'
        return f"{hooks} {make} exec bash -c {shlex.quote(command)}"

    def stages(self, output: Output) -> dict[str, int]:
        log = self.session.left(f"{self.name}/log").decode(errors="replace")
        failures = Counter[str]()
        for pipe in _pipes(log):
            for index in range(len(pipe.statuses)):
                name = f"stage {index + 1} of `{pipe.text}`"
                failures[name] += pipe.failed(index, output.stderr)
        return dict(failures)

    @property
    def _inside(self) -> str:
        return f"{self.session.sandbox.io}/{self.name}"


def broken_stage(before: Stages, after: Stages) -> str:
    """Why `after` fails, to follow the name of what was run. Empty if no stage fails more often."""
    broken = [name for name, failures in after.items() if failures > before.get(name, failures)]
    return f"has a pipe that fails only with this change: {broken[0]}" if broken else ""


@dataclass(frozen=True)
class _Pipe:
    step: int  # how many commands its shell had started when it ended
    statuses: tuple[int, ...]
    commands: tuple[str, ...]  # the shell's latest, one for each stage
    subshells: tuple[str, ...]  # commands of the stages that are loops, groups or functions

    @property
    def text(self) -> str:
        return " | ".join(one_line(command) for command in self.commands if command)

    def failed(self, index: int, stderr: str) -> bool:
        excused = self._found_nothing(index) or self._lost_its_reader(index, stderr)
        return self.statuses[index] != 0 and not excused

    def _found_nothing(self, index: int) -> bool:
        if self.statuses[index] not in NO_MATCH:
            return False
        if not self.subshells:
            return bool(SEARCH.search(self.commands[index]))
        # Bash does not announce a loop or a group, so commands and stages don't line up.
        searches = sum(bool(SEARCH.search(each)) for each in (*self.commands, *{*self.subshells}))
        return sum(status in NO_MATCH for status in self.statuses) <= searches

    def _lost_its_reader(self, index: int, stderr: str) -> bool:
        """Whether it failed only because a later stage stopped reading, as `head` does."""
        if index == len(self.statuses) - 1:
            return False
        if self.statuses[index] == SIGPIPE or BROKEN_PIPE.search(stderr):
            return True
        readers = (*self.commands[index + 1 :], *self.subshells)
        return any(map(STOPS_READING.search, readers)) and not CRASH.search(stderr)


def _pipes(log: str) -> Iterator[_Pipe]:
    reports = defaultdict[str, list[_Pipe]](list)
    started = defaultdict[tuple[str, int], list[str]](list)
    for kind, script, shell, step, numbers, rest in LOG_LINE.findall(log):
        if kind == "inner":
            started[script, int(step)].append(rest)
            continue
        statuses = tuple(map(int, numbers.split()))
        commands = ([""] * len(statuses) + rest.split("\x1f"))[-len(statuses) :]
        inner = [
            each for back in range(len(statuses)) for each in started[script, int(step) - back]
        ]
        reports[shell].append(_Pipe(int(step), statuses, tuple(commands), tuple(inner)))
    for of_one_shell in reports.values():
        yield from _without_repeats(of_one_shell)


def _without_repeats(reports: list[_Pipe]) -> list[_Pipe]:
    """Bash reports a pipe's statuses again as it starts each stage of a pipe that follows it.

    Read from the end, those are the reports that lie within the steps of the later pipe.
    """
    pipes: list[_Pipe] = []
    for earlier, report in reversed(list(zip([None, *reports], reports, strict=False))):
        same = earlier and earlier.statuses == report.statuses and earlier.step >= report.step - 1
        if not (same and pipes and report.step > pipes[-1].step - len(pipes[-1].statuses)):
            pipes.append(report)
    return pipes[::-1]

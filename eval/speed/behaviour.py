"""Compares what a workload prints and writes with the base, apart from its own timings."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from tenet.judge.diff import Diff
from tenet.judge.eval_runner import EvalRunner
from tenet.text import render

from ..commands.builtin import compare_with_base
from ..commands.compare import DURATION, SOURCE_LINE, difference
from ..commands.sandbox.disk import STRAY
from ..commands.sandbox.job import CommandResult

# What compilers and test runners write, which differs with the source.
TOOL_FILE = re.compile(
    r"(^|/)(go-build\d*|\.pytest_cache|\.hypothesis|\.npm|\.cargo|tsx-\d+|node-compile-cache"
    r"|\.vite(-temp)?|go/telemetry|target/(debug|release))/|/\.rustc_info\.json$"
)
NUMBER = re.compile(r"\d[\d,.]*")
THOUSANDS = re.compile(r"(?<![\d,])\d{1,3}(?:,\d{3})+(?![\d,])")
ABOUT_TIME = re.compile(r"(?i)\b(time|elapsed|took|cpu|user|sys|real|wall|duration)\b")


def require_same_behaviour(eval_runner: EvalRunner, commit: str) -> str:
    """Raises Refusal unless the workload does what it does on the base. Says what was compared."""
    workspace = eval_runner.workspace
    diff = Diff(workspace.mirror, workspace.base, commit)
    (usual,) = compare_with_base(eval_runner, diff, fault, again="observe_slowly").values()
    first, *others = (Counter(run.text.splitlines()) for run in usual)
    return render(
        "speed/compared.md",
        holdout=eval_runner.hidden,
        lines=first.total(),
        varying=max((first - other).total() for other in others),
        files=sum(not path.startswith(STRAY) for path in _always_written(usual)),
    )


def fault(_: str, usual: list[CommandResult], now: CommandResult) -> str:
    usual, now = [*map(_without_tool_files, usual)], _without_tool_files(now)
    new = sorted(now.files.keys() - {path for run in usual for path in run.files})
    randomly_named = max(len(run.files) for run in usual) - len(_always_written(usual))
    if len(new) > randomly_named:
        return f"writes a file that the base does not: {new[0].removeprefix(STRAY)}"
    return difference(usual, now, comparable_lines, uncompared=(STRAY,))


def comparable_lines(texts: list[str]) -> list[list[str]]:
    """Each run's lines, with the timings in one form. The last run is the candidate's.

    A duration is a timing only in a line that varies on the base, or that speaks of time. Anywhere
    else it may be the workload's result.
    """
    if len(set(texts)) == 1:
        return [[] for _ in texts]
    runs = [[*map(_as_last_shown, SOURCE_LINE.sub(r"\1", text).split("\n"))] for text in texts]
    base = [set(run) for run in runs[:-1]]
    varying = {_shape(line) for line in set.union(*base) - set.intersection(*base)}

    def comparable(line: str) -> str:
        is_timing = (varying and _shape(line) in varying) or ABOUT_TIME.search(line)
        return _without_timings(line) if is_timing else line

    return [[*map(comparable, run)] for run in runs]


def _as_last_shown(line: str) -> str:
    """A progress bar draws its line again and again."""
    return line[line.rfind("\r", 0, -1) + 1 :]


def _without_timings(line: str) -> str:
    """Also without the padding and the separators that depend on a figure's size."""
    plain = THOUSANDS.sub(lambda found: found[0].replace(",", ""), line)
    return " ".join(DURATION.sub("(time)", plain).split())


def _shape(line: str) -> str:
    return NUMBER.sub("0", _without_timings(line))


def _without_tool_files(run: CommandResult) -> CommandResult:
    return replace(run, files={p: text for p, text in run.files.items() if not TOOL_FILE.search(p)})


def _always_written(usual: Sequence[CommandResult]) -> set[str]:
    return set.intersection(*(set(_without_tool_files(run).files) for run in usual))

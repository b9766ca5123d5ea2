"""Compares a command's results before and after a change, ignoring what varies between runs."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from tenet.text import one_line

from .sandbox.disk import STRAY
from .sandbox.job import CommandResult

TOKEN = re.compile(r"[\w.:/+-]+|\S")
# Durations and source line numbers are ignored, because a valid change may alter them.
DURATION = re.compile(r"(?<![\w.])\d+(?:\.\d+)? ?(?:[mµun]?s|secs?|(?:milli)?seconds?)\b")
SOURCE_LINE = re.compile(r'(\.(?:py|[cm]?[jt]s))(?::\d+(?::\d+)?|", line \d+)')


def _lines(texts: list[str]) -> list[list[str]]:
    return [SOURCE_LINE.sub(r"\1", DURATION.sub("(time)", text)).split("\n") for text in texts]


def difference(
    usual: Sequence[CommandResult],
    now: CommandResult,
    as_lines: Callable[[list[str]], list[list[str]]] = _lines,
    uncompared: tuple[str, ...] = ("~", "/", STRAY),
) -> str:
    """Describe how `now` differs from the usual runs. Empty if it doesn't.

    `as_lines` takes one output of each run, the new run last. By default, files in the home or a
    temporary folder are not compared.
    """
    if now.status not in {run.status for run in usual}:
        return f"changes its exit status from {usual[0].status} to {now.status}"
    texts = {
        "stdout": ([run.stdout for run in usual], now.stdout),
        "stderr": ([run.stderr for run in usual], now.stderr),
    }
    for path in usual[0].files:
        if all(path in run.files for run in usual) and not path.startswith(uncompared):
            if path not in now.files:
                return f"no longer writes {path}"
            texts[path] = ([run.files[path] for run in usual], now.files[path])
    for name, (before, after) in texts.items():
        *old, new = as_lines([*before, after])
        if found := _changed(old, new):
            return f"changes its output ({name}): {found}"
    return ""


def _changed(usual: list[list[str]], now: list[str]) -> str:
    first = usual[0]
    if any(run != first for run in usual) and all(sorted(run) == sorted(first) for run in usual):
        usual, now = [sorted(first)], sorted(now)  # the order of the lines varies
    if len({len(run) for run in usual}) > 1:  # the number of lines varies
        stable = Counter(first)
        for run in usual:
            stable &= Counter(run)
        return next((f"{_quoted(line)} is gone" for line in stable - Counter(now)), "")
    for *before, after in zip(*usual, now, strict=False):
        if not _matches_stable_words(before, after):
            return f"{_quoted(before[0])} became {_quoted(after)}"
    return "" if len(now) == len(first) else f"{len(first)} lines became {len(now)}"


def _matches_stable_words(usual: list[str], line: str) -> bool:
    """Whether the line has the words that are the same in all the usual runs."""
    if len(set(usual)) == 1:
        return line == usual[0]
    runs, tokens = [TOKEN.findall(text) for text in usual], TOKEN.findall(line)
    if len({len(run) for run in runs}) > 1:
        return set(runs[0]).intersection(*runs) <= set(tokens)
    return len(tokens) == len(runs[0]) and all(
        len(set(before)) > 1 or after == before[0]
        for *before, after in zip(*runs, tokens, strict=True)
    )


def _quoted(line: str) -> str:
    return f'"{one_line(line, 100)}"'

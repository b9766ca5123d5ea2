"""A run as a person at a terminal sees it."""

import signal
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

from rich.console import Console
from rich.text import Text

from tenet.publish.scorecard import figures
from tenet.records import Result, Round, StopReason
from tenet.run.context import BaselineMeasured, Event, Note, Progress, RoundFinished
from tenet.text import change, duration, number, printable, render

STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def stopping_signals() -> list[signal.Signals]:
    """Under nohup, a hang-up is meant to pass unnoticed."""
    return [s for s in STOPPING if s != signal.SIGHUP or signal.getsignal(s) != signal.SIG_IGN]


class Terminal:
    """A listener. With `json`, everything goes to stderr, and stdout is left to the caller."""

    def __init__(self, json: bool = False, label: str = "") -> None:
        self._errors = _Console(stderr=True, highlight=False, soft_wrap=True)
        self._lines = self._errors if json else _Console(highlight=False, soft_wrap=True)
        self._label = f"{label}: " if label else ""
        self._status = self._errors.status("") if sys.stderr.isatty() and not label else None
        self._lock = threading.RLock()  # agents that are tried side by side share the terminal
        self._unit = ""  # of the run's scores, with a space before it

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pause()

    def __call__(self, event: Event) -> None:
        match event:
            case Progress() if self._status:
                with self._lock:
                    self._status.update(_StatusLine(event))
                    self._status.start()
            case Progress(text, due):
                self._print(self._errors, Text(f"{text} ...{_time_left(due)}", "dim"))
            case Note(text):
                self._remark("Note", text)
            case BaselineMeasured(score, sigma, unit):
                self._unit = f" {unit}".rstrip()
                noise = f"noise about {number(sigma or 0)}{self._unit} a run"
                noise = "deterministic" if sigma is None else noise
                self.say(f"Baseline {number(score)}{self._unit} ({noise})")
            case RoundFinished(round):
                self._print(self._lines, _line(round, self._unit))
                for finding in round.findings:
                    self._remark("Supervisor", finding.text)

    def say(self, text: str) -> None:
        for line in text.split("\n"):  # each with its label, as runs side by side take turns
            self._print(self._lines, Text(line))

    def error(self, text: str) -> None:
        self._remark("Error", text, "red")

    def summary(self, result: Result, pull_request: str | None) -> None:
        if result.stop_reason is StopReason.ERROR:
            self.error(result.message)
        if result.baseline is not None:
            shown = figures(result)
            self.say(render("messages/summary.md", result=result, unit=self._unit, **shown))
        elif result.stop_reason is not StopReason.ERROR:
            self.say(result.message)
        for question in result.questions:
            self.say(f"- {question}")
        if pull_request:
            self.say(f"Pull request: {pull_request}")

    def _remark(self, kind: str, text: str, colour: str = "yellow") -> None:
        self._print(self._errors, Text.assemble((f"{kind}: ", colour), text))

    def _print(self, console: Console, text: Text) -> None:
        text.plain = printable(text.plain)
        with self._lock, suppress(OSError):  # a closed terminal must not cost a run its gains
            self._pause()
            console.print(Text.assemble(self._label, text))

    def _pause(self) -> None:
        if self._status:
            with suppress(OSError):
                self._status.stop()


@dataclass(frozen=True)
class _StatusLine:
    """Rich asks for its text at each refresh, so the times move during a long step."""

    step: Progress
    began: float = field(default_factory=time.monotonic)

    def __rich__(self) -> Text:
        passed = f" ... {duration(time.monotonic() - self.began)}"
        return Text(printable(self.step.text) + passed + _time_left(self.step.due), "dim")


def _time_left(due: float | None) -> str:
    left = due - time.time() if due else 0
    return f" (about {duration(left)} left)" if left >= 1 else ""


class _Console(Console):
    def on_broken_pipe(self) -> None:
        self.quiet = True


def _line(round: Round, unit: str) -> Text:
    verdict = (round.verdict.upper(), "bold green" if round.kept else "red")
    moved = f"{number(round.before)} -> {number(round.after)}{unit}"
    moved += f", {change(round.before, round.after)}"
    score = "no score" if round.after is None else moved
    head = (f"Round {round.number}", "bold")
    return Text.assemble(
        head, f"  {round.task}  [{score}]  ", verdict, (f": {round.reason}", "dim")
    )

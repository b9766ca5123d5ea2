"""Starts a built-in's script, its `sandbox/measure.py`, which defines functions of a job.

`measure` returns the Score, and `observe`, where an audit needs it, returns more detail.
"""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


class Failure(Exception):
    """The eval can't give a reliable score. The message says why."""


@dataclass(frozen=True)
class Score:
    value: float
    fields: Mapping[str, object]  # secondary metrics and checks
    feedback: Iterable[str]  # lines for the coder


def uncoloured(text: str) -> str:
    return COLOUR.sub("", text)


def write_observation(file: str, observed: object) -> None:
    Path(file).write_text(json.dumps(observed, default=asdict))


def main(
    folder: str, metric: str, planned: str, observation: str = "", observer: str = "observe"
) -> None:
    """Print the score, or write what the function `observer` returns to the file `observation`."""
    script = import_module(f"...{folder}.sandbox.measure", __name__)
    # Jobs are dataclasses without methods, so an object with the same fields serves as one.
    job = json.loads(planned, object_hook=lambda fields: SimpleNamespace(**fields))
    try:
        if observation:
            write_observation(observation, getattr(script, observer)(job))
        else:
            _print(script.measure(job), metric)
    except Failure as failure:
        sys.exit(str(failure))


def _print(score: Score, metric: str) -> None:
    lines = [json.dumps({metric: round(score.value, 6), **score.fields}), *score.feedback, ""]
    sys.stdout.buffer.write("\n".join(lines).encode(errors="backslashreplace"))

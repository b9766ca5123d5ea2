"""Where a command's start-up goes. Measured apart from the timed runs."""

from __future__ import annotations

import os
import re
from pathlib import Path

from .job import MeasuredCommand
from .runner import CommandRunner

PYTHON = re.compile(r"(?m)^import time: +(\d+) \| +(\d+) \| ( *)(\S+)$")
NODE = re.compile(r"(?m)^node profile: (.*)$")
SHOWN = 15


def profile(runner: CommandRunner, command: MeasuredCommand) -> list[str]:
    preload = f"{os.environ.get('NODE_OPTIONS', '')} --require {Path(__file__).with_suffix('.cjs')}"
    outcome = runner.run(command, {"PYTHONPROFILEIMPORTTIME": "1", "NODE_OPTIONS": preload})
    lines = NODE.findall(outcome.stderr)[:SHOWN] or _imports(outcome.stderr)
    return [f"Import profile of `{command.name}`:", *lines] if lines else []


def _imports(report: str) -> list[str]:
    """The project's own modules, and what they import, with all that each brings along."""
    costs: list[tuple[int, str]] = []
    above: list[str] = []  # Python lists a module after those that it imports
    for own, total, indent, module in reversed(PYTHON.findall(report)):
        above[len(indent) // 2 :] = [_file_of(module)]
        importer = above[-2] if above[1:] else ""
        if above[-1]:
            costs.append((int(own), f"{above[-1]}: its own top-level code"))
        elif importer:
            costs.append((int(total), f"import {module}, in {importer}"))
        elif len(above) == 1 and module not in ("site", "encodings"):
            costs.append((int(total), f"import {module}"))
    dearest = sorted(costs, reverse=True)[:SHOWN]
    return [f"{micros / 1000:8.1f} ms  {text}" for micros, text in dearest]


def _file_of(module: str) -> str:
    stem = module.replace(".", "/")
    paths = (root + stem + end for root in ("", "src/", "lib/") for end in (".py", "/__init__.py"))
    return next((path for path in paths if Path(path).is_file()), "")

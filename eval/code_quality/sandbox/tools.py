"""What the linters and type checkers of all languages have in common."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...sandbox.script import Failure
from .report import QualityFinding, QualityReport

TOOLS = Path.home() / "quality"
# The coder can't fix findings about installed packages.
UNRESOLVED = ("import", "import-untyped", "import-not-found", "TS2307", "TS7016", "TS6305")
# Tenet's own scan counts these, so they are left out here.
SCANNED = re.compile(
    r"ANN401|T100|FIX00\d|(.*/)?(no-explicit-any|no-debugger|no-warning-comments)|explicit-any"
    r"|godox"
    r"|lint/suspicious/no(ExplicitAny|Debugger)"
)


def run(command: Sequence[str], ok: Sequence[int] = (0,), **options: Any) -> str:
    """Run a tool and return its output. `ok` are the exit statuses that mean success."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    done = subprocess.run(command, encoding="utf-8", errors="replace", **options)
    if done.returncode not in ok or (done.returncode and not done.stdout.strip()):
        output = f"{done.stdout[-2000:]}\n{(done.stderr or '')[-2000:]}".strip()
        raise Failure(f"{Path(command[0]).name} exited with {done.returncode}:\n{output}")
    return str(done.stdout)


def find_tool(name: str, report: QualityReport, folder: Path | None = None) -> str:
    """Python tools come from TOOLS. For Node tools, the project's own copy is preferred."""
    homes = [folder, *folder.parents, TOOLS] if folder else []
    places = [*(home / "node_modules/.bin" for home in homes), TOOLS / "bin"]
    if not (found := shutil.which(name, path=os.pathsep.join(map(str, places)))):
        raise Failure(f"{name} is not installed. Install it in [workspace] setup.")
    version = re.search(r"\d+\.\d+\S*", run([found, "--version"]))
    report.tools.append(f"{name} {version[0] if version else ''}")
    return found


def type_error(path: str, line: str, rule: str, message: str) -> QualityFinding:
    kind = "unresolved" if rule in UNRESOLVED else "type_errors"
    return QualityFinding(os.path.relpath(path), int(line), kind, rule, message)

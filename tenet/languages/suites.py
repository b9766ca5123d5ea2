"""Running a test command so that it gives a result for each test, where its runner can.

The command is not changed. The reporters reach each runner through the environment, so it does
not matter whether npm, make, tox or a shell script stands in between.

A language's reporter is a folder whose `activate.sh` is sourced before the command, with that
folder and the session's home as arguments. The reporter appends a JSON object for each test to
the file `$TENET_REPORT`: its name, status, detail, and file from `$TENET_ROOT`. It unsets
`TENET_REPORT` while the runner runs, so that a runner which a test starts reports nothing.
A reporter that is a shell script appends its `language` and a `log` in base64 instead, which
`Language.logged_results` reads. It runs with `bash -p`, which ignores the caller's BASH_ENV and
options, so that its own pipes are not taken for the guard's.

`$TENET_ONLY`, if set, is a JSON object: the only test files that need to run, each with the names
of its tests that need not. A reporter follows it as far as its runner allows.

`$TENET_CALLS`, if set, is a file that gets JSON lines: a test's `file`, its name there (`test`),
and the numbers that call probes reported while it ran (`called`). Outside a test, `file` is empty.
"""

import shlex
import shutil
import tempfile
from pathlib import Path

from ..workspace.sandbox.base import Sandbox
from ..workspace.sandbox.process import Output
from ..workspace.sandbox.session import Session
from . import LANGUAGES
from .junit import written_results
from .reports import read_report
from .results import Case

REPORT = "report.jsonl"
REPORTERS = {f"{each.name}-reporter": each.reporter for each in LANGUAGES if each.reporter}


def run_suite(command: str, session: Session, seconds: float) -> tuple[Output, dict[str, Case]]:
    """A run that was stopped at a limit has no results."""
    # A new folder, where no earlier command can have left a link or a report.
    copy = Path(tempfile.mkdtemp(prefix="reporters-", dir=session.folder / "io"))
    for name, source in REPORTERS.items():
        shutil.copytree(source, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    folder, began = f"{session.sandbox.io}/{copy.name}", copy.stat().st_ctime_ns
    output = session.run(activate_reporters(session.sandbox, folder, folder) + command, seconds)
    if output.limit:
        return output, {}
    written = written_results(session.upper / "work", began)
    return output, read_report(output.text, session.left(f"{copy.name}/{REPORT}"), written)


def activate_reporters(sandbox: Sandbox, reporters: str, out: str) -> str:
    """The start of a shell line. `reporters` holds the REPORTERS, and `out` gets the REPORT."""
    steps = [shlex.join(["export", f"TENET_ROOT={sandbox.work}", f"TENET_REPORT={out}/{REPORT}"])]
    for folder in (f"{reporters}/{name}" for name in REPORTERS):
        steps.append(shlex.join([".", f"{folder}/activate.sh", folder, sandbox.home]))
    return "".join(f"{step}; " for step in steps)

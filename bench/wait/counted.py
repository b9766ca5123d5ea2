"""`tenet`, with a line in the file $WAIT_LOG for each sandbox: its purpose, tests and times."""

import json
import os
import resource
import sys
import threading
import time
import traceback
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from tenet.app.cli import main

from tenet.workspace.workspace import Workspace

# The first entry that names a file of the call stack gives the purpose.
PURPOSES = {
    "judge/execution.py": "probes",
    "judge/call_map.py": "call map",
    "judge/guards.py": "guard",
    "test_coverage/change.py": "audit",
    "judge/eval_runner.py": "eval",
}
STEPS = {
    "run/confirm.py": "delivery",
    "judge/preflight.py": "base",
    "run/loop.py": "rounds",
}
usual_open = Workspace.open


def cpu_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def tests_run(session):
    reports = (session.folder / "io").glob("*/report.jsonl")
    lines = [line for report in reports for line in report.read_text().splitlines() if line]
    return sum(json.loads(line).get("status") in ("passed", "failed") for line in lines)


def named(names, thread):
    stack = traceback.extract_stack(sys._current_frames()[thread.ident])
    files = " ".join(frame.filename for frame in stack)
    return next((name for file, name in names.items() if file in files), "other")


@contextmanager
def counting_open(*args, **options):
    with usual_open(*args, **options) as session:
        began, cpu = time.monotonic(), cpu_seconds()
        yield session
        line = {
            "step": named(STEPS, threading.main_thread()),
            "purpose": named(PURPOSES, threading.current_thread()),
            "tests": tests_run(session),
            "began": began,
            "wall": time.monotonic() - began,
            "cpu": cpu_seconds() - cpu,
        }
    with Path(os.environ["WAIT_LOG"]).open("a") as log:
        print(json.dumps(line), file=log)


if __name__ == "__main__":
    with patch.object(Workspace, "open", counting_open):
        main()

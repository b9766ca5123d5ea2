"""Starts coverage.py in a process of the tests. `cover.py` copies it beside its settings."""

from __future__ import annotations

import os
import signal
import sys
from functools import wraps
from typing import Any

FOLDER = __file__.rpartition("/")[0]
CONTROLS = ("start", "stop", "save", "load", "erase", "combine", "switch_context")
REPORTS = ("report", "annotate", "html_report", "xml_report", "json_report", "lcov_report")


def start() -> None:
    """It sets COVERAGE_PROCESS_START itself, because tests often clear the environment."""
    tool = f"{FOLDER}/tool"
    sys.path.insert(0, tool)
    import coverage  # type: ignore[import-not-found]

    sys.path.remove(tool)
    os.environ["COVERAGE_PROCESS_START"] = f"{FOLDER}/settings.ini"
    coverage.process_startup()
    coverage.process_startup.coverage = None  # or `coverage run` finds it, and stops it from saving
    for name in (*CONTROLS, *REPORTS):
        method = getattr(coverage.Coverage, name)
        setattr(coverage.Coverage, name, _only_for_tenet(method, 100 if name in REPORTS else None))


def _only_for_tenet(method: Any, result: Any) -> Any:
    """Switch off the test command's own `coverage run`, whose tracer would replace Tenet's.

    TENET_REPORT is unset while tests run, so a test that itself uses coverage.py is left alone.
    """

    @wraps(method)
    def call(self: Any, *args: Any, **options: Any) -> Any:
        if "TENET_REPORT" in os.environ and not str(self.config.data_file).startswith(FOLDER):
            return result
        return method(self, *args, **options)

    return call


def _is_main_interpreter() -> bool:
    """A tracer that starts in a subinterpreter breaks the one in the main interpreter."""
    try:
        signal.set_wakeup_fd(signal.set_wakeup_fd(-1))  # which only the main one may call
    except ValueError:
        return False
    return True


if _is_main_interpreter():
    start()

"""Records every test that unittest's runner runs, which Django's runner uses too."""

from __future__ import annotations

import re
import sys
from functools import wraps
from pathlib import Path
from typing import Any

from tenet_report import Report, Selection  # type: ignore[import-not-found]


def reporting(run: Any) -> Any:
    @wraps(run)
    def run_and_report(runner: Any, suite: Any) -> Any:
        report = Report.claim()
        if not report:
            return run(runner, suite)
        runner.failfast = suite.failfast = False  # Django's parallel suite has its own
        selection = Selection.requested()
        if selection:
            _prune(suite, selection)
        passed = _collect_passes(runner)
        try:
            result = run(runner, suite)
            _record(report, result, passed)
            return result
        finally:
            report.close()

    return run_and_report


def _prune(test: Any, selection: Any) -> bool:
    """Take the unwanted tests out of a suite. Returns whether to keep the test or suite itself."""
    if hasattr(test, "_tests"):
        test._tests = [each for each in test._tests if _prune(each, selection)]
    if hasattr(test, "_tests") or not hasattr(test, "id"):
        return True
    name, file = _identify(test)
    return not file or selection.wants(file, name.rpartition(".")[2], _name_in_file(name))


def _name_in_file(name: str) -> str:
    return "::" + ".".join(name.split(".")[-2:])


def _record_calls(result: Any, calls: Any) -> None:
    start, stop = result.startTest, result.stopTest

    def start_test(test: Any) -> None:
        name, file = _identify(test)
        calls.begin(file, _name_in_file(name))
        start(test)

    def stop_test(test: Any) -> None:
        stop(test)
        calls.begin()

    result.startTest, result.stopTest = start_test, stop_test


def _collect_passes(runner: Any) -> list[Any]:
    """Collect the tests that pass, which unittest's result object does not list."""
    passed: list[Any] = []
    make_result = runner._makeResult

    def make_collecting_result() -> Any:
        result = make_result()
        add_success = result.addSuccess

        def collect(test: Any) -> None:
            passed.append(_identify(test))
            add_success(test)

        result.addSuccess = collect
        if "tenet_calls" in sys.modules:
            _record_calls(result, sys.modules["tenet_calls"])
        return result

    runner._makeResult = make_collecting_result
    return passed


def _record(report: Report, result: Any, passed: list[Any]) -> None:
    surprises = [(test, "Unexpected success") for test in result.unexpectedSuccesses]
    skipped = [*result.skipped, *result.expectedFailures]
    others = {_identify(test): ("skipped", "") for test, _ in skipped}
    for test, detail in [*result.failures, *result.errors, *surprises]:
        name, file = _identify(test)
        others[name, file] = ("failed" if name else "uncollected", detail)
    for name, file in passed:
        report.add(name, "passed", "", file)
    for (name, file), (status, detail) in others.items():
        report.add(name, status, detail, file)


def _identify(test: Any) -> tuple[str, str]:
    """The test's name and file. A failed import or setUpClass has a file but no name."""
    test = getattr(test, "test_case", test) if type(test).__name__ == "_SubTest" else test
    name = test.id()
    if stand_in := re.fullmatch(r"unittest\.loader\.\w+\.(.+)|\w+ \((.+)\)", name):
        file = _file_of(stand_in[1] or stand_in[2])
        return "" if file else name, file
    module = sys.modules.get(type(test).__module__)
    is_doctest = type(test).__module__ == "doctest"
    return name, _file_of(name) if is_doctest else getattr(module, "__file__", None) or ""


def _file_of(dotted: str) -> str:
    """The file of the longest prefix of the name that is a module, found without importing it."""
    parts = dotted.split(".")
    stems = ("/".join(parts[:end]) for end in range(len(parts), 0, -1))
    names = (name for stem in stems for name in (f"{stem}.py", f"{stem}/__init__.py"))
    files = (Path(folder, name) for name in names for folder in sys.path)
    return next((str(file) for file in files if file.is_file()), "")

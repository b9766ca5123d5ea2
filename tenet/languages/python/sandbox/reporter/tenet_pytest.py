"""A pytest plugin that records every test, and makes pytest go on after a failure.

PYTEST_DONT_REWRITE stops pytest's warning that the plugin was imported before it could do so.
"""

from __future__ import annotations

import re
import sys
from typing import Any

from pluggy import HookimplMarker
from tenet_report import Report, Selection  # type: ignore[import-not-found]

hookimpl = HookimplMarker("pytest")  # pytest itself is still being imported
FOUND_NO_TESTS = 5


@hookimpl(tryfirst=True)
def pytest_configure(config: Any) -> None:
    report = Report.claim()
    if report:
        config.pluginmanager.register(Recorder(report, str(config.rootdir)))
    if report or getattr(config, "workerinput", {}).get("tenet"):
        config.option.maxfail = 0
        config.option.continue_on_collection_errors = True
        selection = Selection.requested()
        if selection:
            config.pluginmanager.register(Selector(selection))
        if "tenet_calls" in sys.modules:
            config.pluginmanager.register(CallRecorder())


class CallRecorder:
    @hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Any:
        calls = sys.modules["tenet_calls"]
        calls.begin(_file_of(item), _name_in_file(item))
        yield
        calls.begin()


class Selector:
    def __init__(self, selection: Selection) -> None:
        self._selection = selection

    @hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Any:
        """Other files are not even imported. Before pytest 8, a package's file stands for it."""
        from _pytest.reports import CollectReport

        file = _file_of(collector)
        if not file.endswith(".py") or file.endswith("__init__.py") or self._selection.wants(file):
            return None
        return CollectReport(collector.nodeid, "passed", None, [])

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        wants = self._selection.wants
        items[:] = [
            it for it in items if wants(_file_of(it), it.name.partition("[")[0], _name_in_file(it))
        ]

    def pytest_sessionfinish(self, session: Any) -> None:
        if session.exitstatus == FOUND_NO_TESTS:  # the new tests belong to another suite
            session.exitstatus = 0


class Recorder:
    def __init__(self, report: Report, root: str) -> None:
        self._report, self._root = report, root
        self._running: dict[str, tuple[str, str]] = {}
        self._results: list[tuple[str, str, str]] = []

    @hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["tenet"] = True

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            status = "uncollected" if report.failed else "skipped"
            self._results.append((report.nodeid, status, _detail(report)))

    def pytest_runtest_logreport(self, report: Any) -> None:
        """Setup, the call, its subtests and teardown each report. Any failure fails the test."""
        test = report.nodeid
        if report.outcome == "rerun":
            self._running.pop(test, None)
        elif report.failed:
            self._running[test] = ("failed", _detail(report))
        elif self._running.get(test, ("",))[0] != "failed" and (
            report.when == "call" or report.skipped
        ):
            self._running[test] = ("passed" if report.passed else "skipped", "")
        if report.when == "teardown" and test in self._running:
            self._results.append((test, *self._running.pop(test)))

    def pytest_unconfigure(self) -> None:
        unfinished = [(test, *result) for test, result in self._running.items()]
        for test, status, detail in [*self._results, *unfinished]:
            file = f"{self._root}/{test.partition('::')[0]}"
            self._report.add("" if status == "uncollected" else _name(test), status, detail, file)
        self._report.close()


def _file_of(node: Any) -> str:
    return str(getattr(node, "path", None) or node.fspath)


def _name_in_file(item: Any) -> str:
    """For tests/test_a.py::C::test[x] it is ::C::test."""
    return "::" + str(item.nodeid).partition("[")[0].partition("::")[2]


def _name(nodeid: str) -> str:
    """As in pytest's JUnit report: tests/test_a.py::C::test[x] is tests.test_a.C.test[x]."""
    address, bracket, parameters = nodeid.partition("[")
    path, *names = address.split("::")
    module = re.sub(r"\.py$", "", path.replace("/", "."))
    return ".".join([module, *names]) + bracket + parameters


def _detail(report: Any) -> str:
    """The lines that pytest marks as the error, since the rest quotes the test's source."""
    text = report.longreprtext if report.failed else ""
    crash = getattr(report.longrepr, "reprcrash", None)
    return "\n".join(re.findall(r"(?m)^E +(.*)", text)) or str(getattr(crash, "message", text))

"""coverage.py in every Python process that the tests start, whatever the project has set up."""

from __future__ import annotations

import json
import os
import re
import shutil
import sys
import sysconfig
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

TOOL = Path("~/.tenet/coverage").expanduser()
SETTINGS = """[run]
branch = True
parallel = True
sigterm = True
data_file = {folder}/.coverage
include = {include}
omit = */site-packages/*
disable_warnings = no-data-collected,already-imported,couldnt-parse,no-ctracer,no-sysmon
concurrency = {concurrency}
{patch}
"""
# One line, as a .pth file needs.
START = "import sys; sys.path.append({folder!r}); import tenet_tracing; sys.path.pop()\n"
# Another plugin's tracer would replace ours, and a random seed would move the figure.
PLUGINS = {
    "pytest_cov": "--no-cov",
    "hypothesis": "--hypothesis-seed=0",
    "pytest_randomly": "--randomly-seed=0",
}
ROOTS = ("", "src/", "lib/")  # where a package may be
HONOURED = ("exclude_list", "partial_list", "partial_always_list")
TESTS_FAILED, FOUND_NO_TESTS = 1, 5  # exit statuses of pytest and unittest


def cover(suite: Any, files: list[str], run: Any) -> tuple[bytes, bool]:
    """As `Language.coverage_script` describes."""
    tracer = Tracer(Path(suite.out))
    status, _ = run(suite.command, tracer.start(files))
    report = tracer.report(files if suite.source_given else tracer.own_source(files))
    return report if _tests_ran(suite, status) else b"", status == FOUND_NO_TESTS


def _tests_ran(suite: Any, status: int) -> bool:
    """A command that failed before its tests has covered only the lines that importing runs."""
    if status in (0, FOUND_NO_TESTS):
        return True
    if suite.runner == "pytest" and status != TESTS_FAILED:
        return False
    results = Path(suite.out, "report.jsonl")
    lines = results.read_bytes().splitlines() if results.exists() else []
    return any(json.loads(line)["status"] in ("passed", "failed") for line in lines if line)


class Tracer:
    def __init__(self, folder: Path) -> None:
        sys.path.insert(0, str(TOOL))
        self._coverage, self._folder = import_module("coverage"), folder
        self._settings = folder / "settings.ini"
        self._hooks: list[Path] = []
        try:
            self._own: Any = self._coverage.Coverage().config
        except self._coverage.CoverageException as error:
            raise SystemExit(f"the project's coverage settings can't be read: {error}") from None

    def start(self, files: list[str]) -> dict[str, str]:
        """Install the tracing hooks, and return the environment variables for the tests."""
        self._settings.write_text(self._run_settings(files))
        env = {"PYTHONHASHSEED": os.environ.get("PYTHONHASHSEED", "0")}
        throwaway = (str(Path.home()), str(Path.cwd()))
        if sys.prefix.startswith(throwaway):
            self._hooks.append(Path(sysconfig.get_path("purelib"), "00_tenet_coverage.pth"))
        # The system Python is read-only, so it is hooked through PYTHONPATH instead.
        if not (self._hooks and (shutil.which("pytest") or sys.prefix).startswith(throwaway)):
            self._hooks.append(self._folder / "sitecustomize.py")
            paths = [str(self._folder), os.environ.get("PYTHONPATH")]
            env["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
        shutil.copyfile(Path(__file__).with_name("tracing.py"), self._folder / "tenet_tracing.py")
        (self._folder / "tool").symlink_to(TOOL)
        for hook in self._hooks:
            hook.write_text(START.format(folder=str(self._folder)))
        loaded = not os.environ.get("PYTEST_DISABLE_PLUGIN_AUTOLOAD")
        options = [option for name, option in PLUGINS.items() if loaded and find_spec(name)]
        return {**env, "PYTEST_ADDOPTS": " ".join([os.environ.get("PYTEST_ADDOPTS", ""), *options])}

    def report(self, files: list[str]) -> bytes:
        """A Cobertura report, without what the project's own settings exclude."""
        for hook in self._hooks:
            hook.unlink()
        data_file = str(self._folder / ".coverage")
        found = self._coverage.Coverage(data_file, branch=True, config_file=False)
        for name in HONOURED:
            setattr(found.config, name, getattr(self._own, name))
        kept = self._folder / "data/coverage"
        if kept.exists():
            kept.rename(f"{data_file}.earlier")
        found.combine([str(self._folder)])
        found.get_data().add_arcs({})  # branches count even where nothing ran
        if Path(data_file).exists():
            shutil.copyfile(data_file, kept)
        report = self._folder / "report.xml"
        omit = [*(self._own.run_omit or ()), *(self._own.report_omit or ())]
        with suppress(self._coverage.exceptions.NoDataError):
            found.xml_report(files, outfile=str(report), ignore_errors=True, omit=omit)
        return report.read_bytes() if report.exists() else b""

    def own_source(self, files: list[str]) -> list[str]:
        """Those in the folders or packages that the project's settings name as `source`."""
        named = [*(self._own.source or ()), *self._own.source_pkgs]
        stems = {os.path.relpath(it) for name in named for it in (name, name.replace(".", "/"))}
        starts = tuple(f"{root}{it}{end}" for it in stems for root in ROOTS for end in ("/", ".py"))
        return files if "." in named else [it for it in files if it.startswith(starts)] or files

    def _run_settings(self, files: list[str]) -> str:
        # Tests are not traced: that slows them, and tests of recursion limits fail in the tracer.
        tops = {file.partition("/")[:2] for file in files}
        plain = (re.sub(r"[^\w./-]", "?", f"{Path.cwd()}/{t}") + "/*" * bool(d) for t, d in tops)
        libraries = {"thread", *(self._own.concurrency or ())} - {"multiprocessing"}
        patches = self._coverage.version_info >= (7, 10)
        return SETTINGS.format(
            folder=self._folder,
            include=",".join(sorted(plain)),
            concurrency=",".join(sorted(libraries if patches else {*libraries, "multiprocessing"})),
            patch="patch = _exit" if patches else "",
        )

"""Makes each JavaScript test runner write an LCOV report of all the source."""

from __future__ import annotations

import json
import os
import re
import shlex
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ENDINGS = "ts,tsx,mts,cts,js,jsx,mjs,cjs"
NO_TESTS = re.compile(r"(?i)no test(s| files) found|could not find '|couldn.t find any files")
TOOLS = Path("~/.tenet").expanduser()
VITEST_VERSION = "require('vitest/package.json').version"
OWN_TOOL = re.compile(
    r"\b(?:npx\s+)?(?:nyc|c8)\s.*?(?=\b(?:_?mocha|ts-mocha|ava|tape|uvu|node|tsx)\s)"
)


def cover(suite: Any, files: list[str], run: Any) -> tuple[bytes, bool]:
    """As `Language.coverage_script` describes."""
    report = Path(suite.out, "report/lcov.info")
    _, output = run(_with_coverage(suite, files, report.parent), {})
    found = report.read_bytes() if report.is_file() else b""
    # c8 merges its raw data itself, since the branches in its reports differ from run to run.
    if found and suite.runner != "node":
        kept = Path(suite.out, "data/lcov.info")
        found += b"\n" + (kept.read_bytes() if kept.exists() else b"")
        kept.write_bytes(found)
    return found, bool(NO_TESTS.search(output))


def _with_coverage(suite: Any, paths: list[str], out: Path) -> str:
    command, folder = suite.command, suite.folder
    files = [os.path.relpath(path, folder) for path in paths]
    if suite.runner == "node":
        return shlex.join([*_c8(files, out), "bash", "-c", OWN_TOOL.sub("", f"{command} ")])
    if suite.runner == "vitest":
        options = _vitest(folder, files, out)
    else:
        options = _jest(command, folder, files, out)
    return f"{command} --passWithNoTests {shlex.join(options)}"


def _vitest(folder: str, files: list[str], out: Path) -> Iterator[str]:
    version = tuple(map(int, re.findall(r"\d+", _output(f'node -p "{VITEST_VERSION}"', folder))))
    # Before 3.2, V8 saw no branch in a function that never ran: a test could lower the figure.
    settings = [f"provider={'v8' if version >= (3, 2) else 'istanbul'}", "enabled"]
    settings += ["all", "experimentalAstAwareRemapping"] if version < (4,) else []
    settings += ["reporter=lcovonly", f"reportsDirectory={out}", "reportOnFailure"]
    yield from (f"--coverage.{setting}" for setting in settings)
    yield from (f"--coverage.include={pattern}" for pattern in _globs(files))


def _jest(command: str, folder: str, files: list[str], out: Path) -> Iterator[str]:
    yield from ("--coverage", "--coverageReporters=lcovonly", f"--coverageDirectory={out}")
    shown = _output(f"{command} --showConfig", folder)
    settings = json.JSONDecoder().raw_decode(shown, shown.index("{\n"))[0] if "{\n" in shown else {}
    configs, here = settings.get("configs", []), Path(folder).resolve()
    root = settings.get("globalConfig", {}).get("rootDir", here)
    inside = [os.path.relpath(here / file, root) for file in files]
    yield from (f"--collectCoverageFrom={p}" for p in _globs(inside) if not p.startswith(".."))
    # Jest looks for files that no test imports under `roots` alone.
    if len(configs) == 1 and root not in configs[0]["roots"]:
        tops = {str(here / file.partition("/")[0]) for file in files if "/" in file}
        yield from (f"--roots={each}" for each in sorted({*configs[0]["roots"], *tops}))


def _c8(files: list[str], out: Path) -> Iterator[str]:
    yield from (str(TOOLS / "c8/node_modules/.bin/c8"), "--all", "--check-coverage=false")
    yield from (
        "--reporter=lcovonly",
        f"--reports-dir={out}",
        f"--temp-directory={out.parent}/data",
    )
    yield from (f"--include={pattern}" for pattern in _globs(files))
    yield from ("--exclude-after-remap", "--clean=false")


def _globs(files: list[str]) -> list[str]:
    tops = {file.partition("/")[:2] for file in files}
    return sorted(f"{top}/**/*.{{{ENDINGS}}}" if deeper else top for top, deeper in tops)


def _output(command: str, folder: str) -> str:
    line = f"PATH=$PWD/node_modules/.bin:$PATH; {command}"
    return subprocess.run(["bash", "-c", line], cwd=folder, capture_output=True, text=True).stdout

"""Running each benchmark tool so that it reports, and reading its times in seconds by name."""

from __future__ import annotations

import itertools
import json
import os
import re
import shlex
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

GO_RESULT = re.compile(r"(?m)^pkg: (\S+)|^(Benchmark\S*?)(?:-\d+)?\s+\d+\s+([\d.e+]+) ns/op")
ASV_CONFIG = re.compile(r"--config[ =](\S+)")
ASV_FOLDER = re.compile(r'(?m)^(?!\s*//).*?"benchmark_dir"\s*:\s*"([^"]+)"')
NPM_SCRIPT = re.compile(r"\bnpm (run|run-script) (?!.* -- )[^;&|]*$")


class BenchmarkTool:
    """`folder` is an empty one for its reports."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def command(self, line: str) -> str:
        return line

    def environment(self) -> dict[str, str]:
        return {}

    def times(self, output: str) -> Iterator[tuple[str, float]]:
        raise NotImplementedError

    def _reports(self, pattern: str = "*.json") -> Iterator[Any]:
        return (json.loads(path.read_bytes()) for path in sorted(self.folder.glob(pattern)))


class PytestBenchmark(BenchmarkTool):
    def environment(self) -> dict[str, str]:
        report = shlex.quote(f"--benchmark-json={self.folder}/report.json")
        options = os.environ.get("PYTEST_ADDOPTS", "")
        return {"PYTEST_ADDOPTS": f"{options} --benchmark-enable {report}"}

    def times(self, output: str) -> Iterator[tuple[str, float]]:
        for report in self._reports():
            yield from ((it["name"], it["stats"]["median"]) for it in report["benchmarks"])


class Asv(BenchmarkTool):
    def command(self, line: str) -> str:
        """With settings of its own, since the project's make asv clone and install."""
        given = ASV_CONFIG.search(line)
        config = Path(given[1] if given else "asv.conf.json").resolve()
        named = ASV_FOLDER.search(config.read_text(errors="replace"))
        settings = {
            "version": 1,
            "repo": _git("rev-parse", "--show-toplevel"),
            "environment_type": "existing",
            "branches": ["HEAD"],
            "benchmark_dir": str(config.parent / (named[1] if named else "benchmarks")),
            "results_dir": str(self.folder / "results"),
            "env_dir": str(self.folder / "env"),
        }
        (own := self.folder / "asv.conf.json").write_text(json.dumps(settings))
        machine = {os.uname().nodename: {"machine": os.uname().nodename}, "version": 1}
        (Path.home() / ".asv-machine.json").write_text(json.dumps(machine))
        options = ["--config", str(own), "--set-commit-hash", _git("rev-parse", "HEAD")]
        return f"{ASV_CONFIG.sub('', line)} --python=same {shlex.join(options)}"

    def times(self, output: str) -> Iterator[tuple[str, float]]:
        about: Any = next(self._reports("results/benchmarks.json"), {})
        for report in self._reports("results/*/*-*.json"):
            for name, row in report["results"].items():
                found = dict(zip(report["result_columns"], row))
                cases = itertools.product(*found.get("params") or ())
                for case, seconds in zip(cases, found["result"] or ()):
                    if about[name]["unit"] == "seconds" and seconds:
                        yield name + (f"({', '.join(case)})" if case else ""), seconds


class VitestBench(BenchmarkTool):
    def command(self, line: str) -> str:
        separator = " --" if NPM_SCRIPT.search(line) else ""
        return f"{line}{separator} --outputJson {shlex.quote(f'{self.folder}/report.json')}"

    def times(self, output: str) -> Iterator[tuple[str, float]]:
        files = (file for report in self._reports() for file in report["files"])
        for file in sorted(files, key=lambda file: file["filepath"]):
            for group in file["groups"]:
                prefix = group["fullName"].split(" > ")[1:]
                for it in group["benchmarks"]:
                    yield " > ".join([*prefix, it["name"]]), it.get("mean", 0) / 1000


class GoBench(BenchmarkTool):
    def times(self, output: str) -> Iterator[tuple[str, float]]:
        """With `-count`, the fastest of a benchmark's results."""
        found: dict[tuple[str, str], float] = {}
        package = ""
        for named, name, nanoseconds in GO_RESULT.findall(output):
            package = named or package
            if name:
                seconds = float(nanoseconds) / 1e9
                found[package, name] = min(seconds, found.get((package, name), seconds))
        return ((name, seconds) for (_, name), seconds in found.items())


class Criterion(BenchmarkTool):
    def environment(self) -> dict[str, str]:
        return {"CRITERION_HOME": str(self.folder)}

    def times(self, output: str) -> Iterator[tuple[str, float]]:
        names = (it["full_id"] for it in self._reports("**/new/benchmark.json"))
        medians = (it["median"]["point_estimate"] for it in self._reports("**/new/estimates.json"))
        return zip(names, (nanoseconds / 1e9 for nanoseconds in medians))


TOOLS = {
    "pytest-benchmark": PytestBenchmark,
    "asv": Asv,
    "vitest bench": VitestBench,
    "go test -bench": GoBench,
    "criterion": Criterion,
}


def _git(*arguments: str) -> str:
    return subprocess.check_output(["git", *arguments], text=True).strip()

"""The benchmark tools that Tenet knows: finding a project's benchmarks, and a command for them.

Each command shortens its tool's own repeats, because the judge runs it up to 80 times.
"""

import posixpath
import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass

from tenet.languages import MANIFEST
from tenet.languages.scripts import expanded
from tenet.workspace.project import Project

from .sandbox.harnesses import ASV_FOLDER

ELSEWHERE = re.compile(r"(^|/)(vendor|third_party|node_modules|testdata)/")
PYTHON_TESTS = re.compile(r"(?i)(test|bench|perf).*\.py$")
PYTHON_BENCHMARKS = re.compile(r"(?i)(bench|perf).*\.py$")
PYTEST_FIXTURE = r"def test\w*\([^)]*\bbenchmark\b"
# Before version 0.4, criterion takes only whole seconds.
OLD_CRITERION = r'\bcriterion\b[^\n]*(\nversion = )?"[=^~]?0\.[23][."]'
ASV_CONFIG = re.compile(r"(^|/)asv\.conf\.jsonc?$")


@dataclass(frozen=True)
class Harness:
    name: str  # its key in the sandbox's TOOLS
    runs: str  # a pattern for the commands that run it
    files: Callable[[Project], list[str]]  # what holds the benchmarks, from the working folder
    command: Callable[[Project, list[str]], str]
    package: str = ""  # from PyPI, installed unless the project has it


def harness_of(command: str, project: Project) -> Harness | None:
    """Such a tool runs for a fixed time, so its command's own time says nothing."""
    text = expanded(command, project)
    return next((it for it in HARNESSES if re.search(it.runs, text)), None)


def benchmark_command(project: Project) -> str:
    """Runs the project's own benchmarks. Empty if it has none."""
    for harness in HARNESSES:
        if files := harness.files(project):
            return harness.command(project, files)
    return ""


def _containing(project: Project, paths: re.Pattern[str], content: str) -> list[str]:
    own = (path for path in project.matching(paths) if not ELSEWHERE.search(path))
    return [path for path in own if re.search(content, project.text(path))]


def _pytest_files(project: Project) -> list[str]:
    declared = _containing(project, MANIFEST, r"pytest[-_](benchmark|codspeed)")
    return _containing(project, PYTHON_TESTS if declared else PYTHON_BENCHMARKS, PYTEST_FIXTURE)


def _pytest_command(project: Project, files: list[str]) -> str:
    """Without the project's `addopts`, which may turn on coverage or parallel workers."""
    options = "-q -o addopts= --benchmark-only --benchmark-max-time=0.1 --benchmark-min-rounds=3"
    return f"python3 -m pytest {options} {shlex.join(files)}"


def _asv_files(project: Project) -> list[str]:
    for config in project.matching(ASV_CONFIG):
        named = ASV_FOLDER.search(project.text(config))
        folder = posixpath.join(posixpath.dirname(config), named[1] if named else "benchmarks")
        if project.at(folder).matching(re.compile(r"\.py$")):
            return [config, posixpath.normpath(folder)]
    return []


def _asv_command(project: Project, files: list[str]) -> str:
    options = "--bench '(^|\\.)[Tt]ime' -a rounds=1 -a repeat=5 -a warmup_time=0.02"
    return f"asv run --config {shlex.quote(files[0])} {options}"


def _vitest_files(project: Project) -> list[str]:
    return _containing(project, re.compile(r"\.bench(mark)?\.[cm]?[jt]sx?$"), r"""["']vitest["']""")


def _go_files(project: Project) -> list[str]:
    found = _containing(project, re.compile(r"_test\.go$"), r"(?m)^func Benchmark\w*\(")
    modules = [path.removesuffix("go.mod") for path in project.matching(re.compile(r"/go\.mod$"))]
    inner = tuple(m for m in modules if m and not project.has("go.work"))
    return [path for path in found if not path.startswith(inner)]


def _go_command(project: Project, files: list[str]) -> str:
    packages = sorted({f"./{posixpath.dirname(path)}".rstrip("/") for path in files})
    return f"go test -run='^$' -bench=. -benchtime=50ms {shlex.join(packages)}"


def _criterion_files(project: Project) -> list[str]:
    return _containing(project, re.compile(r"(^|/)benches/.*\.rs$"), r"\bcriterion_main!")


def _criterion_command(project: Project, files: list[str]) -> str:
    """Each target is named, because the usual test harness refuses criterion's options."""
    targets = " ".join(f"--bench {shlex.quote(_cargo_target(project, path))}" for path in files)
    members = " --workspace" if "workspace" in project.table("Cargo.toml") else ""
    warm_up, measure = (1, 1) if _containing(project, MANIFEST, OLD_CRITERION) else (0.05, 0.2)
    times = f"--warm-up-time {warm_up} --measurement-time {measure}"
    options = f"{times} --sample-size 10 --nresamples 1001 --noplot"
    return f"cargo bench{members} {targets} -- {options}"


def _cargo_target(project: Project, path: str) -> str:
    package, _, file = path.rpartition("benches/")
    declared = project.table(f"{package}Cargo.toml").get("bench")
    for target in declared if isinstance(declared, list) else ():
        if isinstance(target, dict) and str(target.get("path")).endswith(f"benches/{file}"):
            return str(target.get("name"))
    return file.removesuffix(".rs").partition("/")[0]


HARNESSES = (
    Harness(
        "pytest-benchmark",
        r"\bpytest\b.*--benchmark-(?!skip|disable(?!-))",
        _pytest_files,
        _pytest_command,
        "pytest-benchmark",
    ),
    Harness("asv", r"\basv run\b", _asv_files, _asv_command, "asv"),
    Harness(
        "vitest bench", r"\bvitest bench\b", _vitest_files, lambda *_: "npx vitest bench --run"
    ),
    Harness("go test -bench", r"\bgo test\b.* --?bench[ =]", _go_files, _go_command),
    Harness("criterion", r"\bcargo bench\b", _criterion_files, _criterion_command),
)

"""Rust: packages and workspaces, and `cargo test`."""

import posixpath
import re
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import ClassVar

from ...config.models import Agent
from ...workspace.project import Project
from ...workspace.recipe import BuildCommands
from ..base import EntryPoint, Language, LockFile, Suite
from ..results import Case, one_line_results
from ..tools import install_tool
from ..usage import OutputUsage
from .features import feature_options
from .inline_tests import (
    RUNS_UNDER_ITS_NAME,
    doctest_texts,
    test_functions,
    test_items,
    with_test_items_of,
)
from .programs import cargo_programs, install_programs
from .results import logged_results

SANDBOX = Path(__file__).with_name("sandbox")
RESULT = re.compile(r"test (?P<name>\S+)( - should panic)? \.\.\. (?P<result>ok|FAILED|ignored)")
RUNS_TESTS = re.compile(r"\bcargo( \+\S+)? (test|nextest)\b")
TEST_TARGET = re.compile(r"(?P<package>.*/|)tests/(?P<name>[^/]+?)(?:\.rs|/main\.rs)")


class Rust(Language):
    name = "rust"
    suffixes = (".rs",)
    project_files = ("Cargo.toml",)
    manifests = r"Cargo\.(toml|lock)"
    test_files = r"(^|/)tests?\.rs$"
    runner_files = r"\.cargo/config(\.toml)?|nextest\.toml|\.?(clippy|rustfmt)\.toml"
    has_inline_tests = True
    compiles_tests_together = True
    offline_env: ClassVar = {"CARGO_NET_OFFLINE": "true"}
    reporter = SANDBOX / "reporter"
    coverage_script = SANDBOX / "cover.py"

    def is_workspace_root(self, project: Project) -> bool:
        return project.has("Cargo.toml")

    def entry_points(self, project: Project) -> Iterable[EntryPoint]:
        return cargo_programs(project)

    def install(self, project: Project, locked: bool) -> list[str]:
        return ["cargo fetch"] if project.has("Cargo.toml") else []

    def lock_file(self, project: Project) -> LockFile | None:
        lock = LockFile("Cargo.lock", "cargo update --workspace")
        return lock if project.has(lock.name) else None

    def build_tools(self, project: Project, agent: Agent) -> list[str]:
        if not project.has("Cargo.toml"):
            return []
        title, _, script = (SANDBOX / "warm_cache.sh").read_text().partition("\n")
        return [f"{title}\nset -- {shlex.join(_package_names(project))}\n{script}"]

    def build(
        self, project: Project, agent: Agent, usage: OutputUsage, repeated: Sequence[str]
    ) -> BuildCommands:
        return BuildCommands(install_programs(project) if usage.runs_programs else ())

    def suites(self, project: Project) -> list[Suite]:
        members = " --workspace" if "workspace" in project.table("Cargo.toml") else ""
        return [Suite(self, "cargo", f"cargo test{members}")] if project.has("Cargo.toml") else []

    def suite_for(self, command: str) -> Suite | None:
        return Suite(self, "cargo", command) if RUNS_TESTS.search(command) else None

    def coverage_tools(self, suite: Suite) -> list[str]:
        return [install_tool("llvm-tools", "rustc")]

    def logged_results(self, log: str) -> list[tuple[str, Case]]:
        return logged_results(log)

    def printed_results(self, lines: list[str]) -> list[tuple[str, Case]]:
        return one_line_results(RESULT, lines)

    def test_names(self, path: str, source: str) -> list[str]:
        return test_functions(source.encode(), RUNS_UNDER_ITS_NAME)

    def test_file_command(self, project: Project, path: str, guards: Sequence[str]) -> str:
        """Cargo finds the package from the folder that it is started in."""
        folder = posixpath.relpath(posixpath.dirname(path) or ".", project.workdir)
        target = TEST_TARGET.fullmatch(path)
        if target and f"{target['package']}Cargo.toml" in project.paths:
            selected = ["--test", target["name"]]
        else:
            source = project.read(path) if path in project.paths else b""
            selected = ["--tests", "--", *test_functions(source)]
        options = feature_options(project.at(folder), filter(RUNS_TESTS.search, guards))
        return f"cd {shlex.quote(f'./{folder}')} && cargo test {shlex.join([*options, *selected])}"

    def test_spans(self, source: bytes) -> list[range]:
        return [range(item.start, item.end) for item in test_items(source)]

    def with_tests_of(self, source: bytes, other: bytes) -> bytes:
        return with_test_items_of(source, other)

    def examples(self, source: bytes) -> list[bytes]:
        return doctest_texts(source)


def _package_names(project: Project) -> list[str]:
    """Every package in the repository, since a path dependency may lie in any folder."""
    root = Project(project.paths, project.read)
    manifests = root.matching(re.compile(r"(^|/)Cargo\.toml$"))
    return sorted({str(root.table(each, "package").get("name", "")) for each in manifests} - {""})

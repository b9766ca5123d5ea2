"""Rust: its dependencies are fetched and its tests are run."""

import re

from ...workspace.project import Project
from ..base import Language, Suite
from ..results import Case, one_line_results
from .inline_tests import doctest_texts, test_functions, test_items, with_test_items_of

RESULT = re.compile(r"test (?P<name>\S+) \.\.\. (?P<result>ok|FAILED|ignored)")


class Rust(Language):
    name = "rust"
    suffixes = (".rs",)
    project_files = ("Cargo.toml",)
    manifests = r"Cargo\.(toml|lock)"

    def is_workspace_root(self, project: Project) -> bool:
        return project.has("Cargo.toml")

    def install(self, project: Project, locked: bool) -> list[str]:
        return ["cargo fetch"] if project.has("Cargo.toml") else []

    def suites(self, project: Project) -> list[Suite]:
        suite = Suite(self, "cargo", "cargo test --offline --no-fail-fast")
        return [suite] if project.has("Cargo.toml") else []

    def printed_results(self, lines: list[str]) -> list[tuple[str, Case]]:
        return one_line_results(RESULT, lines)

    def test_names(self, path: str, source: str) -> list[str]:
        return test_functions(source.encode())

    def test_spans(self, source: bytes) -> list[range]:
        return [range(item.start, item.end) for item in test_items(source)]

    def with_tests_of(self, source: bytes, other: bytes) -> bytes:
        return with_test_items_of(source, other)

    def examples(self, source: bytes) -> list[bytes]:
        return doctest_texts(source)

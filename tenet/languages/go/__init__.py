"""Go: its dependencies are fetched and its tests are run."""

import re

from ...workspace.project import Project
from ..base import Language, Suite
from ..results import Case, one_line_results

RESULT = re.compile(r"\s*--- (?P<result>PASS|FAIL|SKIP): (?P<name>\S+)")


class Go(Language):
    name = "go"
    suffixes = (".go",)
    project_files = ("go.mod",)
    manifests = r"go\.(mod|sum)"
    verbose = 'export GOFLAGS="${GOFLAGS:+$GOFLAGS }-v"'

    def install(self, project: Project, locked: bool) -> list[str]:
        return ["go mod download"] if project.has("go.mod") else []

    def suites(self, project: Project) -> list[Suite]:
        suite = Suite(self, "go", "go test -v ./...")
        return [suite] if project.has("go.mod") else []

    def printed_results(self, lines: list[str]) -> list[tuple[str, Case]]:
        return one_line_results(RESULT, lines)

"""Go: modules and workspaces, and `go test`."""

import posixpath
import re
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import ClassVar

from ...config.models import Agent
from ...workspace.project import Project
from ...workspace.sandbox.base import Sandbox
from ..base import Language, LockFile, Suite
from ..results import Case, one_line_results
from .results import logged_results

SANDBOX = Path(__file__).with_name("sandbox")
RESULT = re.compile(r"\s*--- (?P<result>PASS|FAIL|SKIP): (?P<name>\S+)")
TEST = re.compile(r"(?m)^func ((?:Test|Fuzz)(?![a-z])\w*)\(\s*\w* ?\*\w*\.?[TF]\s*\)")
EXAMPLE = re.compile(
    r"(?m)^func (Example\w*)\(\) \{\n(?:(?!\}).*\n)*?"
    r"\s*(// ?(?i:(?:unordered )?output):.*\n(?:\s*//.*\n)*)"
)
TAGS = re.compile(r"""(?<![\w-])--?tags[= ]+(?:["']([\w., ]*)|([\w.,]*))""")
CONSTRAINT = re.compile(r"(?m)^//go:build (.*)")
USED_MODULE = re.compile(r"(?m)^\s*(?:use\s+)?\"?(\.[^\s\"]*|[\w-][\w./-]*)\"?\s*(?://.*)?$")
# Go's cache is keyed by content, so what the base left in it can't be stale for another tree.
WARM_CACHE = "# compiling the Go packages\ngo test -exec=true {} > /dev/null 2>&1 || true"


class Go(Language):
    name = "go"
    suffixes = (".go",)
    project_files = ("go.mod", "go.work")
    manifests = r"go\.(mod|sum|work(\.sum)?)|(?<=vendor/)modules\.txt"
    test_globs = ("**/*_test.go", "**/testdata/**")
    test_files = r"_test\.go$"
    runner_files = r"\.golangci\.\w+"
    offline_env: ClassVar = {"GOPROXY": "off"}
    reporter = SANDBOX / "reporter"
    compiles_tests_together = True
    coverage_script = SANDBOX / "cover.py"

    def is_workspace_root(self, project: Project) -> bool:
        return project.has("go.work")

    def environment(self, sandbox: Sandbox, agent: Agent, workdir: str) -> dict[str, str]:
        # A Go from conda-forge is built to use no C compiler, and `-race` needs one.
        cgo = {"CC": "gcc", "CXX": "g++", "CGO_ENABLED": "1"}
        return {
            **(cgo if sandbox.toolchain.which("gcc") else {}),
            "PATH": f"{sandbox.home}/go/bin",
            "GOFLAGS": "-count=1 -modcacherw",  # -count=1 turns off the cache of test results
            "GOTOOLCHAIN": "local",  # setup has already installed the version that go.mod asks for
        }

    def install(self, project: Project, locked: bool) -> list[str]:
        if not project.has(*self.project_files) or project.has("vendor/modules.txt"):
            return []
        return ["go mod download"]

    def lock_file(self, project: Project) -> LockFile | None:
        if not project.has("go.sum") or project.has("vendor/modules.txt"):
            return None
        return LockFile("go.sum", (SANDBOX / "update_sums.sh").read_text(), also_writes=("go.mod",))

    def build_tools(self, project: Project, agent: Agent) -> list[str]:
        return [WARM_CACHE.format(_packages(project))] if project.has(*self.project_files) else []

    def suites(self, project: Project) -> list[Suite]:
        if not project.has(*self.project_files):
            return []
        return [Suite(self, "go", f"go test {_packages(project)}")]

    def suite_for(self, command: str) -> Suite | None:
        return (
            Suite(self, "go", command) if re.search(r"\bgo test\b|\bgotestsum\b", command) else None
        )

    def logged_results(self, log: str) -> list[tuple[str, Case]]:
        return logged_results(log)

    def printed_results(self, lines: list[str]) -> list[tuple[str, Case]]:
        return one_line_results(RESULT, lines)

    def test_names(self, path: str, source: str) -> list[str]:
        return [*TEST.findall(source), *(name for name, _ in EXAMPLE.findall(source))]

    def test_file_command(self, project: Project, path: str, guards: Sequence[str]) -> str:
        """A file with no test of its own, such as one of a suite's methods, runs its package."""
        source = project.text(posixpath.relpath(path, project.workdir))
        names, tags = self.test_names(path, source), _tags(filter(self.suite_for, guards), source)
        folder = posixpath.relpath(posixpath.dirname(path) or ".", project.workdir)
        selected = ["-run", f"^({'|'.join(names)})$"] if names else []
        selected += ["-tags", ",".join(tags)] if tags else []
        return f"cd {shlex.quote(f'./{folder}')} && go test {shlex.join([*selected, '.'])}"

    def examples(self, source: bytes) -> list[bytes]:
        outputs = (output for _, output in EXAMPLE.findall(source.decode(errors="replace")))
        return [" ".join(output.replace("//", " ").split()).encode() for output in outputs]


def _tags(commands: Iterable[str], source: str) -> list[str]:
    """The build tags of the command that best fits the file's `//go:build` line."""
    terms = re.findall(r"!?[\w.]+", " ".join(CONSTRAINT.findall(source)))

    def fit(tags: list[str]) -> tuple[int, int]:
        return sum((tag in terms) - (f"!{tag}" in terms) for tag in tags), len(tags)

    given = (" ".join(map("".join, TAGS.findall(command))) for command in commands)
    return max((each.replace(",", " ").split() for each in given), key=fit, default=[])


def _packages(project: Project) -> str:
    """`./...` stops at the edge of a module, so each module of a workspace is named."""
    used = USED_MODULE.findall(project.text("go.work"))
    folders = [posixpath.normpath(each) for each in used if project.has(f"{each}/go.mod")]
    return shlex.join("./..." if each == "." else f"./{each}/..." for each in folders or ["."])

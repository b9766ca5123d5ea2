"""Python: uv or Poetry, pytest and unittest, coverage.py."""

import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from ...config.models import Agent
from ...workspace.project import Project
from ...workspace.recipe import BuildCommands
from ...workspace.sandbox.base import Sandbox
from ...workspace.sandbox.session import Session
from ...workspace.sandbox.toolchain import Toolchain
from ..base import USUAL_TEST_NAME, EntryPoint, Language, LockFile, ScriptCommand, Suite
from ..results import Case
from ..scripts import expanded
from ..usage import OutputUsage
from .entry_points import declared_scripts, main_modules
from .install import (
    INSTALL_PYTEST,
    compiles_extensions,
    install_build_tools,
    install_dependencies,
    make_editable,
    make_venv,
    uses_python,
)
from .lock_files import poetry_lock, uv_lock
from .subprojects import install_subprojects, separately_tested, subprojects
from .testing import (
    defined_tests,
    django_command,
    has_python_tests,
    pytest_command,
    unittest_results,
)

SANDBOX = Path(__file__).with_name("sandbox")
PACKAGE = re.compile(r"^(src/)?[^/]+/__init__\.py$")
PYTHON_INSTALLER = re.compile(r"\b(pip3?|uv|poetry|pipenv|pdm|setup\.py)\b")
INSTALLS_PROJECT = re.compile(r"\b(uv sync|(poetry|pdm) install|pip3? install\b.*\s['\"]?\.(?!\w))")
RUNS_UNITTEST = re.compile(
    r"-m\s+unittest\b|\b(manage\.py|django(-admin)?)\s+test\b|\brun_?tests\.py"
)
REINSTALL = """# compiling the Python extensions
uv pip install -q --no-deps --no-build-isolation --reinstall -e ."""
DEFINES_EVALUATE = re.compile(r"(?m)^(?:(?:async\s+)?def\s+evaluate\s*\(|evaluate\s*=)")
# With a second required argument it is the script's own helper, and the script is run.
TAKES_TWO_ARGUMENTS = re.compile(r"(?m)^def\s+evaluate\s*\(\s*\w[\w\s:.]*,\s*\w[\w\s:.]*[,)]")
# The candidate comes before any copy that this machine's Python has installed.
CANDIDATE_FIRST = 'PYTHONPATH="${PYTHONPATH:+$PYTHONPATH:}$PWD"'


class Python(Language):
    name = "python"
    suffixes = (".py",)
    project_files = ("pyproject.toml", "setup.py", "requirements.txt")
    manifests = (
        r"pyproject\.toml|setup\.(py|cfg)|Pipfile(\.lock)?|(uv|poetry|pdm)\.lock|uv\.toml"
        r"|(.*(requirements|constraints).*|(?<=requirements/)(?<![^/]requirements/).+)\.(txt|in)"
        r"|\.python-version|environment\.ya?ml"
    )
    test_globs = ("**/test_*.py", "**/*_test.py", "**/conftest.py")
    test_files = rf"{USUAL_TEST_NAME}\.py$"
    runner_files = (
        r"conftest\.py|\.?pytest\.(ini|toml|py)|pytest/.*|unittest\.py|unittest/.*"
        r"|(site|user)customize\.py|tox\.ini|setup\.cfg|pyproject\.toml"
        r"|\.(flake8|coveragerc)[^/]*|\.?(ruff\.toml|mypy\.ini)"
    )
    dependency_folders = (".venv", "venv", ".egg-info")
    installing_env: ClassVar = {
        "UV_LINK_MODE": "copy",
        "UV_COMPILE_BYTECODE": "1",
        "UV_VENV_CLEAR": "1",
        "PIP_NO_CACHE_DIR": "1",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    }
    offline_env: ClassVar = {"UV_NO_SYNC": "1", "UV_OFFLINE": "1"}
    home_folders: ClassVar = {"VIRTUAL_ENV": "venv"}
    builds_first = True
    reporter = SANDBOX / "reporter"
    coverage_script = SANDBOX / "cover.py"
    adds_to_coverage = True

    def is_workspace_root(self, project: Project) -> bool:
        return "workspace" in project.table("pyproject.toml", "tool", "uv")

    def entry_points(self, project: Project) -> Iterable[EntryPoint]:
        return [*declared_scripts(project), *main_modules(project)]

    def environment(self, sandbox: Sandbox, agent: Agent, workdir: str) -> dict[str, str]:
        env = {
            "PATH": f"{workdir}/.venv/bin:{sandbox.home}/venv/bin",
            "UV_CACHE_DIR": f"{sandbox.tmp}/uv",
            "POETRY_CACHE_DIR": f"{sandbox.tmp}/poetry",
        }
        # Many evals count the tree's files, so the virtualenv is there only if the agent names it.
        if ".venv" not in agent.model_dump_json(include={"eval", "workspace", "constraints"}):
            env["UV_PROJECT_ENVIRONMENT"] = f"{sandbox.home}/venv"
        return env

    def prepare(self, project: Project, agent: Agent, toolchain: Toolchain) -> list[str]:
        with_pip = bool(agent.workspace.setup)
        return [make_venv(toolchain, with_pip)] if _needs_venv(project, agent) else []

    def install(self, project: Project, locked: bool) -> list[str]:
        commands = install_subprojects(project, locked)
        commands += install_dependencies(project, locked) if uses_python(project) else []
        return [*commands, INSTALL_PYTEST] if has_python_tests(project) else commands

    def lock_file(self, project: Project) -> LockFile | None:
        return uv_lock(project) or poetry_lock(project)

    def build_tools(self, project: Project, agent: Agent) -> list[str]:
        compiles = agent.workspace.build != () and compiles_extensions(project)
        return [install_build_tools(project)] if compiles and _needs_venv(project, agent) else []

    def setup_inputs(self, project: Project) -> list[str]:
        """An editable install records where the packages were."""
        return project.matching(PACKAGE)

    def repair_setup(self, session: Session) -> list[str]:
        return make_editable(session)

    def build(
        self, project: Project, agent: Agent, usage: OutputUsage, repeated: Sequence[str]
    ) -> BuildCommands:
        return BuildCommands(rebuild_extensions(project, agent.workspace.setup, repeated))

    def suites(self, project: Project) -> list[Suite]:
        if folders := separately_tested(project):
            return [self._suite_in(project, folder) for folder in folders]
        return [self._suite(project)] if has_python_tests(project) else []

    def printed_results(self, lines: list[str]) -> Iterable[tuple[str, Case]]:
        return unittest_results(lines)

    def test_names(self, path: str, source: str) -> list[str]:
        return defined_tests(path, source)

    def eval_script(self, script: str, text: str, sandbox: Sandbox) -> ScriptCommand:
        python = f"{CANDIDATE_FIRST} python3"
        if not DEFINES_EVALUATE.search(text) or TAKES_TWO_ARGUMENTS.search(text):
            return ScriptCommand(f"{python} {shlex.quote(script)}")
        arguments = shlex.join([f"{sandbox.run}/evaluate.py", script])
        return ScriptCommand(f"{python} {arguments}", SANDBOX / "evaluate.py")

    def coverage_suites(self, project: Project) -> list[Suite]:
        """A project without tests has a suite too, for the tests that the agent will write."""
        return self.suites(project) or ([self._suite(project)] if uses_python(project) else [])

    def suite_for(self, command: str) -> Suite | None:
        if re.search(r"\bpy\.?test\b", command):
            return self._pytest(command)
        return Suite(self, "unittest", command) if RUNS_UNITTEST.search(command) else None

    def coverage_tools(self, suite: Suite) -> list[str]:
        runner = [INSTALL_PYTEST] if suite.runner == "pytest" else []
        return [*runner, (SANDBOX / "install_coverage.sh").read_text()]

    def _suite(self, project: Project) -> Suite:
        if command := django_command(project):
            return Suite(self, "django", command)
        return self._pytest(pytest_command(project))

    def _suite_in(self, project: Project, folder: str) -> Suite:
        suite = self._suite(project.at(folder))
        return replace(suite, folder=folder, before=f"cd {shlex.quote(folder)} && ")

    def _pytest(self, command: str) -> Suite:
        return Suite(self, "pytest", command, takes_files=True)


def rebuild_extensions(
    project: Project, setup: Sequence[str] | None, builds: Sequence[str]
) -> tuple[str, ...]:
    """Compile the extensions that setup installed, unless one of `builds` does so already."""
    installed = setup is None or any(INSTALLS_PROJECT.search(expanded(c, project)) for c in setup)
    needed = installed and compiles_extensions(project) and "build_ext" not in str(builds)
    return (REINSTALL,) if needed else ()


def _needs_venv(project: Project, agent: Agent) -> bool:
    if (own := agent.workspace.setup) is None:
        return uses_python(project) or bool(subprojects(project))
    return any(PYTHON_INSTALLER.search(expanded(command, project)) for command in own)

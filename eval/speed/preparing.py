"""What a workload needs installed and compiled, so that none of that is timed."""

import re
import shlex

from tenet.config.models import Agent
from tenet.languages.rust import Rust
from tenet.workspace.project import Project

from .sandbox.job import BYTECODE, CARGO_DEBUG, CARGO_TARGET
from .sandbox.profilers import PY_SPY

CARGO = re.compile(r"\bcargo (bench|run)\b((?:(?! -- )[^;&|<>\n])*)")
PYTHON_SOURCE = re.compile(r"^(?!(.*/)?(tests?|docs?|vendor)/).*\.py$")
CARGO_DEPENDENCIES = ".tenet/cargo-dependencies"  # in the home
# These end well even if they fail: the workload then fails too, and says why.
COMPILE_PYTHON = f"""# compiling Python to bytecode
git ls-files '*.py' | grep -vE '(^|/)(tests?|docs?|vendor)/' |
  python3 -IX pycache_prefix="$HOME/{BYTECODE}" -m compileall -qq -i - \\
    --invalidation-mode checked-hash || true"""
COMPILE_GO = "# compiling the Go packages\ngo test -exec=true ./... > /dev/null 2>&1 || true"
INSTALL_PY_SPY = f"""# installing py-spy
uv pip install -q --python "$(command -v python3)" --target "$HOME/{PY_SPY}" py-spy || true"""


def install_package(name: str) -> str:
    return f"# installing {name}\nuv pip show -q {name} > /dev/null || uv pip install -q {name}"


def build_commands(command: str, project: Project) -> list[str]:
    """Run once on each tree."""
    commands = [COMPILE_PYTHON] if project.matching(PYTHON_SOURCE) else []
    commands += [COMPILE_GO] if re.search(r"\bgo (test|run)\b", command) else []
    if build := _cargo_build(command, CARGO_TARGET):
        copy = f'cp -a "$HOME/{CARGO_DEPENDENCIES}" "$HOME/{CARGO_TARGET}"'
        commands.append(f"# compiling the workload\n{copy}\n{build}")
    return commands


def compile_dependencies(command: str, project: Project, agent: Agent) -> list[str]:
    """Run once in setup. Rust's own last step makes every tree compile the project's packages."""
    if not (build := _cargo_build(command, CARGO_DEPENDENCIES)):
        return []
    title = "# compiling the workload's dependencies"
    return ["\n".join([title, build, *Rust().build_tools(project, agent)])]


def _cargo_build(command: str, target: str) -> str:
    if not (found := CARGO.search(command)):
        return ""
    variables = shlex.join(f"{name}={value}" for name, value in CARGO_DEBUG.items())
    verb = "bench --no-run" if found[1] == "bench" else "build"
    return f'export {variables} CARGO_TARGET_DIR="$HOME/{target}"\ncargo {verb}{found[2]} || true'

"""What a workload needs installed and compiled, so that none of that is timed."""

import re
import shlex

from tenet.config.models import Agent
from tenet.languages.rust import Rust
from tenet.workspace.files import digest
from tenet.workspace.project import Project

from .sandbox.job import BYTECODE, CARGO_DEBUG, CARGO_TARGET
from .sandbox.profilers import GO_WRAPPER, PY_SPY

CARGO = re.compile(r"\bcargo (bench|run)\b((?:(?! -- )[^;&|<>\n])*)")
PYTHON_SOURCE = re.compile(r"^(?!(.*/)?(tests?|docs?|vendor)/).*\.py$")
# One package's tests, or one program, with no option that changes how it is compiled.
GO_ALONE = re.compile(
    r"(?P<cd>cd +[\w./-]+ *&& *)?go +(?:test(?P<options>(?: +-v| +-count=1| +-run[ =][\w'^$]+)*)"
    r"|run +(?P<program>[\w./][\w./-]*)(?P<arguments>(?: +(?!\S*\.go\b)[\w./=-]+)*))"
)
CARGO_DEPENDENCIES, GO_PROGRAMS = ".tenet/cargo-dependencies", ".tenet/go-programs"  # in the home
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
    if build := _go_build(command):
        commands.append(f"# compiling the workload\n{build}")
    elif re.search(r"\bgo +(test|run)\b", command):
        commands.append(COMPILE_GO)
    if build := _cargo_build(command, CARGO_TARGET):
        copy = f'cp -a "$HOME/{CARGO_DEPENDENCIES}" "$HOME/{CARGO_TARGET}"'
        commands.append(f"# compiling the workload\n{copy}\n{build}")
    return commands


def before_each_run(command: str) -> tuple[str, ...]:
    """A tree's build never sees the holdout, so that is compiled here, before the clock starts."""
    return tuple(filter(None, (_go_build(command), _cargo_build(command, CARGO_TARGET))))


def without_linking(command: str) -> str:
    """Go links anew for each `go run` and `go test`, so this starts what was linked beforehand.

    It is empty for any other command. If the build failed, the command itself runs and says why.
    """
    if not (found := GO_ALONE.fullmatch(command)):
        return ""
    options = re.sub(r"(?<!\S)-", "-test.", found["options"] or "")
    arguments = found["arguments"] if found["program"] else f" -test.paniconexit0{options}"
    program = _go_program(command)
    linked = f"{found['cd'] or ''}exec ${GO_WRAPPER} {program}{arguments}"
    return f"if test -x {program}; then {linked}; else {command}; fi"


def _go_build(command: str) -> str:
    if not (found := GO_ALONE.fullmatch(command)):
        return ""
    verb, target = ("build", found["program"]) if found["program"] else ("test -c", ".")
    program = _go_program(command)
    return f"test -x {program} || ({found['cd'] or ''}go {verb} -o {program} {target}) || true"


def _go_program(command: str) -> str:
    return f'"$HOME/{GO_PROGRAMS}/{digest(command)[:12]}"'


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

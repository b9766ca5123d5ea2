"""The commands that evidently build a project, where `[workspace] build` names none."""

import re
from dataclasses import dataclass

from ...config.models import Agent
from ...text import resource
from ..project import MANIFEST, Project
from ..runners import STEP, test_commands
from ..setup.install import compiles_extensions
from .node import builds_itself, node_builds
from .usage import OutputUsage

REINSTALL = """# compiling the Python extensions
uv pip install -q --no-deps --no-build-isolation --reinstall -e ."""
INSTALLS_PROJECT = re.compile(r"\b(uv sync|(poetry|pdm) install|pip3? install\b.*\s['\"]?\.(?!\w))")
INSTALLER = re.compile(
    r"\s*(cd\s|(npm|pnpm|yarn)\s+(ci|i|install|add)\b|(pnpm|yarn)\s*(--|$)|go mod\b|cargo fetch\b"
    r"|(python[\d.]* -m |uv )?(pip3?|venv)\b|(uv|poetry|pdm|pipenv) (sync|install|lock)\b)"
)
COMPILER = re.compile(
    r"(?<![\w.-])(build(_ext)?|compile|c?make|ninja|tsc|g?cc|[gc]\+\+|clang|rustc|javac|cythonize"
    r"|maturin|protoc|setup\.py|(go|cargo) install|(npm|pnpm|yarn) run)(?![\w/-])"
)
SCRIPT = re.compile(r"(?m)(?:\b(?:bash|sh|python[\d.]*|node|tsx)\s+|^\s*(?=\S*/))([\w./-]+)")
WORD = re.compile(r"[\w./-]+")


@dataclass(frozen=True)
class Detected:
    commands: tuple[str, ...] = ()
    each_tree: bool = True  # not where the guards build for themselves, and the eval needs none


def detect(agent: Agent, project: Project, usage: OutputUsage) -> Detected:
    own = agent.workspace.setup
    repeated = [command for command in own or () if _builds(command, project, bool(usage.made))]
    commands = list(map(_without_installing, repeated))
    installed = own is None or any(map(INSTALLS_PROJECT.search, own))
    if installed and compiles_extensions(project) and "build_ext" not in " ".join(repeated):
        commands.insert(0, REINSTALL)
    if any(builds_itself(command, project) for command in repeated):
        return Detected(tuple(commands))
    given = agent.constraints.guards
    guards = test_commands(project) if given is None else given
    for_eval = node_builds(project, usage.of_eval())
    for_all = node_builds(project, usage.of_all(guards))
    needed = bool(commands or for_eval) or not all(builds_itself(g, project) for g in guards)
    return Detected((*commands, *for_all), needed)


def _builds(command: str, project: Project, made_files: bool) -> bool:
    """Whether a command of the user's setup compiles, or makes files from the project's own."""
    steps = [step for line in command.splitlines() for step in STEP.findall(line)]
    text = "\n".join(step for step in steps if not INSTALLER.match(step))
    scripts = SCRIPT.findall(text)
    inside = "\n".join(map(project.text, scripts))
    if COMPILER.search(f"{text}\n{inside}"):
        return True
    inputs = {*WORD.findall(f"{text}\n{inside}")} - {*scripts}
    return made_files and _names_source(inputs, project)


def _names_source(words: set[str], project: Project) -> bool:
    named = {project.path(word) for word in words if word.strip("./")}
    folders = tuple(f"{path}/" for path in named)
    found = (path for path in project.paths if path in named or path.startswith(folders))
    return any(not MANIFEST.search(path) for path in found)


def _without_installing(command: str) -> str:
    """Setup has installed the dependencies, and a build has no network to do so again."""
    skipping = (resource("templates") / "sandbox/skip_installers.sh").read_text()
    return f"# {command.splitlines()[0]}\n{skipping}\n{command}"

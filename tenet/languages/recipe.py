"""How an agent's workspace is set up and built: its own commands, or each language's defaults."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..config.models import Agent
from ..text import resource
from ..workspace.git.mirror import Mirror
from ..workspace.project import Project
from ..workspace.recipe import BuildCommands, Variables
from ..workspace.sandbox.base import Sandbox
from ..workspace.sandbox.session import Session
from ..workspace.sandbox.toolchain import Toolchain
from ..workspace.views import View
from . import LANGUAGES, MANIFEST, test_commands
from .locks import unlocked
from .scripts import STEP
from .tools import pinned_tools
from .usage import WORD, OutputUsage, search_mentions

INSTALLER = re.compile(
    r"\s*(cd\s|(npm|pnpm|yarn)\s+(ci|i|install|add)\b|(pnpm|yarn)\s*(--|$)|go mod\b|cargo fetch\b"
    r"|(python[\d.]* -m |uv )?(pip3?|venv)\b|(uv|poetry|pdm|pipenv) (sync|install|lock)\b"
    r"|tenet-(install|database)\s)"
)
COMPILER = re.compile(
    r"(?<![\w.-])(build(_ext)?|compile|c?make|ninja|tsc|g?cc|[gc]\+\+|clang|rustc|javac|cythonize"
    r"|maturin|protoc|setup\.py|(go|cargo) install|(npm|pnpm|yarn) run)(?![\w/-])"
)
SCRIPT = re.compile(r"(?m)(?:\b(?:bash|sh|python[\d.]*|node|tsx)\s+|^\s*(?=\S*/))([\w./-]+)")
DEPENDENCY_FOLDERS = tuple(name for each in LANGUAGES for name in each.dependency_folders)
AS_IN_CI = {"CI": "true"}  # without it, a command taken from CI may wait in watch mode


@dataclass(frozen=True)
class AgentRecipe:
    """The `Recipe` that a workspace is given."""

    agent: Agent
    eval_paths: tuple[str, ...] = ()
    eval_runs_programs: bool = False
    eval_builds: tuple[str, ...] = ()

    def is_manifest(self, path: str) -> bool:
        return bool(MANIFEST.search(path))

    def is_dependency(self, path: str) -> bool:
        return path.endswith(DEPENDENCY_FOLDERS)

    def variables(self, sandbox: Sandbox, workdir: str) -> Variables:
        own = [language.environment(sandbox, self.agent, workdir) for language in LANGUAGES]
        path = os.pathsep.join(env["PATH"] for env in own if "PATH" in env)
        return Variables(
            always=_merged(own) | {"PATH": path},
            installing=_merged(language.installing_env for language in LANGUAGES),
            offline=AS_IN_CI | _merged(language.offline_env for language in LANGUAGES),
            home_folders=_merged(language.home_folders for language in LANGUAGES),
        )

    def setup(self, project: Project, toolchain: Toolchain, locked: bool) -> list[str]:
        agent, own = self.agent, self.agent.workspace.setup
        if own and not locked:
            own = tuple(map(unlocked, own))
        return [
            *pinned_tools(project, toolchain, own or ()),
            *(line for each in LANGUAGES for line in each.prepare(project, agent, toolchain)),
            *(install_commands(project, locked) if own is None else own),
            *(line for each in LANGUAGES for line in each.build_tools(project, agent)),
        ]

    def setup_inputs(self, project: Project) -> list[str]:
        return [fact for language in LANGUAGES for fact in language.setup_inputs(project)]

    def repair_setup(self, session: Session) -> list[str]:
        return [command for language in LANGUAGES for command in language.repair_setup(session)]

    def build(self, mirror: Mirror, view: View, made: tuple[str, ...]) -> BuildCommands:
        found = self._project_build(mirror, view, made)
        if not self.eval_builds:
            return found
        return BuildCommands((*found.commands, *self.eval_builds), configured=found.configured)

    def _project_build(self, mirror: Mirror, view: View, made: tuple[str, ...]) -> BuildCommands:
        agent = self.agent
        if (configured := agent.workspace.build) is not None:
            return BuildCommands(configured, configured=True)
        project = Project.of(mirror, view.files, agent.workspace.workdir)
        search, command = partial(search_mentions, mirror, view.tree), agent.eval.command or ""
        guards = guard_commands(agent, project)
        usage = OutputUsage(
            project, search, self.eval_paths, command, guards, made, self.eval_runs_programs
        )
        return detect_build(agent, project, usage)

    def build_caches(self, installed: Path) -> Iterator[Path]:
        return (path for language in LANGUAGES for path in language.build_caches(installed))


def install_commands(project: Project, locked: bool = True) -> list[str]:
    return [command for language in LANGUAGES for command in language.install(project, locked)]


def guard_commands(agent: Agent, project: Project) -> tuple[str, ...]:
    given = agent.constraints.guards
    return tuple(test_commands(project) if given is None else given)


def detect_build(agent: Agent, project: Project, usage: OutputUsage) -> BuildCommands:
    """The commands of the user's setup that build, and each language's usual build."""
    own = agent.workspace.setup or ()
    repeated = [command for command in own if _builds(command, project, bool(usage.made))]
    commands, needed = tuple(map(_without_installing, repeated)), bool(repeated)
    for language in LANGUAGES:
        if (found := language.build(project, agent, usage, repeated)).commands:
            first = language.builds_first
            commands = found.commands + commands if first else commands + found.commands
            needed |= found.each_tree
    return BuildCommands(commands, needed)


def _merged(tables: Iterable[Mapping[str, str]]) -> dict[str, str]:
    return {name: value for table in tables for name, value in table.items()}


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
    """Make a setup command skip its installers, because a build has no network."""
    skipping = (resource("templates") / "sandbox/skip_installers.sh").read_text()
    return f"# {command.splitlines()[0]}\n{skipping}\n{command}"

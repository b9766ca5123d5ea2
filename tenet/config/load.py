"""Loading an agent. Its file overrides `.tenet/config.toml`, which overrides a built-in's file."""

import posixpath
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from ..errors import ConfigError
from ..text import did_you_mean, resource
from .models import Agent
from .tables import MAX_BYTES, Tables, agent_tables, as_table, describe_fault, parse, unknown_key

AGENTS = ".tenet/agents"
DEFAULTS = ".tenet/config.toml"
NAME = re.compile(r"\w+([.-]+\w+)*")
NO_AGENTS = f"There are no agents in {AGENTS}/. `tenet init` writes some."
MISNAMED = re.compile(r"(?i)\.(toml|tml|ya?ml|json)(\.txt)?$")
WRONG_PLACES = (".tenet/*.toml", ".tenet/agent/*.toml", f"{AGENTS}/*/*.toml", ".jfl/agents")

T = TypeVar("T", bound=BaseModel)

# The names that `[eval] builtin` takes, and the class that implements each.
BUILTINS = {
    "test-coverage": "tenet.eval.test_coverage.builtin:Coverage",
    "code-quality": "tenet.eval.code_quality.builtin:Quality",
    "cli-speed": "tenet.eval.cli_speed.builtin:Speed",
    "speed": "tenet.eval.speed.builtin:WorkloadSpeed",
    "telemetry-rl": "tenet.eval.telemetry_rl.builtin:Telemetry",
    "onboarding-success": "tenet.eval.onboarding_success.builtin:Onboarding",
    "checks": "tenet.run.build.builtin:ChecksBuiltin",
}
OFFERED = tuple(name for name in BUILTINS if name != "checks")  # by `tenet init`
# Where telemetry-rl looks for a log that git ignores.
USAGE_LOGS = [
    f"{folder}{name}.jsonl"
    for folder in (".tenet/", "", "logs/", "telemetry/", "data/")
    for name in ("usage", "telemetry")
]


@dataclass(frozen=True)
class Loaded:
    agent: Agent
    warnings: tuple[str, ...]


def is_config(path: str) -> bool:
    return path == DEFAULTS or (posixpath.dirname(path) == AGENTS and path.endswith(".toml"))


def misplaced_agent_files(root: Path) -> list[str]:
    """A warning for each file or folder that looks like an agent's and is not read."""
    near = (p for p in (root / AGENTS).glob("*") if MISNAMED.search(p.name) and p.suffix != ".toml")
    elsewhere = (path for pattern in WRONG_PLACES for path in root.glob(pattern))
    stray = {*near, *elsewhere} - {root / DEFAULTS}
    names = sorted({path.relative_to(root).as_posix() for path in stray})
    return [f"{name} is not read. An agent's file is {AGENTS}/NAME.toml." for name in names]


class AgentFiles:
    """A repository's agent files by path. One bad file does not hide the others."""

    def __init__(self, files: Mapping[str, bytes], repository: str = "") -> None:
        self._files = files
        self._repository = repository
        self.defaults = files.get(DEFAULTS, b"")
        self.names = sorted(Path(path).stem for path in files if path != DEFAULTS)

    @classmethod
    def in_folder(cls, root: Path) -> "AgentFiles":
        files = {}
        for path in [*root.glob(f"{AGENTS}/*.toml"), root / DEFAULTS]:
            if path.is_file():
                with path.open("rb") as file:
                    files[path.relative_to(root).as_posix()] = file.read(MAX_BYTES + 1)
        return cls(files, root.name)

    def load(self, wanted: str) -> Loaded:
        name = self._find(wanted.strip())
        path, warnings = f"{AGENTS}/{name}.toml", list[str]()
        if not NAME.fullmatch(name) or name.endswith(".lock"):
            raise ConfigError(f"{path}: rename it with letters, digits and dashes, for its branch.")
        defaults = agent_tables(DEFAULTS, parse(DEFAULTS, self.defaults), warnings)
        own = _own_tables(path, self._files[path], warnings)
        agent = _validate(path, own, _over_builtin(path, own, defaults))
        if agent.agent.direction is None and not agent.builds:
            raise ConfigError(
                f'{path}: [agent] direction is missing; add "maximize" or "minimize".'
            )
        return Loaded(_with_target_folder(agent, self._repository), tuple(warnings))

    def _find(self, wanted: str) -> str:
        """Matches the agent's name or its file's path, ignoring case. An exact name wins."""
        wanted = re.sub(rf"(?i)^(.*/)?{re.escape(AGENTS)}/|\.toml$", "", wanted)
        for name in sorted(self.names, key=lambda name: name != wanted):
            if name.lower() == wanted.lower():
                return name
        missing = f"There is no {AGENTS}/{wanted}.toml.{did_you_mean(wanted, self.names)}"
        if not self.names:
            raise ConfigError(f"{missing} `tenet init` writes some.")
        raise ConfigError(f"{missing} Agents here: {', '.join(self.names)}.")


def repository_table(content: bytes, name: str, model: type[T]) -> T:
    """A repository-wide table of `.tenet/config.toml`. It holds limits, so a typo is refused."""
    table = as_table(DEFAULTS, name, parse(DEFAULTS, content).get(name, {}))
    if unknown := [key for key in table if key not in model.model_fields]:
        raise ConfigError(unknown_key(DEFAULTS, name, unknown[0], list(model.model_fields)))
    try:
        return model.model_validate(table)
    except ValidationError as error:
        key = str(error.errors()[0]["loc"][0])
        raise ConfigError(f"{DEFAULTS}: {describe_fault(error, name, key)}") from None


def _own_tables(path: str, content: bytes, warnings: list[str]) -> Tables:
    if "night" in (parsed := parse(path, content)):
        raise ConfigError(f"{path}: [night] is for all agents. Move it to {DEFAULTS}.")
    own, name = agent_tables(path, parsed, warnings), Path(path).stem
    if (given := own.setdefault("agent", {}).get("name", name)) != name:
        warnings.append(f"{path}: [agent] name is {given!r}; the file's name, {name}, is used.")
    own["agent"]["name"] = name
    return own


def _over_builtin(path: str, own: Tables, defaults: Tables) -> Tables:
    if not (name := str(own.get("eval", {}).get("builtin", "")).strip().lower()):
        return defaults
    if name not in BUILTINS:
        raise ConfigError(
            f"{path}: [eval] builtin {name!r:.80} is not known.{did_you_mean(name, BUILTINS)} "
            f"The built-ins: {', '.join(BUILTINS)}."
        )
    builtin = agent_tables(name, parse(name, builtin_defaults(name)), [])
    if "scope_files" in own.get("constraints", {}):  # it replaces the built-in's scope too
        builtin.get("constraints", {}).pop("files_in_scope", None)
    return _merged(builtin, defaults)


def _merged(under: Tables, over: Tables) -> Tables:
    return {name: under.get(name, {}) | over.get(name, {}) for name in Agent.model_fields}


def _validate(path: str, own: Tables, defaults: Tables) -> Agent:
    try:
        return Agent.model_validate(_merged(defaults, own))
    except ValidationError as error:
        table, key = [*map(str, error.errors()[0]["loc"]), ""][:2]
        inherited = key in defaults.get(table, {}) and key not in own.get(table, {})
        file = DEFAULTS if inherited else path
        raise ConfigError(f"{file}: {describe_fault(error, table, key)}") from None


def _with_target_folder(agent: Agent, repository: str) -> Agent:
    """TENET's `target_repo` becomes the working folder, unless it names this repository."""
    target = posixpath.normpath(agent.agent.target_repo or ".")
    if target in (".", repository, f"../{posixpath.basename(repository)}"):
        return agent
    if target.startswith(("/", "..", "~")) or ":" in target:
        raise ConfigError(
            f"{agent.file}: [agent] target_repo names another repository, {target}. "
            "Move this file there, or name a folder of this one."
        )
    if agent.workspace.workdir != ".":
        return agent
    workspace = agent.workspace.model_copy(update={"workdir": target})
    return agent.model_copy(update={"workspace": workspace})


def builtin_defaults(name: str) -> bytes:
    """The built-in's own agent file, whose values the repository's files override."""
    file = resource("eval") / name.replace("-", "_") / "agent.toml"
    return file.read_bytes() if name in BUILTINS and file.exists() else b""


def require_paths(agent: Agent, files: Collection[str]) -> None:
    """Raise unless the folder and the specs that the agent file names are among `files`."""
    workdir = agent.workspace.workdir
    if workdir != "." and not any(path.startswith(f"{workdir}/") for path in files):
        key = "[agent] target_repo" if agent.agent.target_repo else "[workspace] workdir"
        raise ConfigError(
            f"{agent.file}: {key} names {workdir}, which is not a committed folder of this "
            "repository. For another repository, move the agent file there."
        )
    for name, table in (("task", agent.task), ("context", agent.context)):
        if table.spec and table.spec not in files:
            raise ConfigError(f"{agent.file}: [{name}] spec {table.spec} does not exist.")

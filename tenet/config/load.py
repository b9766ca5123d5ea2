"""Reading agent files, from a folder or from a commit."""

import posixpath
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from ..errors import ConfigError
from ..text import did_you_mean
from .builtins import BUILTINS, builtin_defaults
from .models import Agent

AGENTS = ".tenet/agents"
DEFAULTS = ".tenet/config.toml"
MAX_BYTES = 256 * 1024
NAME = re.compile(r"\w+([.-]+\w+)*")

T = TypeVar("T", bound=BaseModel)
Tables = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Loaded:
    agent: Agent
    warnings: tuple[str, ...]


def is_config(path: str) -> bool:
    return path == DEFAULTS or (posixpath.dirname(path) == AGENTS and path.endswith(".toml"))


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
        defaults = _tables(DEFAULTS, self.defaults, warnings)
        own = _tables(path, self._files[path], warnings)
        defaults = _with_builtin(path, own, defaults)
        if (given := own.setdefault("agent", {}).get("name", name)) != name:
            warnings.append(f"{path}: [agent] name is {given!r}; the file's name, {name}, is used.")
        own["agent"]["name"] = name
        agent = _validate(path, own, defaults)
        if agent.agent.direction is None and not agent.builds:
            raise ConfigError(
                f'{path}: [agent] direction is missing; add "maximize" or "minimize".'
            )
        return Loaded(self._with_target_folder(agent), tuple(warnings))

    def _find(self, wanted: str) -> str:
        for name in sorted(self.names, key=lambda name: name != wanted):
            if name.lower() == wanted.lower().removesuffix(".toml"):
                return name
        known = (
            f"Agents here: {', '.join(self.names)}." if self.names else "`tenet init` writes some."
        )
        raise ConfigError(
            f"There is no {AGENTS}/{wanted}.toml.{did_you_mean(wanted, self.names)} {known}"
        )

    def _with_target_folder(self, agent: Agent) -> Agent:
        target = posixpath.normpath(agent.agent.target_repo or ".")
        if target in (".", self._repository, f"../{posixpath.basename(self._repository)}"):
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


def repository_table(content: bytes, name: str, model: type[T]) -> T:
    """A table of `.tenet/config.toml` that is no agent's. It holds limits, so a typo is refused."""
    tables = {key.lower(): table for key, table in _parse(DEFAULTS, content).items()}
    if not isinstance(given := tables.get(name, {}), dict):
        raise ConfigError(f"{DEFAULTS}: {name} should be a table. Write [{name}] above its keys.")
    if unknown := [key for key in given if key.lower() not in model.model_fields]:
        hint = did_you_mean(unknown[0], model.model_fields)
        raise ConfigError(f"{DEFAULTS}: [{name}] {unknown[0]} is not a known key.{hint}")
    try:
        return model.model_validate({key.lower(): value for key, value in given.items()})
    except ValidationError as error:
        fault = error.errors()[0]
        raise ConfigError(f"{DEFAULTS}: {_problem(fault, name, str(fault['loc'][0]))}") from None


def _tables(path: str, content: bytes, warnings: list[str]) -> Tables:
    raw = _parse(path, content)
    rounds = {"rounds": raw.pop("rounds")} if "rounds" in raw else {}
    tables = {
        name.lower(): _known_keys(path, name.lower(), table, warnings)
        for name, table in raw.items()
        if _is_table(path, name.lower(), table, warnings)
    }
    tables["agent"] = rounds | tables.get("agent", {})
    return tables


def _with_builtin(path: str, own: Tables, defaults: Tables) -> Tables:
    if not (name := str(own.get("eval", {}).get("builtin", "")).strip().lower()):
        return defaults
    if name not in BUILTINS:
        raise ConfigError(
            f"{path}: [eval] builtin {name!r:.80} is not known.{did_you_mean(name, BUILTINS)} "
            f"The built-ins: {', '.join(BUILTINS)}."
        )
    base = _tables(name, builtin_defaults(name), [])
    if "scope_files" in own.get("constraints", {}):  # it replaces the built-in's scope too
        base.get("constraints", {}).pop("files_in_scope", None)
    return {table: base.get(table, {}) | defaults.get(table, {}) for table in base | defaults}


def _parse(path: str, content: bytes) -> dict[str, Any]:
    if len(content) > MAX_BYTES:
        raise ConfigError(f"{path} is over the limit of {MAX_BYTES // 1024} KB.")
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path} is not valid TOML: {error}.") from None


def _keys(table: str) -> list[str]:
    model = Agent.model_fields[table].annotation
    assert isinstance(model, type) and issubclass(model, BaseModel)
    return list(model.model_fields)


def _refuse_stray_limit(path: str, key: str) -> None:
    """A limit that is ignored is a limit lifted, wherever in the file it ended up."""
    if key.lower() in _keys("constraints"):
        raise ConfigError(f"{path}: {key} belongs under [constraints]. Move it there.")


def _is_table(path: str, name: str, value: object, warnings: list[str]) -> bool:
    if name == "night" and path != DEFAULTS:
        raise ConfigError(f"{path}: [night] is for all agents. Move it to {DEFAULTS}.")
    if name == "night":
        return False
    if name in Agent.model_fields:
        if not isinstance(value, dict):
            raise ConfigError(f"{path}: {name} should be a table. Write [{name}] above its keys.")
        return True
    message = (
        f"{path}: {name} is not a known table.{did_you_mean(name, [*Agent.model_fields, 'night'])}"
    )
    if message.endswith(("constraints?", "night?")):
        raise ConfigError(message)
    for key in [name, *(value if isinstance(value, dict) else ())]:
        _refuse_stray_limit(path, key)
    warnings.append(message)
    return False


def _known_keys(path: str, name: str, table: dict[str, Any], warnings: list[str]) -> dict[str, Any]:
    known, kept, options = _keys(name), {}, {}
    builtin = name == "eval" and "builtin" in map(str.lower, table)  # then `command` is its option
    for key, value in table.items():
        if key.lower() in known and not (builtin and key.lower() == "command"):
            kept[key.lower()] = value
            continue
        if builtin:
            _refuse_stray_limit(path, key)
            options[key.lower()] = value
            continue
        message = f"{path}: [{name}] {key} is not a known key.{did_you_mean(key, known)}"
        if name == "constraints":
            raise ConfigError(f"{message} Known keys: {', '.join(known)}.")
        _refuse_stray_limit(path, key)
        warnings.append(message)
    return kept | {"options": options} if options else kept


def _validate(path: str, own: Tables, defaults: Tables) -> Agent:
    merged = {name: defaults.get(name, {}) | own.get(name, {}) for name in Agent.model_fields}
    try:
        return Agent.model_validate(merged)
    except ValidationError as error:
        fault = error.errors()[0]
        table, key = [*map(str, fault["loc"]), ""][:2]
        inherited = key in defaults.get(table, {}) and key not in own.get(table, {})
        file = DEFAULTS if inherited else path
        raise ConfigError(f"{file}: {_problem(fault, table, key)}") from None


def _problem(fault: Mapping[str, Any], table: str, key: str) -> str:
    problem = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
    found = f" (found {fault['input']!r:.80})" if key and fault["type"] != "value_error" else ""
    return f"{f'[{table}] {key}'.strip()} {problem}{found}."

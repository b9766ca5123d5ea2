"""Reading a TOML file into known tables and keys, and naming its faults.

Names may be in any case. An unknown one is a warning, unless ignoring it would lift a limit.
"""

import re
import tomllib
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ValidationError

from ..errors import ConfigError
from ..text import did_you_mean
from .models import Agent, Constraints

MAX_BYTES = 256 * 1024

Tables = dict[str, dict[str, Any]]


def parse(path: str, content: bytes) -> dict[str, Any]:
    """The file's tables and their keys, with their names in lower case."""
    found = _lower_keys(path, _toml(path, content))
    return {
        name: _lower_keys(f"{path}: [{name}]", value) if isinstance(value, dict) else value
        for name, value in found.items()
    }


def agent_tables(path: str, parsed: dict[str, Any], warnings: list[str]) -> Tables:
    """What an `Agent` takes from a parsed file."""
    tables: Tables = {}
    for name, value in parsed.items():
        if name in Agent.model_fields:
            tables[name] = _known_keys(path, name, as_table(path, name, value), warnings)
        elif name not in ("night", "rounds"):
            warnings.append(_unknown_table(path, name, value))
    if "rounds" in parsed:  # TENET also takes it above the first table
        tables["agent"] = {"rounds": parsed["rounds"]} | tables.get("agent", {})
    return tables


def as_table(path: str, name: str, value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ConfigError(f"{path}: {name} should be a table. Write [{name}] above its keys.")
    return value


def unknown_key(path: str, table: str, key: str, known: list[str]) -> str:
    return f"{path}: [{table}] {key} is not a known key.{did_you_mean(key, known)}"


def describe_fault(error: ValidationError, table: str, key: str) -> str:
    fault = error.errors()[0]
    problem = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
    place = f"[{table}] {key}" if key else f"[{table}]"
    # Our own validators quote the value themselves.
    found = f" (found {fault['input']!r:.80})" if key and fault["type"] != "value_error" else ""
    return f"{place} {problem}{found}."


def _toml(path: str, content: bytes) -> dict[str, Any]:
    if len(content) > MAX_BYTES:
        raise ConfigError(f"{path} is over the limit of {MAX_BYTES // 1024} KB.")
    try:
        return tomllib.loads(text := content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path} is not valid TOML: {error}.{_quote(text, error)}") from None


def _quote(text: str, error: Exception) -> str:
    """Escaped to ASCII, to reveal a no-break space or a curly quote pasted from a web page."""
    if not (at := re.search(r"\(at line (\d+), column \d+\)$", str(error))):
        return ""
    line = text.split("\n")[int(at[1]) - 1].removesuffix("\r")
    return f" The line reads {line[:80]!a}."


def _lower_keys(place: str, table: Mapping[str, Any]) -> dict[str, Any]:
    lowered: dict[str, Any] = {}
    for key, value in table.items():
        if key.lower() in lowered:
            raise ConfigError(f"{place} has {key.lower()} twice, in different case. Keep one.")
        lowered[key.lower()] = value
    return lowered


def _unknown_table(path: str, name: str, value: object) -> str:
    hint = did_you_mean(name, [*Agent.model_fields, "night"])
    message = f"{path}: {name} is not a known table.{hint}"
    if hint.endswith(("constraints?", "night?")):
        raise ConfigError(message)
    for key in [name, *(value if isinstance(value, dict) else ())]:
        _refuse_stray_limit(path, key)
    return message


def _known_keys(path: str, name: str, table: dict[str, Any], warnings: list[str]) -> dict[str, Any]:
    model = Agent.model_fields[name].annotation
    assert isinstance(model, type) and issubclass(model, BaseModel)
    known = list(model.model_fields)
    if builtin := name == "eval" and "builtin" in table:
        known.remove("command")  # beside `builtin`, that is one of its options
    kept = {key: value for key, value in table.items() if key in known}
    others = {key: value for key, value in table.items() if key not in known}
    for key in others:
        if name == "constraints":
            message = unknown_key(path, name, key, known)
            raise ConfigError(f"{message} Known keys: {', '.join(known)}.")
        _refuse_stray_limit(path, key)
    if builtin and others:
        return kept | {"options": others}
    warnings += [unknown_key(path, name, key, known) for key in others]
    return kept


def _refuse_stray_limit(path: str, key: str) -> None:
    """A limit in the wrong table is refused, since ignoring it would mean no limit."""
    if key in Constraints.model_fields:
        raise ConfigError(f"{path}: {key} belongs under [constraints]. Move it there.")

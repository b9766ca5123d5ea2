"""Loads a repository's YAML within limits, and reads values whose type the file may get wrong."""

from dataclasses import replace
from typing import Any

import yaml

from ...workspace.project import Project

MOST_CHARACTERS = 200_000
MOST_VALUES = 20_000  # with each alias counted as often as it is used
MOST_READ = 10_000_000
MOST_NESTED = 30


class UnreadableCi(Exception):
    """Why a part of the CI can't be followed. The message becomes a `LeftOut.why`."""


class _TextLoader(yaml.BaseLoader):
    def construct_scalar(self, node: Any) -> str:
        """YAML also spells its truth values True and TRUE."""
        text = str(super().construct_scalar(node))
        return text.lower() if not node.style and text.lower() in ("true", "false") else text


def with_reading_limit(project: Project) -> Project:
    """Files that call one another are read again and again, so the total has a limit too."""
    total = 0

    def read(path: str) -> bytes:
        nonlocal total
        if total > MOST_READ:
            raise UnreadableCi("the CI's files are too long to read")
        content = project.read(path)
        total += min(len(content), MOST_CHARACTERS)
        return content

    return replace(project, read=read)


def limited_text(project: Project, name: str) -> str:
    if len(text := project.text(name)) > MOST_CHARACTERS:
        raise UnreadableCi(f"{name} is too long to read")
    return text.replace("\r\n", "\n")


def load_yaml(project: Project, name: str) -> dict[str, Any]:
    """Every scalar stays a string, so the key `on` and the version 3.10 keep their spelling."""
    text = limited_text(project, name)
    try:
        _check_nesting(text)
        document = yaml.load(text, _TextLoader)
    except yaml.YAMLError as error:
        raise UnreadableCi(f"{name} is not valid YAML") from error
    values, characters = [document], 0
    for value in values:
        if isinstance(value, dict | list):
            values += value.values() if isinstance(value, dict) else value
        else:
            characters += len(value or "")
        if len(values) > MOST_VALUES or characters > MOST_CHARACTERS:
            raise UnreadableCi(f"{name} holds too many values")
    return as_table(document)


def _check_nesting(text: str) -> None:
    depth = 0
    for event in yaml.parse(text, yaml.BaseLoader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > MOST_NESTED:
            raise UnreadableCi("it is nested too deeply")


def as_table(value: object, *keys: str) -> dict[str, Any]:
    for key in keys:
        value = as_table(value).get(key)
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def as_text(value: object) -> str:
    return str(value) if isinstance(value, str | int | float) else ""


def as_texts(value: object) -> list[str]:
    return list(filter(None, map(as_text, as_list(value))))

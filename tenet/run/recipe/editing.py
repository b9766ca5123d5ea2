"""Putting a recipe into an existing TOML file, for a pull request. Its other lines stay."""

import re
import tomllib
from collections.abc import Iterator
from typing import Any

import tomli_w

from .tried import REPLACED, TriedRecipe
from .writing import toml_tables, toml_text

HEADER = re.compile(r"\s*\[([^\n]*)\]")
KEY = re.compile(r"\s*([\w-]+)\s*=")


def with_recipe(text: str, recipe: TriedRecipe) -> str:
    """The model's recipe replaces the file's commands. Any other adds what the file lacks."""
    wanted, dropped = tomllib.loads(text), REPLACED if recipe.by_model else ()
    for table, key in dropped:
        wanted.get(table, {}).pop(key, None)
    new = _missing(recipe, wanted)
    for table, values in tomllib.loads(toml_text(new)).items():
        own = wanted.setdefault(table, {})
        own |= values | ({"env": values["env"] | own.get("env", {})} if "env" in values else {})
    edited = "".join(_edited(text, toml_tables(new), dropped))
    # A layout that lines can't be added to, such as an inline table, is written anew.
    return edited if _parsed(edited) == wanted else tomli_w.dumps(wanted)


def _missing(recipe: TriedRecipe, file: dict[str, Any]) -> TriedRecipe:
    keys = recipe.by_key().items()
    present = (step for (table, key), steps in keys if key in file.get(table, {}) for step in steps)
    given = file.get("workspace", {}).get("env", {})
    env = {name: value for name, value in recipe.env.items() if name not in given}
    return recipe.without(*present).replace(env=env, doubts=())


def _edited(
    text: str, lines: dict[str, str], dropped: tuple[tuple[str, str], ...]
) -> Iterator[str]:
    table = ""
    for statement in _statements(text):
        if header := HEADER.match(statement):
            table = header[1].strip()
            yield statement + (f"{lines.pop(table)}\n" if table in lines else "")
        elif not ((key := KEY.match(statement)) and (table, key[1]) in dropped):
            yield statement
    yield from (f"\n[{table}]\n{rest}\n" for table, rest in lines.items())


def _statements(text: str) -> Iterator[str]:
    """Each line, or the lines of a value that has several."""
    statement = ""
    for line in text.removesuffix("\n").split("\n"):
        statement += f"{line}\n"
        if _parsed(statement) is not None:
            yield statement
            statement = ""


def _parsed(text: str) -> dict[str, Any] | None:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return None

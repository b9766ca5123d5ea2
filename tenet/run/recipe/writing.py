"""A recipe as the lines of a TOML file, with each command's source."""

from collections.abc import Iterator

import tomli_w

from ...languages.ci.steps import Step
from ...text import one_line
from .tried import TriedRecipe


def toml_tables(recipe: TriedRecipe) -> dict[str, str]:
    """The lines for each table. Those of a provisional recipe are comments."""
    tables: dict[str, list[str]] = {}
    for (table, key), steps in recipe.by_key().items():
        tables.setdefault(table, []).extend([f"{key} = [", *_items(steps), "]"])
    for name, value in recipe.env.items():
        tables.setdefault("workspace", []).append("env." + tomli_w.dumps({name: value}).strip())
    texts = {table: "\n".join(lines) for table, lines in tables.items()}
    return {
        table: _commented(text) if recipe.is_provisional else text for table, text in texts.items()
    }


def toml_text(recipe: TriedRecipe) -> str:
    """What a person can add to a file, and by adding it accepts."""
    tables = toml_tables(recipe.replace(doubts=()))
    return "\n\n".join(f"[{name}]\n{lines}" for name, lines in tables.items())


def _items(steps: list[Step]) -> Iterator[str]:
    source = None
    for step in steps:
        if step.source != source:
            yield f"  # {one_line(source := step.source)}"
        value = tomli_w.dumps({"v": step.command}, multiline_strings=True).removeprefix("v = ")
        yield f"  {value.rstrip()},"


def _commented(text: str) -> str:
    return "\n".join(f"# {line}" for line in text.split("\n"))

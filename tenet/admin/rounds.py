"""A round's diff and transcript, cut into the pieces that a page shows."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal, get_origin

from pydantic import BaseModel

from ..records import Round
from ..service.redaction import Redactor
from ..store.tables import RoundRow
from ..text import clip
from .charts import Samples

DIFF_LINES, DIFF_CHARACTERS = 300, 40_000  # among other rounds; its own page shows all
STEPS, STEP_CHARACTERS = 60, 1500
HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")
SIGNS = {"+": "added", "-": "removed", " ": "same"}
SHOWN_HEADERS = ("new file", "deleted file", "rename from", "new mode", "Binary files")


@dataclass(frozen=True)
class DiffLine:
    kind: str
    text: str
    old: int | None = None
    new: int | None = None


@dataclass
class FileDiff:
    path: str
    lines: list[DiffLine] = field(default_factory=list)

    def count(self, kind: str) -> int:
        return sum(line.kind == kind for line in self.lines)


def files_of(patch: str) -> list[FileDiff]:
    return [_file(part) for part in re.split(r"(?m)^diff --git ", patch)[1:]]


def _file(part: str) -> FileDiff:
    """Until the first hunk, `old` is None and each line is a header."""
    names, *rest = part.removesuffix("\n").split("\n")
    file, old, new = FileDiff(re.split(r' "?b/', names)[-1].removesuffix('"')), None, 0
    for text in rest:
        if hunk := HUNK.match(text):
            old, new = int(hunk[1]), int(hunk[2])
            file.lines.append(DiffLine("hunk", text))
        elif old is not None and (kind := SIGNS.get(text[:1])):
            was, stays = kind != "added", kind != "removed"
            file.lines.append(
                DiffLine(kind, text[1:], old if was else None, new if stays else None)
            )
            old, new = old + was, new + stays
        elif old is not None or text.startswith(SHOWN_HEADERS):
            file.lines.append(DiffLine("hunk", text))
    return file


@dataclass(frozen=True)
class TranscriptEntry:
    kind: str  # brief, coder, thinking, call, result or error
    text: str
    tool: str = ""


def steps_of(transcript: list[dict[str, Any]]) -> Iterator[TranscriptEntry]:
    for message in transcript:
        for block in message["content"]:
            match block["type"]:
                case "text":
                    yield TranscriptEntry(
                        "brief" if message["role"] == "user" else "coder", block["text"]
                    )
                case "thinking" if block["thinking"]:
                    yield TranscriptEntry("thinking", block["thinking"])
                case "tool_use":
                    yield TranscriptEntry("call", _arguments(block["input"]), block["name"])
                case "tool_result":
                    yield TranscriptEntry(
                        "error" if block.get("is_error") else "result", block["content"]
                    )


def _arguments(given: dict[str, Any]) -> str:
    shown = {k: v if isinstance(v, str) else json.dumps(v) for k, v in given.items()}
    return "\n".join(v if len(shown) == 1 else f"{k}: {v}" for k, v in shown.items())


@dataclass(frozen=True)
class RoundView:
    round: Round
    samples: Samples | None
    files: list[FileDiff]
    steps: list[TranscriptEntry]
    shortened: bool

    @classmethod
    def of(cls, row: RoundRow, redactor: Redactor, whole: bool) -> "RoundView":
        """Redact before truncating, since half a secret would not be recognised."""
        round = redacted(Round.model_validate(row.record), redactor)
        patch = redactor.text(row.diff)
        steps = [replace(step, text=redactor.text(step.text)) for step in steps_of(row.transcript)]
        shown_patch, shown_steps = (patch, steps) if whole else _shorten(patch, steps)
        shortened = (shown_patch, shown_steps) != (patch, steps)
        return cls(round, Samples.of(round), files_of(shown_patch), shown_steps, shortened)


def _shorten(patch: str, steps: list[TranscriptEntry]) -> tuple[str, list[TranscriptEntry]]:
    lines = patch[:DIFF_CHARACTERS].split("\n")[:DIFF_LINES]
    clipped = [replace(step, text=clip(step.text, STEP_CHARACTERS)) for step in steps[:STEPS]]
    return "\n".join(lines), clipped


def redacted(value: Any, redactor: Redactor) -> Any:
    """Redact every string in a record: a secret may have been added since it was stored."""
    if isinstance(value, BaseModel):
        fields = type(value).model_fields.items()
        # A Literal, like an enum, holds one of Tenet's own words, and templates compare it.
        free = [name for name, field in fields if get_origin(field.annotation) is not Literal]
        return value.model_copy(update={n: redacted(getattr(value, n), redactor) for n in free})
    if isinstance(value, dict):
        return {redacted(key, redactor): redacted(each, redactor) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(redacted(each, redactor) for each in value)
    return redactor.text(value) if type(value) is str else value  # leaves a StrEnum alone

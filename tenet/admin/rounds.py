"""A round's diff and transcript, cut into the pieces that a page shows."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal, get_origin

from pydantic import BaseModel

from ..patches import FileDiff, files_of, shorten
from ..records import Round
from ..service.redaction import Redactor
from ..store.tables import RoundRow
from ..text import clip
from .charts import Samples

DIFF_LINES, DIFF_CHARACTERS = 300, 40_000  # among other rounds; its own page shows all
STEPS, STEP_CHARACTERS = 60, 1500
FORMERLY_CUT_AT = 500_000  # characters: earlier versions stored no more of a diff than its start


@dataclass(frozen=True)
class TranscriptEntry:
    kind: str  # brief, coder, thinking, call, result, error, or the output behind a revert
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
                case "output":
                    yield TranscriptEntry("output", block["text"])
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
    lost_files: list[str]  # changed, and not or not wholly in the stored diff
    steps: list[TranscriptEntry]
    output: str  # of the guard or the eval, where the round was reverted
    shortened: bool

    @classmethod
    def of(cls, row: RoundRow, redactor: Redactor, whole: bool) -> "RoundView":
        """Redact before truncating, since half a secret would not be recognised."""
        round = redacted(Round.model_validate(row.record), redactor)
        patch = redactor.text(row.diff)
        said = [replace(step, text=redactor.text(step.text)) for step in steps_of(row.transcript)]
        steps = [step for step in said if step.kind != "output"]
        output = "".join(step.text for step in said if step.kind == "output")
        shown_patch, shown_steps = (patch, steps) if whole else _shorten(patch, steps)
        shortened = (shown_patch, shown_steps) != (patch, steps)
        files, lost = files_of(shown_patch), list[str]()
        if not patch or len(row.diff) == FORMERLY_CUT_AT:
            files = files[:-1]
            known = {file.path for file in files}
            lost = [path for path in round.files if path not in known]
        return cls(round, Samples.of(round), files, lost, shown_steps, output, shortened)


def _shorten(patch: str, steps: list[TranscriptEntry]) -> tuple[str, list[TranscriptEntry]]:
    clipped = [replace(step, text=clip(step.text, STEP_CHARACTERS)) for step in steps[:STEPS]]
    return shorten(patch, DIFF_CHARACTERS, DIFF_LINES), clipped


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

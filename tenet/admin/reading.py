"""A round's diff and transcript, cut into the pieces that a page shows."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from ..agents.records import Round
from ..service.redaction import Redactor
from ..store.tables import RoundRow
from ..text import clip
from .charts import Samples

DIFF_LINES, DIFF_CHARACTERS = 300, 40_000  # among other rounds; its own page shows all
STEPS, STEP_CHARACTERS = 60, 1500
HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")
SIGNS = {"+": "added", "-": "removed", " ": "same"}
WORTH_SAYING = ("new file", "deleted file", "rename from", "new mode", "Binary files")


@dataclass(frozen=True)
class Line:
    kind: str
    text: str
    old: int | None = None
    new: int | None = None


@dataclass
class FileDiff:
    path: str
    lines: list[Line] = field(default_factory=list)

    def count(self, kind: str) -> int:
        return sum(line.kind == kind for line in self.lines)


def files_of(patch: str) -> list[FileDiff]:
    return [_file(part) for part in re.split(r"(?m)^diff --git ", patch)[1:]]


def _file(part: str) -> FileDiff:
    names, *rest = part.removesuffix("\n").split("\n")
    file, old, new = FileDiff(re.split(r' "?b/', names)[-1].removesuffix('"')), None, 0
    for text in rest:
        if hunk := HUNK.match(text):
            old, new = int(hunk[1]), int(hunk[2])
            file.lines.append(Line("hunk", text))
        elif old is not None and (kind := SIGNS.get(text[:1])):
            was, stays = kind != "added", kind != "removed"
            file.lines.append(Line(kind, text[1:], old if was else None, new if stays else None))
            old, new = old + was, new + stays
        elif old is not None or text.startswith(WORTH_SAYING):
            file.lines.append(Line("hunk", text))
    return file


@dataclass(frozen=True)
class Said:
    kind: str  # brief, coder, thinking, call, result or error
    text: str
    tool: str = ""


def steps_of(transcript: list[dict[str, Any]]) -> Iterator[Said]:
    for message in transcript:
        for block in message["content"]:
            match block["type"]:
                case "text":
                    yield Said("brief" if message["role"] == "user" else "coder", block["text"])
                case "thinking" if block["thinking"]:
                    yield Said("thinking", block["thinking"])
                case "tool_use":
                    yield Said("call", _arguments(block["input"]), block["name"])
                case "tool_result":
                    yield Said("error" if block.get("is_error") else "result", block["content"])


def _arguments(given: dict[str, Any]) -> str:
    shown = {k: v if isinstance(v, str) else json.dumps(v) for k, v in given.items()}
    return "\n".join(v if len(shown) == 1 else f"{k}: {v}" for k, v in shown.items())


@dataclass(frozen=True)
class Played:
    round: Round
    samples: Samples | None
    files: list[FileDiff]
    steps: list[Said]
    cut: bool

    @classmethod
    def of(cls, row: RoundRow, hidden: Redactor, whole: bool) -> "Played":
        """Redacted again here, for what became a secret only after it was stored."""
        round, patch = Round.model_validate(row.record), hidden.text(row.diff)
        said = {"task": hidden.text(round.task), "reason": hidden.text(round.reason)}
        steps = [replace(step, text=hidden.text(step.text)) for step in steps_of(row.transcript)]
        start = "\n".join(patch[:DIFF_CHARACTERS].split("\n")[:DIFF_LINES])
        short = [replace(step, text=clip(step.text, STEP_CHARACTERS)) for step in steps[:STEPS]]
        return cls(
            round.model_copy(update=said),
            Samples.of(round),
            files_of(patch if whole else start),
            steps if whole else short,
            cut=not whole and (start, short) != (patch, steps),
        )

"""Reading TENET's journals, training buffer and build learnings, untidy as they are."""

import json
import math
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import Any

from ...config.load import AgentFiles
from ...errors import ConfigError
from ...text import one_line
from .tuples import RECENT, AgentState, Idea, TrainingTuple, TupleSource, share

LONGEST_TEXT = 1000
LATEST = 4e9  # seconds; a larger time is in milliseconds
FILES = (".tenet/training-buffer.jsonl", ".tenet/build-learnings.jsonl")
JOURNALS = ".tenet/journal"
MAX_BYTES = 64 * 1024 * 1024
TASK = re.compile(r"\s*Task:(.*?)(?:\n\s*Result:|\Z)", re.S | re.I)
SCORE = re.compile(r"Score:\s*(-?\d+(?:\.\d+)?)", re.I)
LESSONS = ("learned", "learning", "lesson", "hint", "message", "insight", "text")
WON = {"confirmed": True, "kept": True, "rejected": False, "reverted": False}


@dataclass(frozen=True)
class LenientJson:
    """A JSON object, in which a value of the wrong kind counts as absent."""

    values: dict[str, Any]

    @classmethod
    def of(cls, value: object) -> "LenientJson":
        items = value.items() if isinstance(value, dict) else ()
        return cls({key.strip().lower(): item for key, item in items})

    def table(self, key: str) -> "LenientJson":
        return LenientJson.of(self.values.get(key))

    def items(self, key: str) -> list[Any]:
        value = self.values.get(key)
        return value if isinstance(value, list) else [value]

    def texts(self, key: str) -> list[str]:
        lines = (one_line(item, LONGEST_TEXT) for item in self.items(key) if isinstance(item, str))
        return [line for line in lines if line]

    def text(self, *keys: str) -> str:
        """The first non-empty text among these keys."""
        texts = next(filter(None, map(self.texts, keys)), [])
        return one_line("; ".join(texts), LONGEST_TEXT)

    def number(self, key: str) -> float | None:
        return _number(self.values.get(key))

    def numbers(self, key: str) -> list[float]:
        return [number for item in self.items(key) if (number := _number(item)) is not None]

    def flag(self, key: str) -> bool | None:
        spelled = str(self.values.get(key)).strip().lower()
        return {"true": True, "1": True, "false": False, "0": False}.get(spelled)

    def time(self) -> float:
        key = "ts" if "ts" in self.values else "timestamp"
        if (at := self.number(key)) is None and (text := self.text(key)):
            moment = datetime.fromisoformat(text.upper())
            at = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        if not 0 <= (at := at or 0) < LATEST * 1000:
            raise ValueError(f"its {key} is not a time")
        return round(at if at < LATEST else at / 1000, 3)


def _number(value: object) -> float | None:
    with suppress(ValueError):
        if math.isfinite(number := float(str(value))):
            return number
    return None


@dataclass(frozen=True)
class SkippedLine:
    number: int
    cause: str

    def __str__(self) -> str:
        return f"line {self.number}: {self.cause}"


def is_history(path: str) -> bool:
    return path in FILES or (
        posixpath.dirname(path) == JOURNALS and path.lower().endswith(".jsonl")
    )


def files_in_checkout(root: Path) -> list[Path]:
    """Buffers come first, as they say more about an experiment than a journal does."""
    found = (*root.glob(".tenet/*"), *sorted(root.glob(f"{JOURNALS}/*")))
    return [p for p in found if p.is_file() and is_history(p.relative_to(root).as_posix())]


def files_at(path: Path) -> list[Path]:
    """The files to import for a path: that file, a checkout's history, or a folder's files."""
    if not path.is_dir():
        return [path]
    if (path / ".tenet").is_dir():
        return files_in_checkout(path)
    return sorted(path.glob("*.jsonl"), reverse=True) + sorted(path.glob("journal/*.jsonl"))


def minimizers_among(files: AgentFiles) -> set[str]:
    """The agents for which less is better. TENET's files don't say."""
    found = set()
    for name in files.names:
        with suppress(ConfigError):
            if files.load(name).agent.sign < 0:
                found.add(name.lower())
    return found


def check_size(name: object, size: int) -> None:
    if size > MAX_BYTES:
        raise ConfigError(f"{name} is over the limit of {MAX_BYTES >> 20} MB. Split it.")


def lines_of(path: Path) -> Iterator[bytes]:
    try:
        check_size(path, path.stat().st_size)
        with path.open("rb") as file:
            yield from file
    except OSError as error:
        raise ConfigError(f"{path} can't be read: {error.strerror}.") from None


def read(
    lines: Iterable[bytes], minimizers: Collection[str] = ()
) -> Iterator[TrainingTuple | SkippedLine]:
    """A tuple for each line. A line's shape says what kind it is."""
    for number, line in enumerate(chain.from_iterable(map(bytes.splitlines, lines)), 1):
        if not (text := line.decode("utf-8-sig", "replace").strip()):
            continue
        try:
            yield _parse(_json_object(text), minimizers)
        except (ValueError, OverflowError, RecursionError) as error:
            yield SkippedLine(number, one_line(str(error), 100))


def _json_object(text: str) -> LenientJson:
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(text), dict):
            return LenientJson.of(value)
    raise ValueError("it is not one whole JSON object in UTF-8")


def _parse(line: LenientJson, minimizers: Collection[str]) -> TrainingTuple:
    agent = (line.text("agent", "agent_id") or line.table("state").text("agent"))[:100]
    minimizes = agent.lower() in minimizers
    if line.table("action").values:
        found = _from_buffer(line, agent, minimizes)
    elif line.text("title", "summary"):
        found = _from_journal(line, agent, minimizes)
    else:
        idea, state = Idea(description=line.text(*LESSONS)), AgentState(agent=agent)
        found = TrainingTuple(
            source=TupleSource.LEARNING,
            at=line.time(),
            state=state,
            idea=idea,
            lesson=idea.description,
        )
    if not found.idea.description:
        raise ValueError("it has no description, title or lesson")
    return found


def _from_buffer(line: LenientJson, agent: str, minimizes: bool) -> TrainingTuple:
    state, action, reward = map(line.table, ("state", "action", "reward"))
    recent = state.numbers("recent_deltas")
    score, played = state.number("composite_score"), int(state.number("trajectory_length") or 0)
    # What Tenet exported is read back exactly.
    outcome = line.table("metadata").table("tenet").values or _outcome(
        reward.number("composite_delta"), score, reward.flag("improved"), minimizes
    )
    fields = {
        "at": line.time(),
        "state": AgentState(
            agent=agent, score=score, played=played, recent=tuple(recent[-RECENT:])
        ),
        "idea": _idea(action.text("description"), action.texts("files_affected")),
        "branch": action.text("branch"),
    }
    return TrainingTuple.model_validate({"source": TupleSource.BUFFER, **outcome, **fields})


def _from_journal(line: LenientJson, agent: str, minimizes: bool) -> TrainingTuple:
    delta, said = line.number("score_delta"), SCORE.search(line.text("summary"))
    before = float(said[1]) - delta if said and delta is not None else None
    task = TASK.match(str(line.values.get("detail")))
    description = one_line(task[1], LONGEST_TEXT) if task else line.text("title", "summary")
    return TrainingTuple(
        source=TupleSource.JOURNAL,
        at=line.time(),
        state=AgentState(agent=agent, score=before),
        idea=_idea(description, line.texts("files")),
        lesson=line.text("learned"),
        **_outcome(delta, before, WON.get(line.text("outcome").lower()), minimizes),
    )


def _idea(description: str, files: list[str]) -> Idea:
    return Idea(description=description, files=tuple(files[:50]))


def _outcome(
    raw: float | None, before: float | None, improved: bool | None, minimizes: bool
) -> dict[str, Any]:
    """The measurement decides: TENET has marked falling scores as improved."""
    if raw is None:
        return {}
    # Where less is better, a delta may already be negated; the flag shows which.
    delta = raw if not minimizes or improved == (raw > 0) else -raw
    start = 1.0 if before is None else before
    measured = share(delta, start, start + (-delta if minimizes else delta))
    return {"delta": delta, "measured": measured, "kept": delta > 0 and improved is not False}

"""A tuple is the state, action and reward of a round: ours, or one from TENET's files."""

import hashlib
import json
import sys
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

from pydantic import ConfigDict

from ...records import Record, Round

RECENT = 5
LARGEST = sys.float_info.max  # the difference of two huge scores can overflow
TWIN_SECONDS = 5  # TENET writes an experiment to its journal and its buffer a moment apart
# What TENET's format has no place for. With these, an export is read back exactly.
OUR_FIELDS = {"source", "delta", "measured", "kept", "fate", "lesson", "seconds"}
OUR_FIELDS |= {"cost_usd", "saved_usd"}


class TupleSource(StrEnum):
    ROUND = "round"
    BUFFER = "buffer"
    JOURNAL = "journal"
    LEARNING = "learning"


class BranchStatus(StrEnum):
    """What became of a kept round. Rows and records keep it under the name `fate`."""

    WITHHELD = "withheld"  # the run's whole gain was not confirmed
    OFFERED = "offered"
    MERGED = "merged"
    CLOSED = "closed"
    REVERTED = "reverted"


class AgentState(Record):
    agent: str = ""
    score: float | None = None
    played: int = 0  # earlier rounds of the run
    recent: tuple[float, ...] = ()  # their gains, newest last


class Idea(Record):
    description: str
    files: tuple[str, ...] = ()


class TrainingTuple(Record):
    model_config = ConfigDict(allow_inf_nan=False)

    source: TupleSource
    at: float
    state: AgentState
    idea: Idea
    delta: float | None = None  # in the metric's own unit; above 0 is better
    measured: float | None = None  # the same as a share of the score, from -1 to 1
    kept: bool | None = None  # None where nothing was judged
    fate: BranchStatus | None = None
    lesson: str = ""
    branch: str = ""
    cost_usd: float = 0
    saved_usd: float = 0
    seconds: float = 0

    @property
    def won(self) -> bool:
        return bool(self.kept) and self.fate in (None, BranchStatus.OFFERED, BranchStatus.MERGED)

    @property
    def reward(self) -> float | None:
        """A gain counts only if it was kept. One that a person reverted counts as a loss."""
        if self.measured is None or self.won:
            return self.measured
        return (
            -abs(self.measured) if self.fate is BranchStatus.REVERTED else min(0.0, self.measured)
        )

    @property
    def identity(self) -> str:
        """With the time, this tells tuples apart. TENET's own ids don't: they repeat."""
        size = None if self.delta is None else f"{abs(self.delta):.9g}"
        parts = [self.state.agent, " ".join(self.idea.description.split()), size]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:24]

    def repeats(self, at: float, source: str) -> bool:
        """Whether this duplicates a stored tuple with its identity, of that time and source."""
        twins = (self.source == TupleSource.JOURNAL) != (source == TupleSource.JOURNAL)
        return abs(self.at - at) < (TWIN_SECONDS if twins else 0.0005)


def share(delta: float, before: float, after: float) -> float:
    """A relative gain, which is comparable across metrics and finite for a score of 0."""
    return max(-1.0, min(1.0, delta / max(abs(before), abs(after), abs(delta)))) if delta else 0.0


def gain_of(round: Round, sign: int) -> float:
    if not round.kept or round.after is None:
        return 0.0
    return share(sign * (round.after - round.before), round.before, round.after)


def state_after(agent: str, sign: int, score: float, rounds: Sequence[Round]) -> AgentState:
    recent = tuple(gain_of(round, sign) for round in rounds[-RECENT:])
    return AgentState(agent=agent, score=score, played=len(rounds), recent=recent)


def of_rounds(
    agent: str, sign: int, branch: str, rounds: Sequence[Round], times: Sequence[float]
) -> Iterator[TrainingTuple]:
    for index, (played, at) in enumerate(zip(rounds, times, strict=True)):
        delta = measured = None
        if played.after is not None:
            delta = max(-LARGEST, min(LARGEST, sign * (played.after - played.before)))
            measured = share(delta, played.before, played.after)
        yield TrainingTuple(
            source=TupleSource.ROUND,
            at=round(at, 3),
            state=state_after(agent, sign, played.before, rounds[:index]),
            idea=Idea(description=played.idea or played.task, files=played.files[:50]),
            delta=delta,
            measured=measured,
            kept=played.kept,
            branch=branch,
            cost_usd=played.cost_usd,
            saved_usd=played.saved_usd,
            seconds=played.seconds,
        )


def exported(found: TrainingTuple) -> dict[str, Any]:
    """As a line of TENET's training-buffer.jsonl."""
    state, idea = found.state, found.idea
    moment = datetime.fromtimestamp(found.at + 0.0005, UTC)  # isoformat rounds down
    stamp = moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
    return {
        "id": f"tb_{hashlib.sha256(f'{found.identity}{stamp}'.encode()).hexdigest()[:12]}",
        "v": 1,
        "ts": stamp,
        "agent": state.agent,
        "state": {
            "composite_score": state.score,
            "dimension_scores": {},
            "tests_passing": 0,
            "tests_total": 0,
            "trajectory_length": state.played,
            "recent_deltas": list(state.recent),
            "agent": state.agent,
        },
        "action": {
            "type": "experiment",
            "description": idea.description,
            "files_affected": list(idea.files),
            "scope": _size(len(idea.files)),
            "branch": found.branch,
        },
        "reward": {
            "composite_delta": found.reward,
            "dimension_deltas": {},
            "tests_added": 0,
            "quality_score": float(found.won),
            "improved": found.won,
        },
        "metadata": {"source": "tenet", "tenet": found.model_dump(mode="json", include=OUR_FIELDS)},
    }


def _size(files: int) -> str:
    if files < 3:
        return "small"
    return "medium" if files < 10 else "large"

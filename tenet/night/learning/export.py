"""A tuple as a line of TENET's training-buffer.jsonl."""

import hashlib
from datetime import UTC, datetime
from typing import Any

from .tuples import Tuple

# What TENET's format has no place for. With these, an export is read back exactly.
OUR_FIELDS = {"source", "delta", "measured", "kept", "fate", "lesson", "cost_usd", "seconds"}


def exported(found: Tuple) -> dict[str, Any]:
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

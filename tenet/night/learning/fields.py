"""Lenient reading of a JSON object that another program wrote."""

import math
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from ...text import one_line

LONGEST_TEXT = 1000
LATEST = 4e9  # seconds; a larger time is in milliseconds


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
        """Of the first of these keys that has any."""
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

"""A run's options, as people write them in a dispatch, a label or a comment."""

import re
from collections.abc import Mapping, Sequence

from ..config.amounts import MAX_ROUNDS, parse_dollars
from ..config.load import NAME
from ..errors import ConfigError
from ..text import did_you_mean

LIMITS = ("rounds", "budget")
ALIASES = {"budget_usd": "budget", "budget-usd": "budget"}


def given(payload: Mapping[str, object], known: Sequence[str]) -> dict[str, object]:
    """Blank values, as a workflow's unset inputs are, count as absent."""
    found: dict[str, object] = {}
    for spelled, value in payload.items():
        key = spelled.strip().lower()
        key = ALIASES.get(key, key)
        # Unknown keys are allowed, but a misspelled limit would silently be no limit.
        if key not in known and (hint := did_you_mean(key, known)):
            raise ConfigError(f"{spelled!r:.80} is not a known key.{hint}")
        if value is not None and str(value).strip() and found.setdefault(key, value) != value:
            raise ConfigError(f"{key} is given twice. Keep one.")
    return found


def limits(values: Mapping[str, object]) -> tuple[int | None, float | None]:
    """The rounds and the budget, where they are given."""
    return rounds(values.get("rounds")), budget(values.get("budget"))


def agent(value: object) -> str:
    name = re.sub(r"(?i)\.toml$", "", str(value).strip())
    if type(value) not in (str, int) or len(name) > 100 or not NAME.fullmatch(name):
        raise ConfigError(
            f"agent should be the NAME of a file .tenet/agents/NAME.toml (found {value!r:.80})."
        )
    return name


def rounds(value: object) -> int | None:
    if value is None:
        return None
    whole = re.fullmatch(r"(\d{1,9})(?:\.0*)?", str(value).strip())
    if not whole or not 1 <= int(whole[1]) <= MAX_ROUNDS:
        raise ConfigError(
            f"rounds should be a whole number from 1 to {MAX_ROUNDS} (found {value!r:.80})."
        )
    return int(whole[1])


def round_number(value: str) -> int:
    if not (whole := re.fullmatch(r"#?([1-9]\d{0,8})", value)):
        raise ConfigError(
            f"Write a round's number from the scorecard: /tenet drop 2 (found {value!r:.80})."
        )
    return int(whole[1])


def issue(value: object) -> int:
    if not (whole := re.fullmatch(r"#?([1-9]\d{0,9})(?:\.0*)?", str(value).strip())):
        raise ConfigError(f"issue should be an issue's number, such as 12 (found {value!r:.80}).")
    return int(whole[1])


def budget(value: object) -> float | None:
    if value is None:
        return None
    try:
        return parse_dollars(value)
    except ValueError as error:
        raise ConfigError(f"budget {error}.") from None

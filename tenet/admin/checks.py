"""A build's checks as a table: how each stood at the start, and after each round's change."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..records import Check, Round


@dataclass(frozen=True)
class CheckLine:
    now: Check  # on the last commit that was kept
    states: list[bool | None]  # in each column; None where the checks were not run


@dataclass(frozen=True)
class CheckTable:
    rounds: Sequence[Round]  # a column each, after that of the start
    lines: list[CheckLine]

    @classmethod
    def of(
        cls, first: Sequence[Check], rounds: Sequence[Round], final: Sequence[Check], shown: slice
    ) -> "CheckTable | None":
        kept = [check for round in rounds if round.kept for check in round.checks]
        known = {check.name: check for check in (*first, *kept, *final)}
        columns = [_states(first), *(_states_in(round, known) for round in rounds[shown])]
        lines = [CheckLine(now, [c.get(name) for c in columns]) for name, now in known.items()]
        return cls(rounds[shown], lines) if lines else None

    @property
    def passing(self) -> int:
        return sum(line.now.passed for line in self.lines)


def _states(checks: Sequence[Check]) -> dict[str, bool]:
    return {check.name: check.passed for check in checks}


def _states_in(round: Round, known: dict[str, Check]) -> dict[str, bool]:
    """Earlier versions of Tenet stored only the names of the checks that failed."""
    if round.checks or round.after is None:
        return _states(round.checks)
    return {name: name not in round.failing for name in known}

"""Everything in which one kind of run differs from another."""

from dataclasses import dataclass
from typing import Protocol

from ...judge.judge import ScoredCommit, Verdict
from ...records import Result, Round
from ..brief import Brief
from ..checkpoints import Ended
from ..coder import Candidate
from ..context import Outcome


@dataclass(frozen=True)
class Start:
    base: ScoredCommit
    advice: tuple[str, ...] = ()
    at_ceiling: bool = False


class RunKind(Protocol):
    def start(self) -> Start:
        """Measure the base. Raises TenetError where nothing should be spent."""

    def resume_at(self, head: str, start: Start) -> ScoredCommit:
        """Measure the commit that the next round builds on."""

    def ending(self, best: ScoredCommit, rounds: list[Round]) -> Ended | None:
        """Why no further round is needed, if none is."""

    def brief(self, best: ScoredCommit, rounds: list[Round], planned: int, feedback: str) -> Brief:
        """What the coder is told for the next round."""

    def judge(self, best: ScoredCommit, commit: str) -> Verdict: ...

    def supervised(
        self, round: Round, earlier: list[Round], best: ScoredCommit, candidate: Candidate
    ) -> Round:
        """The round, with what the supervisor finds after it."""

    def report_progress(self, best: ScoredCommit) -> None:
        """Tell the listener how the work stands, beyond its score."""

    def result(self, outcome: Outcome) -> Result:
        """Confirm what the rounds have won."""

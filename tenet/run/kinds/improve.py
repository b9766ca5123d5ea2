"""The ordinary run: keep each change that improves the score."""

from dataclasses import dataclass

from ...judge.judge import ScoredCommit, Verdict
from ...judge.preflight import ceiling, measure_branch, preflight
from ...model.client import Model
from ...records import Result, Round, StopReason
from ..brief import Brief, Briefing
from ..build.supervisor import Evidence, supervise
from ..checkpoints import Ended
from ..coder import Candidate
from ..confirm import Confirmation
from ..context import Advise, BaselineMeasured, Note, Outcome, RunContext
from .base import Start


@dataclass(frozen=True)
class Improve:
    run: RunContext
    briefing: Briefing
    reviewers: list[Model]
    advise: Advise = lambda brief, best, rounds: brief

    def start(self) -> Start:
        found = preflight(self.run.judge)
        unit = self.run.judge.reading(found.base.commit).unit
        self.run.listener(BaselineMeasured(found.base.score, found.sigma, unit))
        for advice in found.advice:
            self.run.listener(Note(advice))
        return Start(found.base, found.advice, bool(found.ceiling))

    def resume_at(self, head: str, start: Start) -> ScoredCommit:
        if head == start.base.commit or start.at_ceiling:
            return start.base
        return measure_branch(self.run.judge, self.run.plan.start, head, self.run.plan.branch)

    def ending(self, best: ScoredCommit, rounds: list[Round]) -> Ended | None:
        if top := ceiling(self.run.plan.agent, best.score, self.run.judge.reading(best.commit)):
            message = f"{top}, so there is nothing more to gain."
            return Ended(reason=StopReason.CEILING, message=message)
        return None

    def brief(self, best: ScoredCommit, rounds: list[Round], planned: int, feedback: str) -> Brief:
        return self.advise(self.briefing.brief(best, rounds, planned, feedback), best, rounds)

    def judge(self, best: ScoredCommit, commit: str) -> Verdict:
        return self.run.judge.judge(best, commit)

    def supervised(
        self, round: Round, earlier: list[Round], best: ScoredCommit, candidate: Candidate
    ) -> Round:
        return round.replace(findings=supervise([*earlier, round], Evidence()))

    def report_progress(self, best: ScoredCommit) -> None:
        """There is nothing to report besides the rounds."""

    def result(self, outcome: Outcome) -> Result:
        return self.confirmation(self.briefing.task).result(outcome)

    def confirmation(self, task: str) -> Confirmation:
        return Confirmation(self.run, self.reviewers, task)

"""A round that has its verdict: the commit, if it is kept, and the record."""

from dataclasses import dataclass, replace
from functools import cached_property

from ..judge.diff import Diff
from ..judge.judge import Judge, Ruling, Standing
from ..night.learning.advice import footing
from ..records import Round, Verdict
from ..store.runs import RunLog
from ..text import listing, one_line
from ..workspace.git.entries import ABSENT
from .brief.briefing import Brief
from .brief.files import file_text
from .build.placing import suite_of
from .build.supervisor import Evidence, supervise
from .coders.base import Attempt
from .commit_message import commit_message, title_of

DIFF_KEPT, FILES_KEPT = 500_000, 1000


def rule_on(judge: Judge, best: Standing, attempt: Attempt) -> Ruling:
    draft = attempt.draft
    if draft.commit is None:
        return Ruling(False, draft.fault, output=attempt.output)
    ruling = judge.judge(best, draft.commit)
    if ruling.kept or not draft.ignored:
        return ruling
    ignored = listing(list(draft.ignored))
    return replace(ruling, reason=f"{ruling.reason}; ignored files are not committed: {ignored}")


@dataclass(frozen=True)
class Played:
    judge: Judge
    number: int
    best: Standing
    attempt: Attempt
    ruling: Ruling
    brief: Brief

    @cached_property
    def standing(self) -> Standing:
        """The best after this round."""
        found, workspace = self.ruling.comparison, self.judge.workspace
        if not (self.ruling.kept and found):
            return self.best
        metric = workspace.agent.agent.metric
        said = self.judge.rules.redact(self.attempt.description)
        message = commit_message(self._title, said, metric, found.before, found.after)
        tree = workspace.mirror.tree_of(self._draft)
        return Standing(workspace.mirror.commit(tree, self.best.commit, message), found.after)

    def record(self, log: RunLog, cost_usd: float, seconds: float) -> Round:
        mirror, diff = self.judge.workspace.mirror, self.judge.diff(self.best.commit, self._draft)
        round = self._measured(self._round(diff)).but(cost_usd=cost_usd, seconds=seconds)
        round = round.but(findings=supervise([*log.rounds(), round], self._evidence()))
        patch = self.judge.rules.redact(mirror.patch(diff.old, diff.new, "-M"))
        bundle = mirror.bundle(self.best.commit, self.standing.commit)
        log.add(round, bundle, patch[:DIFF_KEPT].replace("\0", ""), self.attempt.transcript)
        return round

    def _round(self, diff: Diff) -> Round:
        rules, kept = self.judge.rules, self.ruling.kept
        files = tuple(one_line(path, 500) for path in diff.paths[:FILES_KEPT])
        return Round(
            number=self.number,
            task=self._title,
            verdict=Verdict.KEPT if kept else Verdict.REVERTED,
            reason=one_line(rules.redact(self.ruling.reason), 1000),
            before=self.best.score,
            commit=self.standing.commit if kept else None,
            files=files,
            notes=tuple(map(one_line, rules.notes_on(diff))) if kept else (),
            focus=self.brief.focus,
            disputes=self.attempt.disputes,
            idea=self.brief.idea,
            footing=footing(self.judge.workspace.view(self.best.commit), files),
            turns=self.attempt.turns,
        )

    def _evidence(self) -> Evidence:
        judge, workspace = self.judge, self.judge.workspace
        if not (workspace.agent.builds and self.ruling.comparison):
            return Evidence()
        if (reading := judge.meter.reading(self._draft)).score >= 1:
            return Evidence()
        view, failing = workspace.view(self._draft), [c for c in reading.checks if not c.passed]
        names = {check.group for check in failing}
        tests = [group.file for group in suite_of(workspace.agent).groups if group.name in names]
        texts = [file_text(workspace, view, p) for p in (judge.rules.files.script or "", *tests)]
        # What was asked for before the round is no stray file, though no check names it now.
        said = [*failing, *judge.meter.reading(self.best.commit).checks]
        clues = [*(f"{check.name} {check.detail}" for check in said), reading.output, *texts]
        entries = judge.diff(self.best.commit, self._draft).entries
        created = [entry.path for entry in entries if entry.old_mode == ABSENT]
        return Evidence(created, view.files, "\n".join(clues))

    def _measured(self, round: Round) -> Round:
        if (found := self.ruling.comparison) is None:
            return round
        reading = self.judge.meter.reading(self._draft)
        return round.but(
            before=found.before,
            after=found.after,
            interval=found.interval,
            before_samples=found.before_samples,
            after_samples=found.after_samples,
            secondary=reading.secondary,
            failing=reading.failing,
        )

    @property
    def _draft(self) -> str:
        return self.attempt.draft.commit or self.best.commit

    @property
    def _title(self) -> str:
        return title_of(self.judge.rules.redact(self.attempt.description), self.number)

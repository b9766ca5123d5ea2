"""Finding the round at fault when the confirmation disagrees with the provisional verdicts."""

import re
from dataclasses import dataclass, field, replace

from ..judge.judge import ScoredCommit, Verdict
from ..judge.preflight import baseline
from ..records import Round
from ..text import one_line
from ..workspace.git.commits import apply_change, commit_at
from ..workspace.git.mirror import FIXED_DATE
from ..workspace.git.repository import GitError
from .checkpoints import start_bundle
from .context import Note, Outcome, RunContext
from .recording import SCORE_TRAILER, score_trailer


@dataclass
class Rejudging:
    """Judges each kept round again with the whole suite, on top of those that still stand."""

    run: RunContext
    _dropped: list[str] = field(default_factory=list)  # the commits of the rounds at fault

    def outcome(self, earlier: Outcome, why: str) -> Outcome:
        run, mirror, notes = self.run, self.run.workspace.mirror, list[str]()
        run.listener(Note(run.judge.rules.redact(f"Judging each round in full, since {why}.")))
        best, changed = baseline(run.judge, run.plan.start), []
        for round in (round for round in earlier.rounds if round.commit):
            run.workspace.progress(f"Round {round.number}: judging with the whole suite")
            parent, round = best, self._judged(round, best)
            if round.commit and round.after is not None:
                best = ScoredCommit(round.commit, round.after)
            else:
                notes.append(f"Round {round.number} was taken back: {round.reason}.")
            changed.append((round, mirror.bundle(parent.commit, best.commit)))
        run.log.reopen(run.plan, start_bundle(mirror, run.plan, run.plan.start), changed)
        notes = [*earlier.notes, *notes]
        return replace(earlier, head=best.commit, rounds=run.log.rounds(), notes=notes)

    def _judged(self, round: Round, best: ScoredCommit) -> Round:
        assert round.commit
        judge, mirror, original = self.run.judge, self.run.workspace.mirror, round.commit
        verdict = Verdict(False, "it builds on a round that was taken back")
        if tree := self._without_dropped(original, best.commit, round.new_tests_only):
            verdict = judge.judge_in_full(best, mirror.commit(tree, best.commit, "Try", FIXED_DATE))
        reason = one_line(judge.rules.redact(verdict.reason), 1000)
        round = round.replace(provisional=False, new_tests_only=False, reason=reason)
        if not (verdict.kept and (found := verdict.comparison)):
            self._dropped.append(original)
            return round.replace(verdict="reverted", commit=None, notes=())
        trailer = score_trailer(judge.rules.agent.agent.metric, found.before, found.after)
        message = commit_at(mirror, original).message
        message = re.sub(rf"(?m)^{SCORE_TRAILER} .*", lambda _: trailer, message)
        return round.replace(
            commit=(commit := mirror.commit(tree, best.commit, message)),
            before=found.before,
            after=found.after,
            interval=found.interval,
            before_samples=found.before_samples,
            after_samples=found.after_samples,
            secondary=judge.reading(commit).secondary,
        )

    def _without_dropped(self, commit: str, onto: str, only_adds_tests: bool) -> str:
        """The commit's tree without the dropped rounds. Empty if it changed their lines."""
        mirror = self.run.workspace.mirror
        if (tree := apply_change(mirror, f"{commit}^", commit, onto)) or not only_adds_tests:
            return tree or ""
        # Rounds often add to the end of one test file. Only a patch without context undoes that.
        with mirror.index_of(commit) as env:
            try:
                for each in reversed(self._dropped):
                    patch = mirror.raw("diff-tree", "-r", "-U0", "--binary", each, f"{each}^")
                    mirror.git("apply", "--cached", "--unidiff-zero", stdin=patch, env=env)
            except GitError:
                return ""
            return mirror.git("write-tree", env=env)

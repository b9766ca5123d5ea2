"""A build: work through failing checks, a group in each round, until all of them pass."""

from dataclasses import dataclass, replace

from ...judge.diff import Refusal
from ...judge.judge import ScoredCommit
from ...languages import project_files
from ...records import ChangeKind, Result, Round, StopReason
from ...text import listing, render
from ...workspace.git.repository import ABSENT
from ..brief import Brief, Focus
from ..brief_files import file_text
from ..build.delivery import Delivery
from ..build.judging import BuildJudge
from ..build.placing import suite_of
from ..build.progress import build_report, checklist, focus, open_checks
from ..build.supervisor import Evidence, supervise
from ..checkpoints import Ended
from ..coder import Candidate
from ..confirm import Confirmation
from ..context import ChecksRead, Outcome
from ..recording import stored_checks
from .improve import Improve

TESTS_SHOWN = 4


@dataclass(frozen=True)
class Build(Improve):
    def ending(self, best: ScoredCommit, rounds: list[Round]) -> Ended | None:
        if at_ceiling := super().ending(best, rounds):
            built = best.commit != self.run.plan.base
            with self.run.stop.allowed():
                if built and self._left_to_mend(best):
                    return None
            return Ended(reason=StopReason.COMPLETE, message="") if built else at_ceiling
        reading = self.run.judge.reading(best.commit)
        if reading.failing and not open_checks(reading, rounds):
            message = "The builder disputes all the remaining checks."
            return Ended(reason=StopReason.GAVE_UP, message=message)
        return None

    def brief(self, best: ScoredCommit, rounds: list[Round], planned: int, feedback: str) -> Brief:
        reading = self.run.judge.reading(best.commit)
        checks = focus(reading, rounds, planned - len(rounds))
        failing = dict.fromkeys(c.group for c in (*checks, *reading.checks) if not c.passed)
        groups = suite_of(self.run.plan.agent).groups
        files = {g.name: g.new_file for g in groups if g.new_file and not g.held_out}
        tests = [files[name] for name in failing if name in files][:TESTS_SHOWN]
        about = Focus(checks, [*tests, *self._manifests(best)], unfolded=True)
        brief = self.briefing.brief(best, rounds, planned, feedback, about)
        text = f"{brief.round}\n\n{self._about_checks(best)}".rstrip()
        return self.advise(replace(brief, round=text, wants_ideas=False), best, rounds)

    def _manifests(self, best: ScoredCommit) -> list[str]:
        """What a change of dependencies edits, which its issue seldom names."""
        if suite_of(self.run.plan.agent).kind is not ChangeKind.DEPENDENCY:
            return []
        return project_files(self.run.workspace.project(self.run.workspace.view(best.commit)))

    def _about_checks(self, best: ScoredCommit) -> str:
        """The checks that the builder's tree does not hold, and what is left to mend."""
        if not isinstance(judge := self.run.judge, BuildJudge):
            return ""
        fault, redact = self._left_to_mend(best), judge.rules.redact
        return render(
            "prompts/build_round.md",
            kind=judge.builtin.suite.kind,
            codes=[code for code in judge.builtin.visible if not code.group.new_file],
            fault=redact(str(fault or "")),
            output=redact(fault.output) if fault else "",
        )

    def _left_to_mend(self, best: ScoredCommit) -> Refusal | None:
        if isinstance(judge := self.run.judge, BuildJudge) and best.score >= 1:
            return judge.left_to_mend(best.commit)
        return None

    def supervised(
        self, round: Round, earlier: list[Round], best: ScoredCommit, candidate: Candidate
    ) -> Round:
        commit = candidate.commit if round.after is not None else None
        evidence = self._evidence(best.commit, commit) if commit else Evidence()
        return round.replace(findings=supervise([*earlier, round], evidence))

    def report_progress(self, best: ScoredCommit) -> None:
        base, now = map(self.run.judge.reading, (self.run.plan.base, best.commit))
        self.run.listener(ChecksRead(checklist(base, now)))
        if not self.run.log.rounds():
            self.run.log.note_first_checks(stored_checks(self.run, now))

    def result(self, outcome: Outcome) -> Result:
        result = super().result(outcome)
        # `tenet check` needs the agent file, and one that was written from a spec is in no commit.
        from_spec = suite_of(self.run.plan.agent).groups
        return result.replace(reproduce="") if from_spec and not result.branch else result

    def confirmation(self, task: str) -> Confirmation:
        plain = Confirmation(self.run, self.reviewers, task, complete=self._with_report)
        if not isinstance(judge := self.run.judge, BuildJudge):
            return plain
        if not (kind := judge.builtin.suite.kind).changes_behaviour:
            task = f"{task}\n\n{render('prompts/same_behaviour.md', kind=kind)}"
        delivery = Delivery(judge)
        return replace(
            plain, task=task, final_commit=delivery.final_commit, unexecuted=delivery.unexecuted
        )

    def _with_report(self, result: Result) -> Result:
        agent = self.run.plan.agent
        report, guards = build_report(self.run.judge, result.base, result.head)
        result = result.replace(build=report, guards=guards or result.guards)
        if report.left:
            result = result.as_draft(f"The build is not complete: {listing(list(report.left))}.")
        if (suite := suite_of(agent)).groups:
            project = self.run.workspace.project(self.run.workspace.view(result.head))
            changed = self.run.judge.diff(result.base, result.head).paths
            files = dict.fromkeys(g.file for g in suite.groups if g.file and g.file in changed)
            commands = [suite.command_in(project, file, self.run.workspace.agent) for file in files]
            if not (commands and suite.run):  # Go's and Rust's commands name each test of a file
                commands = [guard.command for guard in result.guards] or commands
            lines = [f"git checkout {result.head[:12]}", *commands]
            return result.replace(reproduce="\n".join(lines))
        return result

    def _evidence(self, parent: str, commit: str) -> Evidence:
        judge, workspace = self.run.judge, self.run.workspace
        if (reading := judge.reading(commit)).score >= 1:
            return Evidence()
        view, failing = workspace.view(commit), [c for c in reading.checks if not c.passed]
        names = {check.group for check in failing}
        tests = [g.new_file or "" for g in suite_of(workspace.agent).groups if g.name in names]
        texts = [file_text(workspace, view, p) for p in (judge.rules.files.script or "", *tests)]
        # A file that the checks asked for before this round is not misplaced.
        checks = [*failing, *judge.reading(parent).checks]
        clues = [*(f"{check.name} {check.detail}" for check in checks), reading.output, *texts]
        entries = judge.diff(parent, commit).entries
        created = [entry.path for entry in entries if entry.old_mode == ABSENT]
        return Evidence(created, view.files, "\n".join(clues))

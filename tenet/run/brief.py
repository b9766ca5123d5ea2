"""What the coder is told for a round."""

import posixpath
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ..judge.file_kinds import SOURCE
from ..judge.judge import Judge, ScoredCommit
from ..records import AttachedImage, Check, IssueContext, Plan, Round
from ..text import Verbatim, render
from ..workspace.views import View
from ..workspace.workspace import Workspace
from .background import background
from .brief_files import FilePicker, by_folder, file_text
from .build.placing import suite_of
from .conventions import conventions_for_coder

MOST_LISTED, EXAMPLES = 120, 5
HISTORY = 15
LESSONS = 5
MOST_CLUES = 10  # failing checks whose files may be shown


@dataclass(frozen=True)
class Brief:
    stable: str  # the same in every round, and so cached
    round: str
    focus: tuple[str, ...] = ()
    idea: str = ""
    system: str = "prompts/coder.md"
    wants_ideas: bool = True  # not where failing checks say what to do
    images: tuple[AttachedImage, ...] = ()
    comments: int = 0  # how many a revision numbers, for the coder to report on


@dataclass(frozen=True)
class Focus:
    """The failing checks that a build's round is about, and the files that hold them."""

    checks: Sequence[Check] = ()
    tests: Sequence[str] = ()
    unfolded: bool = False  # show whole files where they fit


NO_FOCUS = Focus()


@dataclass(frozen=True)
class Briefing:
    plan: Plan
    workspace: Workspace
    judge: Judge
    earlier: list[Round]
    lessons: list[str]  # the supervisor's, from earlier runs
    context: IssueContext

    def brief(
        self,
        best: ScoredCommit,
        rounds: list[Round],
        of: int,
        last_output: str,
        focus: Focus = NO_FOCUS,
    ) -> Brief:
        reading, view = self.judge.reading(best.commit), self.workspace.view(best.commit)
        checks = focus.checks
        failing = checks or [check for check in reading.checks if not check.passed][:MOST_CLUES]
        details = (f"{check.name} {check.detail}" for check in failing)
        defined = self._picker.with_definitions(view, self.task)
        related = self._picker.related(view, self.task) if suite_of(self.plan.agent).groups else ""
        builtin = self.judge.builtin
        briefing = builtin.briefing(self.judge.eval_runner, best.commit) if builtin else ""
        clues = "\n".join([defined, briefing, reading.output, *details, related])
        text = render(
            "prompts/round.md",
            focus=checks,
            findings=rounds[-1].findings if rounds else (),
            lessons=self.lessons,
            plan=self.plan,
            number=len(rounds) + 1,
            of=of,
            score=best.score,
            sigma=self.judge.sigma,
            reading=reading,
            briefing=Verbatim(self.judge.rules.redact(briefing)),
            rounds=rounds[-HISTORY:],
            earlier=self.earlier[len(rounds) - HISTORY :] if len(rounds) < HISTORY else [],
            last_output=last_output if last_output != reading.output else "",
            added=view.added_to(self._base)[:MOST_LISTED],
            shown=self._picker.shown(view, clues, focus.tests, focus.unfolded),
        )
        names = tuple(check.name for check in checks)
        return Brief(self.stable, text, names, images=self.context.images)

    def revision(self, best: ScoredCommit, asked: str) -> Brief:
        """For a change that a writer asked for."""
        checks = render("prompts/checks.md", reading=self.judge.reading(best.commit))
        text = f"{asked}\n\n{checks}".strip()
        return Brief(self.stable, text, system="steer/coder.md", images=self.context.images)

    @cached_property
    def task(self) -> str:
        agent, view = self.plan.agent, self._base
        parts = [self.plan.task, agent.agent.description]
        for table in (agent.task, agent.context):
            parts += [table.description, self._text(view, table.spec) if table.spec else ""]
        return "\n\n".join(dict.fromkeys(filter(None, parts)))

    @cached_property
    def stable(self) -> str:
        judge, view = self.judge, self._base
        files = self._picker.writable(view)
        listed = _worth_listing(files)
        return render(
            "prompts/brief.md",
            agent=self.plan.agent,
            task=self.task,
            root=self.workspace.sandbox.work,
            scope=judge.rules.scope,
            protected=[
                path for path in judge.rules.files.protected if path not in judge.rules.files.hidden
            ],
            eval=judge.rules.files.script or self.plan.agent.eval.command or "",
            eval_text=self._text(view, judge.rules.files.script or ""),
            run=(suite := suite_of(self.plan.agent)).run and suite.command("FILE", "."),
            guards=[guard.command for guard in judge.guards],
            background=background(self._picker, self.task, self.context),
            conventions=Verbatim(conventions_for_coder(self.workspace.mirror, self.plan.base)),
            folders=by_folder(listed),
            more_files=len(files) - len(listed),
        )

    @property
    def _base(self) -> View:
        return self.workspace.view(self.plan.base)

    @cached_property
    def _picker(self) -> FilePicker:
        return FilePicker(self.workspace, self.judge.rules.may_write)

    def _text(self, view: View, path: str) -> str:
        return file_text(self.workspace, view, path)


def _worth_listing(paths: list[str]) -> list[str]:
    """The code, and a few examples of each other type of file, such as translations."""
    seen, listed = Counter[str](), []
    for path in paths:
        seen[suffix := posixpath.splitext(path)[1]] += 1
        listed += [path] if SOURCE.search(path) or seen[suffix] <= EXAMPLES else []
    return listed[:MOST_LISTED]

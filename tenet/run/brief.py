"""What the coder is told for a round."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ..judge.judge import Judge, ScoredCommit
from ..records import Check, Plan, Round
from ..text import render
from ..workspace.views import View
from ..workspace.workspace import Workspace
from .brief_files import FilePicker, by_folder, file_text
from .build.placing import suite_of

HOUSE_RULES = ("agents.md", "claude.md")
MOST_LISTED = 120
HISTORY = 15
LESSONS = 5


@dataclass(frozen=True)
class Brief:
    stable: str  # the same in every round, and so cached
    round: str
    focus: tuple[str, ...] = ()
    idea: str = ""
    system: str = "prompts/coder.md"
    wants_ideas: bool = True  # not where failing checks say what to do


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
        clues = "\n".join([self.task, reading.output, *(check.detail for check in checks)])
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
            rounds=rounds[-HISTORY:],
            earlier=self.earlier[len(rounds) - HISTORY :] if len(rounds) < HISTORY else [],
            last_output=last_output if last_output != reading.output else "",
            added=view.added_to(self._base)[:MOST_LISTED],
            shown=self._picker.shown(view, clues, focus.tests, focus.unfolded),
        )
        return Brief(self.stable, text, tuple(check.name for check in checks))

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
            house_rules=house_rules(self.workspace, view),
            folders=by_folder(files[:MOST_LISTED]),
            more_files=max(0, len(files) - MOST_LISTED),
        )

    @property
    def _base(self) -> View:
        return self.workspace.view(self.plan.base)

    @cached_property
    def _picker(self) -> FilePicker:
        return FilePicker(self.workspace, self.judge.rules.may_write)

    def _text(self, view: View, path: str) -> str:
        return file_text(self.workspace, view, path)


def house_rules(workspace: Workspace, view: View) -> dict[str, str]:
    """AGENTS.md and CLAUDE.md, as paths by their text, so that a copy is shown only once."""
    places = {"", workspace.agent.workspace.workdir}
    rules = [p for p in view.files if p[-9:].lower() in HOUSE_RULES and view.files[p].is_file]
    rules = [p for p in rules if posixpath.dirname(p) in places]
    return {file_text(workspace, view, path): path for path in sorted(rules, reverse=True)}

"""Claude as the coder."""

from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ..judge.diff import Refusal
from ..judge.judge import REFUSALS, Judge, ScoredCommit
from ..judge.noise.models import Effect
from ..model.client import Model
from ..model.conversation import Conversation, ConversationEnd, End, Finish, Tool, ToolError
from ..model.tools import bash_tool, editor_tool, text_tool
from ..records import Dispute
from ..store.ledger import OverBudget
from ..text import listing, one_line, render
from ..workspace.sandbox.session import Session
from ..workspace.sandbox.shell import Shell
from ..workspace.workspace import Workspace
from .brief import Brief
from .coder import Candidate, capture_candidate
from .formatting import Formatter
from .history import history_tool
from .reports import ReportCollector

CUT_SHORT = {
    End.TURNS: "ran out of turns",
    End.TIME: "ran out of time",
    End.CONTEXT: "filled its context window",
    End.REFUSED: "was stopped by the model's refusal",
}


@dataclass(frozen=True)
class ClaudeCoder:
    workspace: Workspace
    judge: Judge
    model: Model

    def require_budget(self) -> None:
        self.model.afford()

    def propose(self, number: int, best: ScoredCommit, brief: Brief) -> Candidate:
        workspace = self.workspace
        view, network = workspace.view(best.commit), workspace.agent.coder.network
        with workspace.open(view, network=network) as session, closing(Shell(session)) as shell:
            collector = ReportCollector(brief.comments)
            round = _Round(workspace, self.judge, self._formatter, best, session, shell, collector)
            return round.work(self.model, brief)

    @cached_property
    def _formatter(self) -> Formatter:
        return Formatter(self.workspace, self.judge.rules.may_write)


@dataclass
class _Round:
    """One round's conversation."""

    workspace: Workspace
    judge: Judge
    formatter: Formatter
    best: ScoredCommit
    session: Session
    shell: Shell
    collector: ReportCollector
    gave_up: bool = False
    disputes: dict[str, Dispute] = field(default_factory=dict)

    def work(self, model: Model, brief: Brief) -> Candidate:
        talk, over_budget = self._conversation(model, brief), ""
        try:
            ending = self._converse(model, talk)
        except OverBudget as over:
            if not talk.turns:
                raise
            ending = ConversationEnd(End.DONE, "Work cut short by the budget")
            over_budget = str(over)
        self.shell.close()
        cut_short = CUT_SHORT.get(ending.kind)
        return self._candidate(ending).replace(
            description=f"Work that {cut_short}" if cut_short else ending.text,
            gave_up=self.gave_up,
            over_budget=over_budget,
            turns=talk.turns,
            transcript=talk.transcript,
            disputes=tuple(self.disputes.values()),
            reports=tuple(self.collector.reports.values()),
        )

    def _conversation(self, model: Model, brief: Brief) -> Conversation:
        agent = self.workspace.agent
        deadline = model.deadline_in(agent.agent.time_budget_seconds)
        tools = [
            bash_tool(self.shell, lambda: model.seconds_until(deadline)),
            editor_tool(self.shell),
            history_tool(self.workspace, self.judge.rules),
            Tool(text_tool("try_eval", "submit", required=False), self._try_eval, timed=False),
            Tool(text_tool("give_up", "reason"), self._give_up),
            *self.collector.tools,
        ]
        if agent.builds:
            tools.append(Tool(text_tool("dispute_check", "check", "reason"), self._dispute))
        system = render(brief.system, agent=agent)
        return Conversation(
            model, system, brief.stable, brief.round, tools, agent.max_turns, deadline, brief.images
        )

    def _converse(self, model: Model, talk: Conversation) -> ConversationEnd:
        """Run the conversation.

        If the change breaks a rule or a request has no report, say so while turns are left.
        """
        ending, told = talk.run(), set[str]()
        while ending.kind is End.DONE and talk.turns_left:
            with model.clock_stopped():
                fault = self._fault()
            if not fault or fault in told:
                break
            told.add(fault)
            ending = talk.run(render("prompts/broken_rule.md", fault=fault))
        finished = ending.kind in (End.DONE, End.FINISHED) and not self.gave_up
        if finished and talk.turns_left and (reminder := self.collector.reminder()):
            talk.run(reminder)  # the commit message stays the one that it gave
        return ending

    def _fault(self) -> str:
        candidate = capture_candidate(self.workspace, self.session, self.best.commit)
        if candidate.commit is None:
            return candidate.fault
        try:
            if (diff := self.judge.diff(self.best.commit, candidate.commit)).entries:
                self.judge.admit(diff)
        except Refusal as refusal:
            return str(refusal)
        return ""

    def _candidate(self, ending: ConversationEnd) -> Candidate:
        if self.gave_up:
            return Candidate(fault="the coder gave up")
        if ending.kind is End.REFUSED:
            return Candidate(fault="the model refused the task")
        return self._formatted()

    def _formatted(self) -> Candidate:
        candidate = capture_candidate(self.workspace, self.session, self.best.commit)
        return candidate.formatted(self.formatter, self.best.commit)

    def _give_up(self, arguments: dict[str, Any]) -> str:
        self.gave_up = True
        raise Finish(arguments["reason"])

    def _dispute(self, arguments: dict[str, Any]) -> str:
        failing, given = self.judge.reading(self.best.commit).failing, arguments["check"]
        found = [name for name in failing if given.strip() in (name, name.partition(": ")[2])]
        if len(found) != 1:
            raise ToolError(f"Name one of the failing checks: {listing(list(failing), 40)}")
        reason = one_line(self.judge.rules.redact(arguments["reason"]), 600)
        self.disputes[found[0]] = Dispute(check=found[0], reason=reason)
        return "The maintainers will see that."

    def _try_eval(self, arguments: dict[str, Any]) -> str:
        promising, said = try_out(self.judge, self.best, self._formatted())
        if promising and arguments.get("submit", "").strip():
            raise Finish(arguments["submit"])
        return said


def try_out(judge: Judge, best: ScoredCommit, candidate: Candidate) -> tuple[bool, str]:
    """Whether the change is worth the judge's time, and what to tell the coder."""
    try:
        if candidate.commit is None:
            raise Refusal(candidate.fault)
        before, after, effect = judge.preview(best, candidate.commit)
    except REFUSALS as refusal:
        facts = {"reason": refusal, "output": getattr(refusal, "output", "")}
        return False, render("prompts/refused.md", ignored=candidate.ignored, **facts)
    return effect is Effect.BETTER, render(
        "prompts/tried.md",
        promising=effect is Effect.BETTER,
        too_small=effect is Effect.TOO_SMALL,
        before=before,
        after=after,
        sigma=judge.sigma if judge.diff(best.commit, candidate.commit).entries else None,
        reading=judge.reading(candidate.commit),
        ignored=candidate.ignored,
    )

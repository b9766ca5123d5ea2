"""What the nights have learned, put into a round's brief: context, failed ideas and a new one."""

import hashlib
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pydantic import BaseModel

from ...judge.judge import Judge, Standing
from ...model.client import Model
from ...model.failures import ModelError
from ...records import Round, Verdict
from ...run.brief.briefing import Brief
from ...store.memos import Memos
from ...store.runs import RunLog
from ...text import one_line, render
from ...workspace.git.trees import View
from .head import Head, words
from .tuples import Idea, state_after

CONTEXT, HEAD = "night/context", "night/head"  # the keys of their memos
LOOK_BACK, MOST_SHOWN, MOST_IDEAS = 200, 30, 5
ALIKE = 0.7  # the share of their words that two descriptions of one idea have in common


class Proposal(BaseModel):
    description: str
    files: list[str]


class Proposals(BaseModel):
    ideas: list[Proposal]


def footing(view: View, files: Sequence[str]) -> str:
    """A digest of the code that a change was made to. With no files, that is the whole tree."""
    blobs = [view.files[path].blob if path in view.files else "" for path in files]
    return hashlib.sha256(" ".join(blobs or [view.tree]).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Adviser:
    judge: Judge
    model: Model | None
    head: Head | None
    context: str
    earlier: list[Round]

    @classmethod
    def of(cls, log: RunLog, judge: Judge, model: Model | None) -> "Adviser":
        context, head = ((Memos(log.lease).get(key) or {}) for key in (CONTEXT, HEAD))
        adopted = Head.model_validate(head["head"]) if head.get("head") else None
        return cls(judge, model, adopted, context.get("text", ""), log.earlier_rounds(LOOK_BACK))

    def advise(self, brief: Brief, best: Standing, rounds: list[Round]) -> Brief:
        stable = _joined(brief.stable, render("night/about.md", context=self.context))
        if self.judge.workspace.agent.builds:  # its failing checks say what to do
            return replace(brief, stable=stable)
        failed = self._failed(self.judge.workspace.view(best.commit), rounds)
        shown = list(dict.fromkeys(round.idea or round.task for round in failed))[-MOST_SHOWN:]
        text = _joined(brief.round, render("night/failed.md", failed=shown))
        idea = self._idea(_joined(stable, text), best, rounds, failed)
        text = _joined(text, render("night/idea.md", idea=idea))
        return replace(brief, stable=stable, round=text, idea=idea.description if idea else "")

    def _failed(self, view: View, rounds: list[Round]) -> list[Round]:
        """The reverted rounds whose files have not changed since."""
        return [
            round
            for round in (*self.earlier, *rounds)
            if round.verdict is Verdict.REVERTED
            and (round.idea or round.files)
            and round.footing == footing(view, round.files)
        ]

    def _idea(
        self, brief: str, best: Standing, rounds: list[Round], failed: list[Round]
    ) -> Idea | None:
        """Without a head nothing could rank the ideas, so none are paid for."""
        if not (self.model and self.head):
            return None
        try:
            answer = self.model.parse(render("night/ideas.md", count=MOST_IDEAS), brief, Proposals)
        except ModelError:
            return None
        tried = [words(text) for round in failed for text in (round.idea, round.task)]
        ideas = [idea for p in (answer.ideas if answer else []) if (idea := self._usable(p, tried))]
        agent = self.judge.workspace.agent
        state = state_after(agent.name, agent.sign, best.score, rounds)
        return self.head.choose(state, ideas, agent.policy, random.Random()) if ideas else None

    def _usable(self, proposal: Proposal, tried: list[set[str]]) -> Idea | None:
        description = one_line(self.judge.rules.redact(proposal.description), 300)
        files = tuple(one_line(path, 500).removeprefix("./") for path in proposal.files[:50])
        own = words(description)
        if not own or any(len(own & other) >= ALIKE * len(own | other) for other in tried):
            return None
        allowed = all(map(self.judge.rules.may_write, files))
        return Idea(description=description, files=files) if allowed else None


def _joined(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))

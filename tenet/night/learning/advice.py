"""What the nights have learned, put into a round's brief: context, failed ideas and a new one."""

import random
from dataclasses import dataclass, replace

from pydantic import BaseModel

from ...judge.judge import ScoredCommit
from ...model.client import Model
from ...model.failures import ModelError
from ...records import Round
from ...run.brief import Brief
from ...run.context import RunContext
from ...run.recording import files_digest
from ...store.memos import RepositoryState
from ...text import one_line, render
from ...workspace.views import View
from .head import PolicyHead, words
from .tuples import Idea, state_after

CONTEXT, HEAD = "night/context", "night/head"  # keys of `repository_state`
LOOK_BACK, MOST_SHOWN, MOST_IDEAS = 200, 30, 5
ALIKE = 0.7  # the share of their words that two descriptions of one idea have in common


class ProposedIdea(BaseModel):
    description: str
    files: list[str]


class ProposedIdeas(BaseModel):
    ideas: list[ProposedIdea]


@dataclass(frozen=True)
class Adviser:
    run: RunContext
    model: Model | None
    head: PolicyHead | None
    context: str
    earlier: list[Round]

    @classmethod
    def of(cls, run: RunContext, model: Model | None) -> "Adviser":
        context, head = ((RepositoryState(run.log.lease).get(key) or {}) for key in (CONTEXT, HEAD))
        adopted = PolicyHead.model_validate(head["head"]) if head.get("head") else None
        return cls(run, model, adopted, context.get("text", ""), run.log.earlier_rounds(LOOK_BACK))

    def advise(self, brief: Brief, best: ScoredCommit, rounds: list[Round]) -> Brief:
        stable = _joined(brief.stable, render("night/about.md", context=self.context))
        if not brief.wants_ideas:
            return replace(brief, stable=stable)
        failed = self._failed(self.run.workspace.view(best.commit), rounds)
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
            if not round.kept
            and (round.idea or round.files)
            and round.files_digest == files_digest(view, round.files)
        ]

    def _idea(
        self, brief: str, best: ScoredCommit, rounds: list[Round], failed: list[Round]
    ) -> Idea | None:
        """Ask for ideas only if there is a policy head to rank them, since they cost money."""
        if not (self.model and self.head):
            return None
        try:
            answer = self.model.parse(
                render("night/ideas.md", count=MOST_IDEAS), brief, ProposedIdeas
            )
        except ModelError:
            return None
        tried = [words(text) for round in failed for text in (round.idea, round.task)]
        ideas = [idea for p in (answer.ideas if answer else []) if (idea := self._usable(p, tried))]
        agent = self.run.workspace.agent
        state = state_after(agent.name, agent.sign, best.score, rounds)
        return self.head.choose(state, ideas, agent.policy, random.Random()) if ideas else None

    def _usable(self, proposal: ProposedIdea, tried: list[set[str]]) -> Idea | None:
        description = one_line(self.run.judge.rules.redact(proposal.description), 300)
        files = tuple(one_line(path, 500).removeprefix("./") for path in proposal.files[:50])
        own = words(description)
        if not own or any(len(own & other) >= ALIKE * len(own | other) for other in tried):
            return None
        allowed = all(map(self.run.judge.rules.may_write, files))
        return Idea(description=description, files=files) if allowed else None


def _joined(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))

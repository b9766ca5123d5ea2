"""Measuring anyone's pull request against its base, with the base's evals."""

from collections.abc import Callable
from dataclasses import dataclass, field

from ..config.load import AgentFiles
from ..config.models import Agent
from ..errors import TenetError
from ..judge.judge import REFUSALS, Judge
from ..judge.noise.models import Comparison
from ..judge.preflight import baseline
from ..languages import MANIFEST
from ..records import GuardReport
from ..store.leases import Lease
from ..store.memos import Memos
from ..store.tables import Json
from ..text import listing
from ..workspace.git.mirror import Mirror
from .assemble import JudgeInputs, open_judge
from .context import Host


@dataclass(frozen=True)
class PullScore:
    agent: str
    metric: str = ""
    found: Comparison | None = None
    guards: tuple[str, ...] = ()
    problem: str = ""


@dataclass(frozen=True)
class ThrowawayMemos(Memos):
    """Reads the repository's cache, and keeps a fork's results out of it."""

    own: dict[str, Json] = field(default_factory=dict)

    def get(self, key: str) -> Json | None:
        return self.own[key] if key in self.own else super().get(key)

    def put(self, key: str, value: Json) -> None:
        self.own[key] = value

    @property
    def durable(self) -> Memos:
        return self


@dataclass(frozen=True)
class Scoring:
    mirror: Mirror
    host: Host
    lease: Lease
    evals: str  # the tip of the base branch
    base: str  # where the pull request left it
    head: str
    fork: bool
    progress: Callable[[str], None]

    @property
    def left_out(self) -> list[str]:
        """A fork's changed manifests.

        They are ignored, since setup has the network and is cached.
        """
        changes = self.mirror.changes(self.base, self.head) if self.fork else []
        return [entry.path for entry in changes if MANIFEST.search(entry.path)]

    def score(self, files: AgentFiles, name: str) -> PullScore:
        try:
            agent = files.load(name).agent
            agent = _without_secrets(agent) if self.fork else agent
            inputs = JudgeInputs(agent, self.base, self.evals, may_change_tests=True)
            memos = ThrowawayMemos(self.lease) if self.fork else Memos(self.lease)
            with open_judge(inputs, self.mirror, self.host, memos, self.progress) as (_, judge):
                return self._measure(judge, self._candidate())
        except TenetError as error:
            return PullScore(name, problem=str(error))

    def _candidate(self) -> str:
        if not (paths := set(self.left_out)):
            return self.head
        undo = [e for e in self.mirror.changes(self.head, self.base) if e.path in paths]
        return self.mirror.commit(self.mirror.tree_with(self.head, undo), self.head, "To score")

    def _measure(self, judge: Judge, head: str) -> PullScore:
        agent, base = judge.rules.agent, baseline(judge, self.base)
        diff, found = judge.diff(self.base, head), None
        try:
            found = judge.measure(base, head)
            judge.check_reading(diff, judge.reading(head))
            guards = tuple(map(_reported, judge.guard(head)))
        except REFUSALS as refusal:
            return PullScore(
                agent.name, agent.agent.metric, found, (), judge.rules.redact(str(refusal))
            )
        return PullScore(agent.name, agent.agent.metric, found, guards)


def _reported(guard: GuardReport) -> str:
    edits = {"changes": guard.changed_tests, "removes": guard.removed_tests}
    said = [f"it {verb} {listing(list(tests))}" for verb, tests in edits.items() if tests]
    return "; ".join([f"{guard.command}: {guard.summary}", *said, *guard.doubts])


def _without_secrets(agent: Agent) -> Agent:
    workspace = agent.workspace.model_copy(update={"secrets": ()})
    return agent.model_copy(update={"workspace": workspace})

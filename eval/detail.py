"""An eval that keeps what each run saw, so that an audit need not run it again."""

from dataclasses import dataclass, field
from typing import Generic, TypeVar

from tenet.judge.eval_runner import EvalRunner
from tenet.judge.evals import Eval
from tenet.judge.pipes import Stages
from tenet.workspace.sandbox.process import Output
from tenet.workspace.sandbox.session import Session
from tenet.workspace.views import View
from tenet.workspace.workspace import Workspace

Detail = TypeVar("Detail")


@dataclass(frozen=True)
class DetailedEval(Eval, Generic[Detail]):
    latest: dict[str, Detail] = field(default_factory=dict)  # by tree

    @classmethod
    def detail_of(cls, runner: EvalRunner, commit: str) -> Detail:
        assert isinstance(runner.eval, cls)
        if (view := runner.workspace.view(commit)).tree not in runner.eval.latest:
            runner.read(view)  # its score came from the cache
        return runner.eval.latest[view.tree]

    def execute(
        self, workspace: Workspace, view: View, session: Session, limit: float, alone: bool
    ) -> tuple[Output, Stages]:
        output, stages = super().execute(workspace, view, session, limit, alone)
        if not output.failure:
            self.latest[view.tree] = self.read_detail(workspace, session, output)
        return output, stages

    def read_detail(self, workspace: Workspace, session: Session, output: Output) -> Detail:
        """What a successful run left in its session. Raises Refusal if that is unreadable."""
        raise NotImplementedError

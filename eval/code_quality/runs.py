"""The quality eval, which keeps each run's full report for the audit."""

from dataclasses import dataclass, field

from tenet.judge.evals import Eval
from tenet.judge.pipes import Stages
from tenet.workspace.sandbox.process import Output
from tenet.workspace.sandbox.session import Session
from tenet.workspace.views import View
from tenet.workspace.workspace import Workspace

from ..builtin import observation
from .sandbox.report import QualityReport


@dataclass(frozen=True)
class QualityEval(Eval):
    latest: dict[str, QualityReport] = field(default_factory=dict)  # by tree

    def execute(
        self, workspace: Workspace, view: View, session: Session, limit: float, alone: bool
    ) -> tuple[Output, Stages]:
        output, stages = super().execute(workspace, view, session, limit, alone)
        if not output.failure:
            self.latest[view.tree] = observation(session, output, QualityReport, f"the {self.name}")
        return output, stages

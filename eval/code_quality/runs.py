"""The quality eval, which keeps each run's full report for the audit."""

from tenet.workspace.sandbox.process import Output
from tenet.workspace.sandbox.session import Session
from tenet.workspace.workspace import Workspace

from ..builtin import observation
from ..detail import DetailedEval
from .sandbox.report import QualityReport


class QualityEval(DetailedEval[QualityReport]):
    def read_detail(self, workspace: Workspace, session: Session, output: Output) -> QualityReport:
        return observation(session, output, QualityReport, f"the {self.name}")

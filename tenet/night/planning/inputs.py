"""The files that an agent's run would start from: whether they are there, and have changed."""

from dataclasses import dataclass

from ...config.models import Agent
from ...config.paths import require_paths
from ...judge.builtin import builtin_of
from ...judge.evalfiles import eval_files
from ...judge.scope import Scope
from ...records import Plan
from ...workspace.files import is_under
from ...workspace.git.mirror import Mirror
from ...workspace.project import Project


@dataclass(frozen=True)
class Inputs:
    mirror: Mirror
    scope: Scope
    base: str
    eval_commit: str
    eval_paths: tuple[str, ...]

    @classmethod
    def of(cls, agent: Agent, mirror: Mirror, base: str, eval_commit: str) -> "Inputs":
        """Raises ConfigError where the agent file names something that is not there."""
        entries = mirror.entries(eval_commit)
        require_paths(agent, entries)
        project = Project.of(mirror, entries, agent.workspace.workdir)
        files = eval_files(agent, project, builtin_of(agent, project))
        return cls(mirror, Scope(agent), base, eval_commit, (*files.own, *files.hidden))

    def changed_since(self, run: Plan) -> bool:
        if not self.mirror.resolve(run.base):
            return True
        # Journals and the other agents' files change all the time, and give it nothing new.
        code = [p for p in self._changes(run.base, self.base) if not is_under(p, ".tenet")]
        old_eval = run.eval_commit if self.mirror.resolve(run.eval_commit) else run.base
        return any(path in self.scope for path in code) or any(
            is_under(path, *self.eval_paths) for path in self._changes(old_eval, self.eval_commit)
        )

    def _changes(self, old: str, new: str) -> list[str]:
        return [entry.path for entry in self.mirror.changes(old, new)]

"""Which of a project's files belong to a workload, and so are kept from the coder."""

import posixpath
import re

from tenet.config.models import Agent, EvalTable
from tenet.judge.evalfiles import WORD, eval_files
from tenet.judge.file_kinds import CODE
from tenet.languages import MANIFEST
from tenet.workspace.project import Project

LEADING_CD = re.compile(r"cd +([\w./-]+) *&& *")


def workload_files(agent: Agent, project: Project, command: str) -> set[str]:
    """The scripts that a command runs, with their helpers, and the data that any of them names."""
    if entered := LEADING_CD.match(command):
        project, command = project.at(entered[1]), command[entered.end() :]
    as_eval = agent.model_copy(update={"eval": EvalTable(command=command)})
    files = eval_files(as_eval, project, None)
    named = {project.path(word) for word in WORD.findall(command)}
    for script in files.scripts:
        words = WORD.findall(project.read(script).decode(errors="replace"))
        folders = (project.workdir, posixpath.dirname(script))
        named |= {posixpath.normpath(posixpath.join(f, word)) for f in folders for word in words}
    data = (path for path in named if path in project.paths)
    return {*files.own, *(p for p in data if not (CODE.search(p) or MANIFEST.search(p)))}

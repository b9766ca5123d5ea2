"""Which of a project's files belong to a workload, and so are kept from the coder."""

import posixpath
import re

from tenet.config.models import Agent, EvalTable
from tenet.judge.evalfiles import EVAL_NAME, WORD, eval_files
from tenet.judge.file_kinds import CODE, is_source
from tenet.languages import MANIFEST
from tenet.languages.scripts import invoked
from tenet.workspace.project import Project

from ..commands.programs import programs_of

LEADING_CD = re.compile(r"cd +([\w./-]+) *&& *")


def workload_files(agent: Agent, project: Project, command: str) -> set[str]:
    """The scripts that a command runs, with their helpers, and the data that any of them names."""
    programs = _programs(project)
    if entered := LEADING_CD.match(command):
        project, command = project.at(entered[1]), command[entered.end() :]
    # A file that the scope names is measured, and no part of the eval.
    measured = (f"/{path}" for path in invoked(command, project) if path in programs)
    scope = (*(agent.constraints.files_in_scope or ()), *measured) or None
    limits = agent.constraints.model_copy(update={"files_in_scope": scope})
    as_eval = agent.model_copy(update={"eval": EvalTable(command=command), "constraints": limits})
    files = eval_files(as_eval, project, None)
    named = {project.path(word) for word in WORD.findall(command)}
    for script in files.scripts:
        words = WORD.findall(project.read(script).decode(errors="replace"))
        folders = (project.workdir, posixpath.dirname(script))
        named |= {posixpath.normpath(posixpath.join(f, word)) for f in folders for word in words}
    data = (path for path in named if path in project.paths)
    return {*files.own, *(p for p in data if not (CODE.search(p) or MANIFEST.search(p)))}


def _programs(project: Project) -> set[str]:
    """The files that are the project's own program, where a command runs them."""
    sources = [path for path in project.paths if is_source(path) and not EVAL_NAME.search(path)]
    declared = {project.path(program.target) for program in programs_of(project)}
    mains = {path for path in sources if path.endswith("/__main__.py")}
    return declared | mains | set(sources if len(sources) == 1 else ())

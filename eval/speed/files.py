"""Which of a project's files belong to a workload, and so are kept from the coder."""

import posixpath
import re
from typing import NamedTuple

from tenet.config.models import Agent, EvalTable
from tenet.judge.diff import Diff
from tenet.judge.evalfiles import EVAL_NAME, WORD, eval_files
from tenet.judge.file_kinds import CODE, SOURCE, is_source, is_test_code, test_side
from tenet.languages import MANIFEST
from tenet.languages.scripts import invoked
from tenet.workspace.project import Project

from ..commands.programs import programs_of

LEADING_CD = re.compile(r"cd +([\w./-]+) *&& *")
CARGO_EXAMPLE = re.compile(r"\bcargo run\b.* --example[ =]([\w-]+)")
RUNS_TESTS = re.compile(r"\b(pytest|unittest|vitest|jest|mocha|(go|cargo) +test|node +--test)\b")


class WorkloadFiles(NamedTuple):
    named: set[str]  # the scripts that a command runs, and the data that it names
    supporting: set[str]  # the scripts' folders, helpers and data


def workload_files(agent: Agent, project: Project, command: str) -> WorkloadFiles:
    programs = _programs(project)
    if entered := LEADING_CD.match(command):
        project, command = project.at(entered[1]), command[entered.end() :]
    for name in CARGO_EXAMPLE.findall(command):  # as if the command named the example's file
        command += f" ; ./examples/{name}.rs ; ./examples/{name}/main.rs"
    # A file that the scope names is measured, and no part of the eval.
    measured = (f"/{path}" for path in invoked(command, project) if path in programs)
    scope = (*(agent.constraints.files_in_scope or ()), *measured) or None
    limits = agent.constraints.model_copy(update={"files_in_scope": scope})
    as_eval = agent.model_copy(update={"eval": EvalTable(command=command), "constraints": limits})
    files = eval_files(as_eval, project, None)
    supporting = {*files.own}
    for script in files.scripts:
        text = project.read(script).decode(errors="replace")
        beside = Project(project.paths, project.read, posixpath.dirname(script))
        supporting |= _data(text, project) | _data(text, beside)
    return WorkloadFiles({*files.scripts, *_data(command, project)}, supporting)


def loaded_with_tests(diff: Diff) -> list[str]:
    """The changed paths that could give a test runner less to do: tests, fixtures and settings."""
    tooling = (p for p in diff.paths if is_test_code(p) or (SOURCE.search(p) and not is_source(p)))
    return sorted({*tooling, *test_side(diff)})


def _data(text: str, project: Project) -> set[str]:
    named = {project.path(word) for word in WORD.findall(text) if project.has(word)}
    return {path for path in named if not (CODE.search(path) or MANIFEST.search(path))}


def _programs(project: Project) -> set[str]:
    """The files that are the project's own program, where a command runs them."""
    sources = [path for path in project.paths if is_source(path) and not EVAL_NAME.search(path)]
    declared = {project.path(program.target) for program in programs_of(project)}
    mains = {path for path in sources if path.endswith("/__main__.py")}
    return declared | mains | set(sources if len(sources) == 1 else ())

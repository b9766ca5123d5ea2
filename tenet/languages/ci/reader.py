"""Gathers what a project's CI runs into one list of steps for a working folder."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...workspace.files import is_under
from ...workspace.project import Project
from ...workspace.sandbox.toolchain import Toolchain
from ..node.install import install_dependencies
from ..node.packages import package_manager
from ..scripts import scripts_of
from .commands import CommandReader
from .documents import with_reading_limit
from .lines import needed_variables, standalone_line
from .matrix import machine_versions
from .merging import GUARDS, has_role, merged_jobs
from .precommit import CONFIG
from .shell import CiCommand
from .steps import LeftOut, Role, Step, Steps
from .workflows import CiJob, WorkflowReader

USUAL_TASKS = ("test", "lint", "check", "typecheck", "type-check", "format:check", "format", "fmt")


def read_ci(project: Project, toolchain: Toolchain) -> Steps:
    """The commands that check a pull request, from the workflows or else from the usual tasks."""
    root, versions = with_reading_limit(replace(project, workdir=".")), machine_versions(toolchain)
    try:
        workflows = WorkflowReader(CommandReader(root), versions)
        jobs = [_within(job, project.workdir) for job in workflows.jobs()]
        tested = any(has_role(job, Role.TEST) for job in jobs)
        jobs += _usual_jobs(project, CommandReader(root), jobs, versions.get("py", ""))
    except (RecursionError, ValueError):  # Python's own limits on nesting and on long numbers
        return Steps(left_out=(LeftOut(command="CI", source=".", why="it can't be read"),))
    return _steps(merged_jobs(jobs), project).replace(ci_runs_tests=tested)


def _within(job: CiJob, workdir: str) -> CiJob:
    """The job without what it does for other parts of a monorepo."""

    def belongs(command: CiCommand) -> bool:
        if workdir == "." or is_under(command.folder, workdir):
            return True
        above = command.folder == "." or is_under(workdir, command.folder)
        named = posixpath.relpath(workdir, command.folder) in command.text
        return above and (named or command.role not in (*GUARDS, Role.FORMAT))

    return replace(job, commands=tuple(filter(belongs, job.commands)))


def _usual_jobs(
    project: Project, shell: CommandReader, jobs: Sequence[CiJob], python: str
) -> list[CiJob]:
    """The project's tasks by their usual names, for what no workflow does."""
    lacking = {role for role in GUARDS if not any(has_role(job, role) for job in jobs)}
    found = []
    for source, line in _usual_calls(project, lacking):
        call = CiCommand(line, project.path(source), project.workdir, python=python)
        wanted = {Role.CHECK} if source == CONFIG else lacking
        unwanted = {*GUARDS} - wanted
        commands = [each for each in shell.read(call) if each.role not in unwanted]
        found.append(CiJob(source, tuple(commands)))
    return [job for job in found if has_role(job, *GUARDS)]


def _usual_calls(project: Project, lacking: set[Role]) -> Iterator[tuple[str, str]]:
    if lacking:
        yield from (("tox.ini", "tox"), ("noxfile.py", "nox"))
        if names := [name for name in USUAL_TASKS if name in scripts_of(project)]:
            calls = (
                f"{package_manager(project)} {'run ' * (name != 'test')}{name}" for name in names
            )
            yield "package.json", "\n".join([*install_dependencies(project, locked=True), *calls])
        yield from (("Makefile", f"make {name}") for name in USUAL_TASKS if project.has("Makefile"))
    # pre-commit.ci runs the hooks with no workflow.
    yield CONFIG, "pre-commit run"


def _steps(commands: list[CiCommand], project: Project) -> Steps:
    taken = [each for each in commands if each.role and not each.why]
    taken = [*_package_manager_installs(taken, project), *taken]
    shared = _shared_variables(taken)
    steps: dict[tuple[Role, str], Step] = {}
    for each in taken:
        step = Step(
            role=each.role or Role.SETUP,
            command=standalone_line(each, project.workdir, shared),
            source=each.source,
        )
        steps.setdefault((step.role, step.command), step)
    left_out = (
        LeftOut(
            command=it.text.strip(),
            source=it.source,
            why=it.why,
            role=it.role if it.role is Role.TEST else None,
        )
        for it in commands
        if it.why
    )
    return Steps(steps=tuple(steps.values()), left_out=tuple(dict.fromkeys(left_out)), env=shared)


def _shared_variables(taken: list[CiCommand]) -> dict[str, str]:
    """The variables that every test has."""
    first, *others = [needed_variables(each) for each in taken if each.role is Role.TEST] or [{}]
    return {
        name: value
        for name, value in first.items()
        if "$" not in value and all(env.get(name) == value for env in others)
    }


def _package_manager_installs(taken: list[CiCommand], project: Project) -> list[CiCommand]:
    """GitHub's machines have Yarn, and an action or Corepack brings pnpm."""
    for each in taken:
        if each.text.startswith(("pnpm", "yarn")):
            usual = install_dependencies(replace(project, workdir=each.folder), locked=True)
            line = usual[0] if usual[1:] else f"npm install -g {each.text[:4]}"
            return [CiCommand(line, each.source, project.workdir, role=Role.SETUP)]
    return []

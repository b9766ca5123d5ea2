"""Gathers what a project's CI runs into one list of steps for a working folder."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ...workspace.files import is_under
from ...workspace.project import Project
from ...workspace.sandbox.toolchain import Toolchain
from ..node.install import install_dependencies
from ..node.packages import package_manager
from ..scripts import scripts_of
from .commands import CommandReader
from .matrix import machine_versions
from .precommit import CONFIG
from .roles import program
from .shell import Command, is_simple
from .steps import LeftOut, Role, Step, Steps
from .workflows import Job, WorkflowReader

USUAL_TASKS = ("test", "lint", "check", "typecheck", "type-check", "format:check", "format", "fmt")
# Jobs that repeat the tests under other conditions, or test something else than the project.
SIDE_JOB = re.compile(
    r"(?i)\bmin|lowest|oldest|msrv|nightly|beta|pypy|\bdev\b|latest|cov|downstream|ecosystem|e2e|docs?\b"
    r"|browser|bench|fuzz|miri|wasm|cross|sanitiz|example|wheel|dist\b|bun\b|deno|legacy|compat|no.?std"
)
# Variables that only decorate output, or that would undo the sandbox's own settings.
DROPPED_VARIABLE = re.compile(
    r".*(COLORS?|TOKEN|CACHE(_DIR)?)|(TOX|NOX|COVERAGE|COVERALLS|UV|PIP|POETRY|GITHUB|RUSTUP)_?\w*"
    r"|SKIP|HOME|VIRTUAL_ENV|GOPATH|GOPROXY|GOTOOLCHAIN|CARGO_(HOME|INCREMENTAL)|PYTHON(_VERSION)?|OS"
)
GUARDS = (Role.TEST, Role.CHECK)


def read_ci(project: Project, toolchain: Toolchain) -> Steps:
    """The commands that check a pull request, from the workflows or else from the usual tasks."""
    shell, versions = CommandReader(replace(project, workdir=".")), machine_versions(toolchain)
    try:
        jobs = [_within(job, project.workdir) for job in WorkflowReader(shell, versions).jobs()]
        jobs += _usual_jobs(project, CommandReader(shell.root), jobs, versions.get("py", ""))
    except RecursionError:
        return Steps(left_out=(LeftOut(command="CI", source=".", why="it is nested too deeply"),))
    return _steps(list(_merged(jobs)), project)


def _has(job: Job, *roles: Role) -> bool:
    return any(each.role in roles and not each.why for each in job.commands)


def _within(job: Job, workdir: str) -> Job:
    """The job without what it does for other parts of a monorepo."""

    def belongs(command: Command) -> bool:
        if workdir == "." or is_under(command.folder, workdir):
            return True
        above = command.folder == "." or is_under(workdir, command.folder)
        named = posixpath.relpath(workdir, command.folder) in command.text
        return above and (named or command.role not in (*GUARDS, Role.FORMAT))

    return replace(job, commands=tuple(filter(belongs, job.commands)))


def _usual_jobs(
    project: Project, shell: CommandReader, jobs: Sequence[Job], python: str
) -> list[Job]:
    """The project's tasks by their usual names, for what no workflow does."""
    lacking = {role for role in GUARDS if not any(_has(job, role) for job in jobs)}
    found = []
    for source, line in _usual_calls(project, lacking):
        call = Command(line, project.path(source), project.workdir, python=python)
        wanted = {Role.CHECK} if source == CONFIG else lacking
        unwanted = {*GUARDS} - wanted
        commands = [each for each in shell.read(call) if each.role not in unwanted]
        found.append(Job(source, tuple(commands)))
    return [job for job in found if _has(job, *GUARDS)]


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


def _merged(jobs: Sequence[Job]) -> Iterator[Command]:
    """The jobs as one, main tests first. They share a sandbox, so nothing is done twice."""
    done: set[tuple[str, ...]] = set()
    tested: set[str] = set()
    for job in sorted(
        jobs, key=lambda job: (not _has(job, Role.TEST), bool(SIDE_JOB.search(job.name)))
    ):
        aside = bool(SIDE_JOB.search(job.name))
        commands = []
        for each in job.commands:
            if each.role is Role.TEST and (
                _purposes(each) <= done or (aside and each.folder in tested)
            ):
                commands.append(
                    each.running(each.text).left_out("another job already runs the tests")
                )
            elif each.role not in (Role.CHECK, Role.FORMAT) or not _purposes(each) <= done:
                commands.append(each)
        taken = list(_needed(commands, is_first=not done))
        done |= {it for each in taken if each.role and not each.why for it in _purposes(each)}
        tested |= {each.folder for each in taken if each.role is Role.TEST and not each.why}
        yield from taken


def _needed(commands: list[Command], is_first: bool) -> Iterator[Command]:
    """What leads up to a job's last test or check. Only the first job chooses the interpreter."""
    guards = [at for at, each in enumerate(commands) if each.role in GUARDS and not each.why]
    for at, each in enumerate(commands):
        interpreter = re.match(r"tenet-install (python|node|go|rust) ", each.text)
        prepares = guards and at <= guards[-1] and (is_first or not interpreter)
        if each.why or each.role is Role.FORMAT or prepares:
            yield each


def _purposes(command: Command) -> set[tuple[str, ...]]:
    """What a command runs and on what, without the options that only change how."""
    lines = (program(text).split() for text in command.runs or [command.text])
    return {
        (
            str(command.role),
            command.folder,
            *(w for w in line if re.fullmatch(r"\w[\w./-]*|--doc", w)),
        )
        for line in lines
    }


def _steps(commands: list[Command], project: Project) -> Steps:
    taken = [each for each in commands if each.role and not each.why]
    taken = [*_package_manager_installs(taken, project), *taken]
    envs = [_variables(each) for each in taken if each.role in GUARDS]
    shared = {
        k: v
        for k, v in (envs or [{}])[0].items()
        if "$" not in v and all(it.get(k) == v for it in envs)
    }
    steps: dict[tuple[Role, str], Step] = {}
    for each in taken:
        step = Step(
            role=each.role or Role.SETUP,
            command=_line(each, project.workdir, shared),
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


def _package_manager_installs(taken: list[Command], project: Project) -> list[Command]:
    """GitHub's machines have Yarn, and an action or Corepack brings pnpm."""
    for each in taken:
        if each.text.startswith(("pnpm", "yarn")):
            usual = install_dependencies(replace(project, workdir=each.folder), locked=True)
            line = usual[0] if usual[1:] else f"npm install -g {each.text[:4]}"
            return [Command(line, each.source, project.workdir, role=Role.SETUP)]
    return []


def _variables(command: Command) -> dict[str, str]:
    return {
        name: value
        for name, value in command.env.items()
        if re.fullmatch(r"[A-Za-z_]\w*", name)
        and value
        and "${{" not in value
        and (f"${name}" in command.text or not DROPPED_VARIABLE.fullmatch(name))
    }


def _line(command: Command, workdir: str, shared: Mapping[str, str]) -> str:
    """The command as a line that stands alone."""
    if command.text.startswith("tenet-") or command.role is Role.SERVICE:
        return command.text
    folder = posixpath.relpath(f"/{command.folder}", f"/{workdir}")
    env = {name: value for name, value in _variables(command).items() if shared.get(name) != value}
    if command.in_package_script and folder != ".":
        env["PATH"] = "$PWD/node_modules/.bin:$PATH"
    pairs = " ".join(f"{name}={_quoted(value)}" for name, value in env.items())
    inline = is_simple(command.text) and "$" not in command.text
    setting = "" if not env else f"{pairs} " if inline else f"export {pairs} && "
    return f"cd {shlex.quote(folder)} && " * (folder != ".") + setting + command.text


def _quoted(value: str) -> str:
    """Only paths may refer to other variables."""
    value = re.sub(r"\$\{?GITHUB_WORKSPACE\}?|\$\(pwd\)", "$PWD", value)
    return (
        f'"{value}"'
        if re.fullmatch(r"[\w./:-]*(\$\{?[A-Z_]+\}?[./:-]?[\w./:-]*+)++", value)
        else shlex.quote(value)
    )

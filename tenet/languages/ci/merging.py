"""Merges a CI's jobs into one sequence of commands."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from .lines import standalone_line
from .roles import program
from .shell import CiCommand
from .steps import Role
from .workflows import CiJob

# Jobs that repeat the tests under other conditions, or test something else than the project.
SIDE_JOB = re.compile(
    r"(?i)\bmin|lowest|oldest|msrv|nightly|beta|pypy|\bdev\b|latest|cov|downstream|ecosystem|e2e|docs?\b"
    r"|browser|bench|fuzz|miri|wasm|cross|sanitiz|example|wheel|dist\b|bun\b|deno|legacy|compat|no.?std"
)
NODE_INSTALL = re.compile(r"(npm|pnpm|yarn)( ci| i| install)?( -\S+)*")
GUARDS = (Role.TEST, Role.CHECK)


def has_role(job: CiJob, *roles: Role) -> bool:
    return any(each.role in roles and not each.why for each in job.commands)


def merged_jobs(jobs: Sequence[CiJob]) -> list[CiCommand]:
    """The jobs as one, main tests first. They share a sandbox, so nothing is done twice."""
    merged: list[CiCommand] = []
    jobs = list(map(_with_prepared_database, jobs))
    for job in sorted(jobs, key=_rank):
        taken = [each for each in merged if not each.why]
        merged += _needed(list(_without_repeats(job, taken)), is_first=not taken)
    return merged


def _rank(job: CiJob) -> tuple[bool, bool, bool]:
    """A known test runner comes before a program that only its label calls a test."""
    tests = [each for each in job.commands if each.role is Role.TEST and not each.why]
    return not tests, _is_aside(job), all(each.guessed for each in tests)


def _with_prepared_database(job: CiJob) -> CiJob:
    """Each test command starts with the job's migrations, because each gets a new database."""
    before: list[CiCommand] = []
    commands = []
    for each in job.commands:
        if each.before_tests and not each.why:
            before.append(each)
        elif each.role is Role.TEST and not each.why and before:
            lines = (standalone_line(it, each.folder, each.env) for it in before)
            start = "".join(f"({it}) && " if it.startswith("cd ") else f"{it} && " for it in lines)
            commands.append(replace(each, text=start + each.text, runs=each.runs or (each.text,)))
        else:
            commands.append(each)
    return replace(job, commands=tuple(commands))


def _is_aside(job: CiJob) -> bool:
    return bool(SIDE_JOB.search(job.name))


def _without_repeats(job: CiJob, taken: list[CiCommand]) -> Iterator[CiCommand]:
    done = {purpose for each in taken for purpose in _purposes(each)}
    tested = {each.folder for each in taken if each.role is Role.TEST}
    for each in job.commands:
        repeats = _purposes(each) <= done
        secondary = (_is_aside(job) or each.guessed) and each.folder in tested
        secondary |= _is_aside(job) and each.guessed and bool(tested)
        if each.role is Role.TEST and (repeats or secondary):
            yield each.running(each.text).left_out("another job already runs the tests")
        elif not repeats or (each.role is Role.SETUP and not NODE_INSTALL.fullmatch(each.text)):
            yield each
        if each.role is not Role.SETUP and not each.why:
            done |= _purposes(each)


def _needed(commands: list[CiCommand], is_first: bool) -> Iterator[CiCommand]:
    """What leads up to a job's last test or check. Only the first job chooses the interpreter."""
    guards = {at: it.source for at, it in enumerate(commands) if it.role in GUARDS and not it.why}
    last, sources = max(guards, default=-1), {*guards.values()}
    for at, each in enumerate(commands):
        interpreter = re.match(r"tenet-install (python|node|go|rust) ", each.text)
        unused = (interpreter and not is_first) or (each.isolated and each.source not in sources)
        if each.why or each.role is Role.FORMAT or (at <= last and not unused):
            yield each


def _purposes(command: CiCommand) -> set[tuple[str, ...]]:
    """What a command runs and on what, without the options that only change how."""
    if NODE_INSTALL.fullmatch(command.text):
        return {(command.folder, "node_modules")}
    lines = (program(text).split() for text in command.runs or [command.text])
    # Any option may choose other tests. Trying the commands shows which are the same.
    kept = re.compile(r".*" if command.role is Role.TEST else r"\w[\w./-]*")
    return {(str(command.role), command.folder, *filter(kept.fullmatch, line)) for line in lines}

"""Runs the first-run commands, in order, under each condition."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ...commands.sandbox.disk import FOLDER, SKIPPED_FOLDERS, file_head, scan
from ...commands.sandbox.install import install, new_home
from ...commands.sandbox.job import CommandResult, CommandsJob, scratch
from ...commands.sandbox.launch import launch
from ...sandbox.script import Score
from .expected import CONDITIONS, ORDINARY, Condition, missing_result

IDENTITY = "[user]\nname = Newcomer\nemail = newcomer@example.com\n"
NO_IDENTITY = "[user]\nuseConfigOnly = true\n"
MOST_FILES = 200
NO_RESULT = ("__pycache__", ".cache", ".npm", ".config", ".local", "share", "state")


def measure(job: CommandsJob) -> Score:
    seen, checks = observe(job), []
    for command in job.commands:
        first, *runs = seen[command.name]
        for condition, run in zip(CONDITIONS, runs):
            fault = missing_result(command, [first, runs[0]], run, condition)
            detail = fault and f"({condition.recipe}) {fault}"
            name = f"{command.name[:150]} [{condition.name}]"
            checks.append({"name": name, "pass": not fault, "detail": detail})
    passed = sum(bool(check["pass"]) for check in checks)
    feedback = [f"{passed} of {len(checks)} checks pass."]
    return Score(passed / len(checks), {"checks": checks}, feedback)


def observe(job: CommandsJob) -> dict[str, list[CommandResult]]:
    """For each command: an ordinary run, to learn what varies, then one for each condition."""
    install(job)
    attempts = [_attempt(job, ORDINARY)]
    hangs = any(run.status is None for run in attempts[0])  # then it is not tried again
    attempts += [attempts[0] if hangs else _attempt(job, condition) for condition in CONDITIONS]
    return {it.name: [runs[at] for runs in attempts] for at, it in enumerate(job.commands)}


def _attempt(job: CommandsJob, condition: Condition) -> list[CommandResult]:
    root = scratch(job) / condition.folder
    folder, env = root / "project", _environment(job, root, condition)
    _make_folder(folder, job.in_project)
    try:
        first = list(_sequence(job, folder, env, condition))
        if not condition.again:
            return first
        # What the first run made counts for the second, if it is still there.
        second, present = list(_sequence(job, folder, env, condition)), _files(root)
        kept = ({path: text for path, text in it.files.items() if path in present} for it in first)
        return [replace(run, files={**old, **run.files}) for run, old in zip(second, kept)]
    finally:
        subprocess.run(["chmod", "-R", "u+rwX", root], capture_output=True)
        shutil.rmtree(root, ignore_errors=True)


def _environment(job: CommandsJob, root: Path, condition: Condition) -> dict[str, str]:
    env = new_home(root / "home", condition.empty_home)
    settings = scratch(job) / "gitconfig"
    settings.write_text(IDENTITY if condition.identity else NO_IDENTITY)
    env.update(condition.env, GIT_CONFIG_GLOBAL=str(settings), GIT_CONFIG_NOSYSTEM="1")
    return {**env, "TERM": "xterm"} if condition.terminal else env


def _make_folder(folder: Path, in_project: bool) -> None:
    if not in_project:
        folder.mkdir()
        return
    shutil.copytree(
        Path.cwd(), folder, symlinks=True, ignore=shutil.ignore_patterns(*SKIPPED_FOLDERS)
    )
    for name in ("node_modules", ".venv"):
        if Path(name).exists():
            (folder / name).symlink_to(Path.cwd() / name)
    subprocess.run(["git", "init", "-q"], cwd=folder, capture_output=True)


def _sequence(
    job: CommandsJob, folder: Path, env: dict[str, str], condition: Condition
) -> Iterator[CommandResult]:
    before = _files(folder.parent)
    for command in job.commands:
        run = launch(command.argv, folder, env, job.timeout, condition.terminal)
        now = _files(folder.parent)
        stated = tuple(f"{path.rstrip('/')}/" for path in command.creates)
        made = [n for n in sorted(now) if f"{n}/".startswith(stated)]
        made += [n for n in sorted(now) if now[n] != before.get(n)]
        yield replace(run, files={name: file_head(now[name][0]) for name in made[:MOST_FILES]})
        before = now


def _files(root: Path) -> dict[str, tuple[str, int]]:
    """Each file's full path and change time, by its short name such as `~/.toolrc`.

    A git repository is one entry, with the time of its latest commit.
    """
    files = {}
    for place, prefix in ((root / "project", ""), (root / "home", "~/")):
        for path, changed in scan(str(place), SKIPPED_FOLDERS | {".cache", ".npm"}):
            name = prefix + os.path.relpath(path, place)
            if changed != FOLDER:
                files[name] = (path, changed)
            elif Path(path).name == ".git":
                if heads := [at for _, at in scan(f"{path}/refs/heads") if at]:
                    files[f"a commit in {name}"] = ("", max(heads))
            elif Path(path).name not in NO_RESULT:
                files[name] = ("", FOLDER)
    return files

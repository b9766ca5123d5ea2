"""From the name under which GitHub shows a check to the commands of its workflow job."""

import fnmatch
import glob
import re
from contextlib import suppress
from dataclasses import replace

from ...workspace.project import Project
from ...workspace.sandbox.toolchain import Toolchain
from .commands import CommandReader
from .documents import UnreadableCi, as_table, as_text, load_yaml, with_reading_limit
from .lines import standalone_line
from .matrix import machine_versions
from .merging import GUARDS
from .workflows import WORKFLOW, WorkflowReader

EXPRESSION = re.compile(r"\$\{\{.*?\}\}")


def commands_of_checks(project: Project, toolchain: Toolchain, checks: list[str]) -> list[str]:
    """The tests and checkers that those jobs run, as lines for the project's working folder."""
    root = with_reading_limit(replace(project, workdir="."))
    try:
        names = _job_ids(root, checks)
        jobs = list(WorkflowReader(CommandReader(root), machine_versions(toolchain)).jobs())
    except (RecursionError, ValueError):  # Python's own limits on nesting and on long numbers
        return []
    found = (command for job in jobs if job.name in names for command in job.commands)
    usable = (each for each in found if each.role in GUARDS and not each.why)
    return list(dict.fromkeys(standalone_line(each, project.workdir, {}) for each in usable))


def is_shown_as(title: str, check: str) -> bool:
    """GitHub fills in expressions, adds a matrix's values, and puts a calling job's name first."""
    name = "*".join(map(glob.escape, EXPRESSION.split(title)))
    patterns = (name, f"{name} (*)", f"* / {name}", f"* / {name} (*)")
    return any(fnmatch.fnmatchcase(check, pattern) for pattern in patterns)


def _job_ids(root: Project, checks: list[str]) -> set[str]:
    found = set()
    for path in root.matching(WORKFLOW)[:100]:
        with suppress(UnreadableCi):
            for id, job in as_table(load_yaml(root, path), "jobs").items():
                title = as_text(as_table(job).get("name")) or id
                found |= {id for check in checks if is_shown_as(title, check)}
    return found

"""Moving a build's checks from `.tenet/`, where they are stored, to the project's tests."""

from dataclasses import replace

from ...config.models import Agent
from ...errors import ConfigError
from ...workspace.files import is_under
from ...workspace.git.commits import commits
from ...workspace.git.mirror import FIXED_DATE, Mirror
from ...workspace.git.repository import Entry
from .builtin import SOURCES, CheckSuite

CHECKS_TRAILER = "Tenet-Checks:"


def suite_of(agent: Agent) -> CheckSuite:
    """The agent's groups of checks. Empty unless its eval is the `checks` built-in."""
    return CheckSuite.model_validate(agent.eval.options if agent.eval.builtin == "checks" else {})


def with_checks_in_place(mirror: Mirror, agent: Agent, base: str, eval_commit: str) -> str:
    """`eval_commit` with each check at its place, and `.tenet/checks` as the base has it."""
    if not (checks := _checks(mirror, agent, eval_commit)):
        return eval_commit
    sources = [e for e in mirror.changes(eval_commit, base) if is_under(e.path, SOURCES)]
    tree = mirror.tree_with(eval_commit, [*sources, *checks])
    return mirror.commit(tree, eval_commit, "The checks, in place", FIXED_DATE)


def with_checks(mirror: Mirror, agent: Agent, eval_commit: str, head: str) -> str:
    """`head` plus a commit that adds the checks.

    They come last, so that the builder never sees them in its history.
    """
    tree = mirror.tree_with(head, _checks(mirror, agent, eval_commit))
    if tree == mirror.tree_of(head):
        return head
    # Dated as its parent, so that delivering the same work again gives the same commit.
    message = f"Add tests for the new behaviour\n\n{CHECKS_TRAILER} {agent.name}\n"
    return mirror.commit(tree, head, message, mirror.date_of(head))


def without_checks(mirror: Mirror, base: str, start: str) -> str:
    """`start` without the commit that added the checks, so that today's can be added."""
    tip = commits(mirror, base, start, "-1")
    return tip[0].parents[0] if tip and tip[0].trailer.startswith(CHECKS_TRAILER) else start


def commit_files(mirror: Mirror, base: str, files: dict[str, str]) -> str:
    """`base` with these texts, by path. The same input gives the same commit."""
    entries = [Entry(p, "100644", mirror.new_blob(text.encode())) for p, text in files.items()]
    return mirror.commit(mirror.tree_with(base, entries), base, "The checks", FIXED_DATE)


def _checks(mirror: Mirror, agent: Agent, commit: str) -> list[Entry]:
    """Each group's source in `commit`, at the path where it runs."""
    sources = {group.file: group.source or group.file for group in suite_of(agent).groups}
    entries = mirror.entries(commit, *sources.values()) if sources else {}
    for source in sources.values():
        if source not in entries or not entries[source].is_file:
            raise ConfigError(f"{agent.file}: [[eval.groups]] names {source}, which is no file.")
    return [replace(entries[source], path=file) for file, source in sources.items()]

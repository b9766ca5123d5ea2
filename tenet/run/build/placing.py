"""Moving a build's checks from `.tenet/`, where they are stored, to the project's tests."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from ...config.models import Agent
from ...conventions.commit_style import commit_style
from ...errors import ConfigError
from ...records import ChangeKind
from ...workspace.files import is_under
from ...workspace.git.commits import commits
from ...workspace.git.mirror import FIXED_DATE, Mirror
from ...workspace.git.repository import Entry
from .groups import SOURCES, CheckSuite, GroupCode, decoded, encoded

CHECKS_TRAILER = "Tenet-Checks:"


def suite_of(agent: Agent) -> CheckSuite:
    """The agent's groups of checks. Empty unless its eval is the `checks` built-in."""
    return CheckSuite.model_validate(agent.eval.options if agent.eval.builtin == "checks" else {})


def with_checks_in_place(mirror: Mirror, agent: Agent, base: str, eval_commit: str) -> str:
    """`eval_commit` with each new test file at its place, and `.tenet/checks` as on the base."""
    if not (groups := suite_of(agent).groups):
        return eval_commit
    stored = [path for g in groups for path in (g.stored_at, *filter(None, [g.original]))]
    entries = mirror.entries(eval_commit, *filter(None, stored))
    for path in stored:
        if path not in entries or not entries[path].is_file:
            raise ConfigError(
                f"{agent.file}: [[eval.groups]] names {path or 'no source'}, which is no file."
            )
    checks = [replace(entries[g.stored_at], path=g.new_file) for g in groups if g.new_file]
    sources = [e for e in mirror.changes(eval_commit, base) if is_under(e.path, SOURCES)]
    tree = mirror.tree_with(eval_commit, [*sources, *checks])
    return mirror.commit(tree, eval_commit, "The checks, in place", FIXED_DATE)


def placed(
    mirror: Mirror,
    commit: str,
    added: Iterable[GroupCode],
    removed: Iterable[GroupCode] = (),
    add: Callable[[GroupCode, str], str] = GroupCode.added_to,
) -> str:
    """A commit on `commit` with these groups in their files, and without the `removed` edits."""
    steps = [*((code, False) for code in removed), *((code, True) for code in added)]
    paths = [code.group.file for code, _ in steps if code.group.file]
    entries = mirror.entries(commit, *paths) if paths else {}
    old = {path: decoded(mirror.blob(e.blob)) for path, e in entries.items() if e.is_file}
    texts = dict(old)
    for code, adds in steps:
        if adds and code.group.new_file:
            texts[code.group.new_file] = code.text
        elif (file := code.group.file) and file in texts:
            texts[file] = add(code, texts[file]) if adds else code.edit.removed_from(texts[file])
    changed = {path: text for path, text in texts.items() if text != old.get(path)}
    return commit_files(mirror, commit, changed, entries) if changed else commit


def tree_without(mirror: Mirror, codes: Sequence[GroupCode], tree: str) -> str:
    """The tree without these groups' new files and edits."""
    commit = mirror.commit(tree, None, "With the checks", FIXED_DATE)
    edits = [code for code in reversed(codes) if code.group.original]
    absent = [Entry.absent(code.group.new_file) for code in codes if code.group.new_file]
    return mirror.tree_with(placed(mirror, commit, (), edits), absent)


def with_checks(mirror: Mirror, agent: Agent, codes: Iterable[GroupCode], head: str) -> str:
    """`head` plus a commit that adds these checks.

    They come last, so that the builder never sees them in its history.
    """
    if (tree := mirror.tree_of(placed(mirror, head, codes))) == mirror.tree_of(head):
        return head
    is_fix, trailer = suite_of(agent).kind is ChangeKind.BUG, f"{CHECKS_TRAILER} {agent.name}"
    subject = "Add a regression test" if is_fix else "Add tests for the new behaviour"
    # Dated as its parent, so that delivering the same work again gives the same commit.
    message = commit_style(mirror, head).message(subject, "test", trailers=[trailer])
    return mirror.commit(tree, head, message, mirror.date_of(head))


def without_checks(mirror: Mirror, base: str, start: str) -> str:
    """`start` without the commit that added the checks, so that today's can be added."""
    tip = commits(mirror, base, start, "-1")
    return tip[0].parents[0] if tip and tip[0].trailer.startswith(CHECKS_TRAILER) else start


def commit_files(
    mirror: Mirror, base: str, files: Mapping[str, str], old: Mapping[str, Entry] | None = None
) -> str:
    """`base` with these texts, by path, in the modes of `old`. The same input, the same commit."""
    modes = {path: entry.mode for path, entry in (old or {}).items() if entry.is_file}
    entries = [
        Entry(path, modes.get(path, "100644"), mirror.new_blob(encoded(text)))
        for path, text in files.items()
    ]
    return mirror.commit(mirror.tree_with(base, entries), base, "The checks", FIXED_DATE)

"""Where a run starts, so that it never discards an earlier run's unmerged gains."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count

from ..errors import TenetError
from ..store.runs import BranchHistory
from ..text import render
from ..workspace.git.commits import Commit, commits, merge_base
from ..workspace.git.mirror import Mirror
from ..workspace.git.repository import EMAIL, GitError
from .lineage import lineage, merge_commit

HOLD = "Hold CI until a maintainer has read the change [skip ci]"
PURGED = "Left out, as {} no longer has it: commit {}. Tenet's own commits were replayed."


class HoldsPurged(TenetError):
    """A branch stands on a purged commit, and can't be moved off it without losing a person's."""


@dataclass(frozen=True)
class Branch:
    name: str
    tip: str | None
    start: str
    notes: tuple[str, ...] = ()
    settled: bool = False  # what it held was merged or turned down


def branch_names(agent: str) -> Iterator[str]:
    yield f"tenet/{agent}"
    yield from (f"tenet/{agent}--{number}" for number in count(2))


def choose_branch(
    mirror: Mirror,
    agent: str,
    base: str,
    tip_of: Callable[[str], str | None],
    history: BranchHistory,
) -> Branch:
    notes: tuple[str, ...] = ()
    for name in branch_names(agent):
        if (tip := tip_of(name)) is None:
            return Branch(name, None, base, notes)
        try:
            start, said = carry_over(mirror, without_hold(mirror, tip), base, history)
        except HoldsPurged:
            why = f"holds commits that {history.base_branch} no longer has (don't merge it)"
        else:
            if start:
                return Branch(name, tip, start, (*notes, *said))
            why = "conflicts with today's base"
        notes += (f"{name} {why}, and was left as it is.",)
    raise AssertionError("the names never end")


def carry_over(
    mirror: Mirror, tip: str, base: str, history: BranchHistory
) -> tuple[str | None, tuple[str, ...]]:
    """A commit on `base` with what `tip` has that is not merged, and notes. None on a conflict."""
    return without_purged(mirror, tip, base, history) or (combined(mirror, tip, base), ())


def without_purged(
    mirror: Mirror, tip: str, base: str, history: BranchHistory
) -> tuple[str, tuple[str, ...]] | None:
    """Tenet's commits replayed on `base`, and notes. None if `tip` holds no purged commit."""
    found = lineage(mirror, base, tip, history)
    if not found.purged:
        return None
    newest, name = found.purged[-1].id, history.base_branch
    if found.people:
        raise HoldsPurged(
            render("messages/purged.md", commit=newest, base_branch=name, names=found.people)
        )
    start, notes = replay_what_applies(mirror, [c for c in found.work if not c.is_merge], base)
    return start, (PURGED.format(name, newest[:12]), *notes)


def combined(mirror: Mirror, tip: str, base: str) -> str | None:
    """`tip`, which holds no purged commit, replayed on `base` or merged with it."""
    fork = merge_base(mirror, tip, base)
    if fork in (tip, base):
        return base if fork == tip else tip
    if not fork or not (merged := _apply(mirror, fork, tip, base)):
        return None
    if merged == mirror.tree_of(base):  # by a squash or a rebase
        return base
    found = commits(mirror, base, tip)
    if all(c.own for c in found) and (replayed := replay(mirror, [c.id for c in found], base)):
        return replayed
    return merge_commit(mirror, merged, tip, base)  # a person's commits are never rewritten


def replay_what_applies(
    mirror: Mirror, found: list[Commit], base: str
) -> tuple[str, tuple[str, ...]]:
    notes = []
    for commit in found:
        if not (replayed := replay(mirror, [commit.id], base)):
            notes.append(f"Left out, as it conflicts with today's base: {commit.subject}")
        base = replayed or base
    return base, tuple(notes)


def with_hold(mirror: Mirror, head: str) -> str:
    """An empty commit on top, which GitHub starts no CI for. The same one each time."""
    return mirror.commit(mirror.tree_of(head), head, f"{HOLD}\n", mirror.date_of(head))


def without_hold(mirror: Mirror, tip: str) -> str:
    held = mirror.git("log", "-1", "--format=%ce %s", tip) == f"{EMAIL} {HOLD}"
    return mirror.git("rev-parse", f"{tip}^") if held else tip


def holds(mirror: Mirror, commit: str, old: str, new: str) -> bool | None:
    """Whether `commit` has the change from `old` to `new` in it. None if they conflict."""
    tree = _apply(mirror, old, new, commit)
    return None if tree is None else tree == mirror.tree_of(commit)


def replay(mirror: Mirror, ids: list[str], onto: str) -> str | None:
    for commit in ids:
        parents = mirror.git("rev-parse", f"{commit}^@").split()
        if len(parents) != 1 or not (tree := _apply(mirror, parents[0], commit, onto)):
            return None
        if tree != mirror.tree_of(onto):
            onto = mirror.commit(tree, onto, mirror.git("log", "-1", "--format=%B", commit))
    return onto


def _apply(mirror: Mirror, old: str, new: str, onto: str) -> str | None:
    """The tree of `onto` with the change from `old` to `new`, by a three-way merge."""
    arrived = {entry.path for entry in mirror.changes(old, new)}
    arrived -= {entry.path for entry in mirror.changes(onto, new)}
    start = mirror.tree_with(old, [e for e in mirror.changes(old, new) if e.path in arrived])
    patch = mirror.raw("diff-tree", "-r", "-p", "--binary", "--full-index", start, new)
    with mirror.index_of(onto) as env:
        try:
            if patch:
                mirror.git("apply", "--cached", "--3way", stdin=patch, env=env)
            return mirror.git("write-tree", env=env)
        except GitError:
            return None

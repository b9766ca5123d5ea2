"""Where a run starts, so that it never discards an earlier run's unmerged gains."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count

from ..workspace.git.mirror import Mirror
from ..workspace.git.repository import EMAIL, GitError

HOLD = "Hold CI until a maintainer has read the change [skip ci]"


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
    mirror: Mirror, agent: str, base: str, tip_of: Callable[[str], str | None]
) -> Branch:
    notes: tuple[str, ...] = ()
    for name in branch_names(agent):
        tip = tip_of(name)
        if start := base if tip is None else carry_over(mirror, tip, base):
            return Branch(name, tip, start, notes)
        notes += (f"{name} conflicts with today's base, and was left as it is.",)
    raise AssertionError("the names never end")


def carry_over(mirror: Mirror, tip: str, base: str) -> str | None:
    """A commit on `base` with what `tip` has that is not merged. None if they conflict."""
    fork = mirror.git("merge-base", tip, base, ok=(0, 1))
    if fork in (tip, base):
        return base if fork == tip else tip
    if not fork or not (merged := _apply(mirror, fork, tip, base)):
        return None
    if merged == mirror.tree_of(base):  # by a squash or a rebase
        return base
    rows = [
        row.split() for row in mirror.git("log", "--format=%H %ce", f"{base}..{tip}").splitlines()
    ]
    own = all(row[1:] == [EMAIL] for row in rows)
    if own and (replayed := replay(mirror, [row[0] for row in reversed(rows)], base)):
        return replayed
    # A person's commits are never rewritten.
    return mirror.git("commit-tree", merged, "-p", tip, "-p", base, "-m", "Merge today's base")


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


def replay(mirror: Mirror, commits: list[str], onto: str) -> str | None:
    for commit in commits:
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

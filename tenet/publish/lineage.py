"""Whose the commits on an agent's branch are: Tenet's, a person's, or a former base's.

After a force-push, `base..tip` also holds the commits that were purged from the base. They look
like a person's work, so they are found from where the branch began, and not from a merge base.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ..store.runs import BranchHistory
from ..workspace.git.authorship import MERGE_SUBJECT
from ..workspace.git.commits import Commit, commit_at, commits, people
from ..workspace.git.mirror import Mirror

# How git and GitHub's "Update branch" name the branch that a merge brings in.
MERGED_BRANCH = r"Merge (remote-tracking )?branch '([^/']+/)?{}'"


@dataclass(frozen=True)
class Lineage:
    """What a branch has that today's base lacks, oldest first."""

    purged: list[Commit]  # they were on the base once
    work: list[Commit]
    people: str  # who may lose a commit if the branch is rewritten


def lineage(mirror: Mirror, base: str, tip: str, history: BranchHistory) -> Lineage:
    found = commits(mirror, base, tip)
    known = ancestry(found, {*history.bases, *_merged_bases(found, history)})
    inferred = ancestry(found, _starting_point(mirror, base, tip, found) - history.tips) - known
    purged = [c for c in found if c.id in known or c.id in inferred]
    work = [c for c in found if c.id not in known and c.id not in inferred]
    guessed = [c for c in purged if c.id in inferred]
    doubtful = guessed if guessed and _may_be_branch_work(mirror, guessed) else []
    return Lineage(purged, work, people([*doubtful, *work]))


def with_base_merged(mirror: Mirror, base: str, start: str) -> str:
    """Where only a person's commits are on the branch, Tenet's first commit merges the base.

    Without it, a later run that has no record of this one would take them for a former base.
    """
    if start == base or any(c.own for c in commits(mirror, base, start, "--first-parent")):
        return start
    return merge_commit(mirror, mirror.tree_of(start), start, base)


def merge_commit(mirror: Mirror, tree: str, tip: str, base: str) -> str:
    return mirror.commit(tree, tip, f"{MERGE_SUBJECT}\n", merges=base)


def _starting_point(mirror: Mirror, base: str, tip: str, found: list[Commit]) -> set[str]:
    """The parent of Tenet's first commit, also where a person has rebased or amended them all."""
    own = [c for c in commits(mirror, base, tip, "--first-parent") if c.own]
    first = next(iter(own or [c for c in found if c.looks_own]), None)
    return set() if first is None or first.is_merge else set(first.parents)


def _merged_bases(found: list[Commit], history: BranchHistory) -> Iterator[str]:
    """Each base that Tenet or a person merged into the branch."""
    named = re.compile(MERGED_BRANCH.format(re.escape(history.base_branch)))
    not_bases = history.tips | {c.id for c in found if c.own}
    for commit in found:
        if commit.is_merge and (commit.own or named.match(commit.subject)):
            yield from set(commit.parents[1:]) - not_bases


def _may_be_branch_work(mirror: Mirror, guessed: list[Commit]) -> bool:
    """Whether they are Tenet's commits amended, or follow one of Tenet's that was merged since."""
    if guessed[-1].looks_own:
        return True
    below = guessed[0].parents
    return bool(below) and commit_at(mirror, below[0]).own


def ancestry(found: list[Commit], heads: set[str]) -> set[str]:
    """Those of `found` that are one of `heads`, or an ancestor of one."""
    reached = set(heads)
    for commit in reversed(found):
        if commit.id in reached:
            reached.update(commit.parents)
    return reached & {commit.id for commit in found}

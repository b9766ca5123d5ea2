"""Moving the commits of an agent's branch to another base, without ever rewriting a person's."""

from collections.abc import Mapping

from ..errors import ConfigError, TenetError
from ..records import Plan
from ..run.build.placing import without_checks
from ..store.runs import BranchHistory
from ..text import listing, render
from ..workspace.git.commits import Commit, apply_change, commit_at, commits, merge_base, people
from ..workspace.git.mirror import FIXED_DATE, Mirror
from .lineage import lineage, merge_commit

HOLD = "Hold CI until a maintainer has read the change [skip ci]"
PURGED = "Left out, as {} no longer has it: commit {}. Tenet's own commits were replayed."


class PurgedCommitError(TenetError):
    """A branch has a commit that was force-pushed off the base, and a person's commit on top."""


def carry_over(
    mirror: Mirror, tip: str, base: str, history: BranchHistory
) -> tuple[str | None, tuple[str, ...]]:
    """A commit on `base` with what `tip` has that is not merged, and notes. None on a conflict."""
    return without_purged(mirror, tip, base, history) or (combined(mirror, tip, base), ())


def rebased(
    mirror: Mirror, old_base: str, tip: str, base: str, history: BranchHistory
) -> tuple[str, tuple[str, ...]]:
    """The work from `old_base` to `tip` on `base`, less what conflicts, and notes on that."""
    tip = last_work_commit(mirror, old_base, tip)
    if repaired := without_purged(mirror, tip, base, history):
        return repaired
    found = commits(mirror, old_base, tip)
    if names := people(found):
        if start := combined(mirror, tip, base):
            return start, (f"Tenet built on the commits by {names}, and left them as they are.",)
        raise TenetError(
            f"The branch conflicts with today's base and has commits by {names}, so Tenet did "
            "not push. Resolve the conflict, or close the pull request."
        )
    return (tip, ()) if old_base == base else replay_what_applies(mirror, found, base)


def without_purged(
    mirror: Mirror, tip: str, base: str, history: BranchHistory
) -> tuple[str, tuple[str, ...]] | None:
    """Tenet's commits replayed on `base`, and notes. None if `tip` holds no purged commit."""
    found = lineage(mirror, base, tip, history)
    if not found.purged:
        return None
    newest, name = found.purged[-1].id, history.base_branch
    if found.people:
        raise PurgedCommitError(
            render("messages/purged.md", commit=newest, base_branch=name, names=found.people)
        )
    start, notes = replay_what_applies(mirror, [c for c in found.work if not c.is_merge], base)
    return start, (PURGED.format(name, newest[:12]), *notes)


def combined(mirror: Mirror, tip: str, base: str) -> str | None:
    """`tip`, which holds no purged commit, replayed on `base` or merged with it."""
    fork = merge_base(mirror, tip, base)
    if fork in (tip, base):
        return base if fork == tip else tip
    if not fork or not (merged := apply_change(mirror, fork, tip, base)):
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


def replay(mirror: Mirror, ids: list[str], target: str) -> str | None:
    for commit in (commit_at(mirror, id) for id in ids):
        parents = commit.parents
        if len(parents) != 1 or not (tree := apply_change(mirror, parents[0], commit.id, target)):
            return None
        if tree != mirror.tree_of(target):
            # A DCO check wants the author to be the one who signed off.
            author = commit.author if f"Signed-off-by: {commit.author}" in commit.message else None
            target = mirror.commit(tree, target, commit.message, author=author)
    return target


def without_round(
    mirror: Mirror, base: str, tip: str, numbers: Mapping[str, int], number: int
) -> str:
    """The tip without that round's commit. `numbers` has each commit's round, by fingerprint."""
    found = commits(mirror, base, tip)
    rounds = [numbers.get(commit.fingerprint) for commit in found]
    if number not in rounds:
        present = listing([str(each) for each in rounds if each], 30)
        raise ConfigError(f"Round {number} has no commit here. These rounds have: {present}.")
    dropped, *later = found[rounds.index(number) :]
    if names := people(commits(mirror, dropped.id, tip)):
        raise ConfigError(
            f"Commits by {names} come after round {number}, and Tenet never rewrites a "
            "person's commit, so nothing was dropped. Ask for the change with /tenet revise."
        )
    parent = mirror.git("rev-parse", f"{dropped.id}^")
    if not (start := replay(mirror, [commit.id for commit in later], parent)):
        raise ConfigError(
            f"A later round builds on round {number}. Drop that first, or use /tenet revise."
        )
    return start


def evals_on(mirror: Mirror, plan: Plan, base: str) -> str:
    """The commit of a plan's evals on another base: that base, plus a build's checks."""
    if plan.eval_commit == plan.base:
        return base
    tree = mirror.tree_with(base, mirror.changes(plan.base, plan.eval_commit))
    return mirror.commit(tree, base, "The checks", FIXED_DATE)


def with_hold(mirror: Mirror, head: str) -> str:
    """An empty commit on top, which GitHub starts no CI for. The same one each time."""
    return mirror.commit(mirror.tree_of(head), head, f"{HOLD}\n", mirror.date_of(head))


def without_hold(mirror: Mirror, tip: str) -> str:
    """`tenet ci` may have no record of the hold. Only an empty commit counts: no work is lost."""
    commit = commit_at(mirror, tip)
    if commit.message.strip() != HOLD or len(commit.parents) != 1:
        return tip
    return commit.parents[0] if mirror.tree_of(commit.parents[0]) == mirror.tree_of(tip) else tip


def last_work_commit(mirror: Mirror, base: str, tip: str) -> str:
    """`tip` without the commits that publishing adds: the CI hold and a build's checks."""
    return without_checks(mirror, base, without_hold(mirror, tip))


def builds_on_branch(mirror: Mirror, plan: Plan) -> bool:
    """Whether a run starts with any of the commits that its branch held, replayed or not."""
    if not (plan.branch_tip and mirror.resolve(plan.branch_tip)):
        return False
    earlier = {commit.fingerprint for commit in commits(mirror, plan.base, plan.branch_tip)}
    return any(commit.fingerprint in earlier for commit in commits(mirror, plan.base, plan.start))


def patch_id(mirror: Mirror, old: str, new: str) -> str:
    """The same for the same change, wherever in its files it lands. Empty for no change."""
    patch = mirror.raw("diff-tree", "-r", "-p", "-U0", "--full-index", old, new)
    return mirror.git("patch-id", "--stable", stdin=patch).partition(" ")[0]


def contains_change(mirror: Mirror, commit: str, old: str, new: str) -> bool | None:
    """Whether `commit` has the change from `old` to `new` in it. None if they conflict."""
    tree = apply_change(mirror, old, new, commit)
    return None if tree is None else tree == mirror.tree_of(commit)

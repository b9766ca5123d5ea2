"""Moving the commits on an agent's branch, and telling which round each came from."""

from collections.abc import Mapping, Sequence

from ..errors import ConfigError, TenetError
from ..records import Plan, Round
from ..run.build.placing import without_checks
from ..store.runs import BranchHistory
from ..text import listing
from ..workspace.git.commits import Commit, commits, people
from ..workspace.git.mirror import FIXED_DATE, Mirror
from .branch import combined, replay, replay_what_applies, without_hold, without_purged


def builds_on_branch(mirror: Mirror, plan: Plan) -> bool:
    """Whether a run starts with any of the commits that its branch held, replayed or not."""
    if not (plan.branch_tip and mirror.resolve(plan.branch_tip)):
        return False
    held = {commit.fingerprint for commit in commits(mirror, plan.base, plan.branch_tip)}
    return any(commit.fingerprint in held for commit in commits(mirror, plan.base, plan.start))


def evals_on(mirror: Mirror, plan: Plan, base: str) -> str:
    """The commit of a plan's evals on another base: that base, plus a build's checks."""
    if plan.eval_commit == plan.base:
        return base
    tree = mirror.tree_with(base, mirror.changes(plan.base, plan.eval_commit))
    return mirror.commit(tree, base, "The checks", FIXED_DATE)


def bare(mirror: Mirror, base: str, tip: str) -> str:
    """Without the last commits that Tenet adds as it delivers."""
    return without_checks(mirror, base, without_hold(mirror, tip))


def onto(
    mirror: Mirror, old_base: str, tip: str, base: str, history: BranchHistory
) -> tuple[str, tuple[str, ...]]:
    """The work from `old_base` to `tip` on `base`, and notes on what that took."""
    tip = bare(mirror, old_base, tip)
    if repaired := without_purged(mirror, tip, base, history):
        return repaired
    found = commits(mirror, old_base, tip)
    if names := people(found):
        if start := combined(mirror, tip, base):
            return start, (f"Tenet built on the commits by {names}, and left them as they are.",)
        raise TenetError(
            f"The branch conflicts with today's base and has commits by {names}, so Tenet stands "
            "back. Resolve the conflict, or close the pull request."
        )
    return (tip, ()) if old_base == base else replay_what_applies(mirror, found, base)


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
            "person's commit, so it stands back. Ask for the change with /tenet revise."
        )
    parent = mirror.git("rev-parse", f"{dropped.id}^")
    if not (start := replay(mirror, [commit.id for commit in later], parent)):
        raise ConfigError(
            f"A later round builds on round {number}. Drop that first, or use /tenet revise."
        )
    return start


def numbered(
    found: Sequence[Commit], rounds: Sequence[Round], known: Mapping[str, int], before: int
) -> tuple[dict[str, int], int]:
    """Each commit's round, counted through all runs, and how many rounds precede `rounds`."""
    fresh = {round.commit: round.number for round in rounds}
    own = [commit for commit in found if commit.own and not commit.is_merge]
    numbers = {}
    for commit in own:
        if commit.id not in fresh:
            if commit.fingerprint not in known:  # from a run that could not deliver it
                before += 1
            numbers[commit.fingerprint] = known.get(commit.fingerprint, before)
    numbers |= {c.fingerprint: before + fresh[c.id] for c in own if c.id in fresh}
    return numbers, before


def patch_id(mirror: Mirror, old: str, new: str) -> str:
    """The same for the same change, wherever in its files it lands. Empty for no change."""
    patch = mirror.raw("diff-tree", "-r", "-p", "-U0", "--full-index", old, new)
    return mirror.git("patch-id", "--stable", stdin=patch).partition(" ")[0]

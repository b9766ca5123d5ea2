"""Splitting a branch that conflicts with the base into what applies and what must be made again."""

from ..errors import ConfigError
from ..judge.diff import Diff
from ..run.kinds.rebase import Conflict
from ..store.runs import BranchHistory
from ..text import listing
from ..workspace.git.commits import Commit, merge_base, people
from ..workspace.git.mirror import FIXED_DATE, Mirror
from ..workspace.git.repository import Entry
from .commits import last_work_commit, replay, replay_what_applies
from .lineage import lineage


def find_conflict(mirror: Mirror, base: str, tip: str, history: BranchHistory) -> Conflict | None:
    """None where the branch's work moves to `base` without the coder."""
    tip = last_work_commit(mirror, base, tip)
    found = lineage(mirror, base, tip, history)
    if not found.work or (found.purged and found.people):
        return None
    fork = found.work[0].parents[0] if found.purged else merge_base(mirror, tip, base)
    merged, stuck = _merge_what_applies(mirror, fork, tip, base)
    theirs = _paths_of_people(mirror, found.work)
    if shared := [entry.path for entry in stuck if entry.path in theirs]:
        raise ConfigError(
            f"The branch conflicts with {history.base_branch} in {listing(shared)}, which "
            f"{people(found.work)} changed. Tenet does not choose between people's changes."
        )
    left_out: tuple[str, ...] = ()
    if not found.people:
        replayed, left_out = replay_what_applies(mirror, found.work, base)
        left_out = left_out if stuck or mirror.changes(replayed, merged) else ()
    if not (stuck or left_out):
        return None
    revised = bool(Diff(mirror, fork, tip).last_revision)
    return Conflict(fork, tip, merged, tuple(stuck), left_out, found.people, theirs, revised)


def _merge_what_applies(mirror: Mirror, fork: str, tip: str, base: str) -> tuple[str, list[Entry]]:
    """`base` with the branch's change to each file that merges, and the changes that don't."""

    def applied(entries: list[Entry]) -> str | None:
        change = mirror.commit(mirror.tree_with(fork, entries), fork, "What applies", FIXED_DATE)
        return replay(mirror, [change], base)

    changes, moved = mirror.changes(fork, tip), {each.path for each in mirror.changes(fork, base)}
    stuck = [entry for entry in changes if entry.path in moved and not applied([entry])]
    merged = applied([entry for entry in changes if entry not in stuck])
    return (merged, stuck) if merged else (base, changes)


def _paths_of_people(mirror: Mirror, work: list[Commit]) -> frozenset[str]:
    theirs = (commit for commit in work if not commit.own and len(commit.parents) == 1)
    return frozenset(e.path for c in theirs for e in mirror.changes(c.parents[0], c.id))

"""The commits on an agent's branch: whose they are, and which round each came from."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..agents.branch import carry_over, replay, without_hold
from ..build.placing import without_checks
from ..errors import ConfigError, TenetError
from ..records import Plan, Round
from ..text import listing, one_line
from ..workspace.git.mirror import FIXED_DATE, Mirror
from ..workspace.git.repository import EMAIL, nul_split


@dataclass(frozen=True)
class Commit:
    id: str
    parents: int
    email: str
    person: str
    message: str

    @property
    def own(self) -> bool:
        return self.email == EMAIL

    @property
    def subject(self) -> str:
        return one_line(self.message.partition("\n")[0])

    @property
    def fingerprint(self) -> str:
        """A replay keeps the message, which has the round's figures in it."""
        return hashlib.sha256(self.message.strip().encode()).hexdigest()[:16]


def commits(mirror: Mirror, base: str, head: str) -> list[Commit]:
    """Oldest first."""
    layout = "--format=%H%n%P%n%ce%n%an%n%B"
    log = mirror.raw("log", "-z", "--reverse", "--topo-order", layout, f"{base}..{head}")
    rows = (row.split("\n", 4) for row in nul_split(log.decode(errors="replace")))
    return [Commit(id, len(parents.split()), *rest) for id, parents, *rest in rows]


def people(mirror: Mirror, base: str, head: str) -> str:
    """Who besides Tenet has commits there. Empty if nobody has."""
    others = (c.person or "a person" for c in commits(mirror, base, head) if not c.own)
    return listing(list(dict.fromkeys(others)))


def merge_base(mirror: Mirror, one: str, other: str) -> str:
    """Empty where they share no history."""
    return mirror.git("merge-base", one, other, ok=(0, 1))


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


def onto(mirror: Mirror, old_base: str, tip: str, base: str) -> tuple[str, tuple[str, ...]]:
    """The work from `old_base` to `tip` on `base`, and notes on what that took."""
    tip = bare(mirror, old_base, tip)
    if names := people(mirror, old_base, tip):
        if start := carry_over(mirror, tip, base):
            return start, (f"Tenet built on the commits by {names}, and left them as they are.",)
        raise TenetError(
            f"The branch conflicts with today's base and has commits by {names}, so Tenet stands "
            "back. Resolve the conflict, or close the pull request."
        )
    if old_base == base:
        return tip, ()
    notes = []
    for commit in commits(mirror, old_base, tip):
        if not (replayed := replay(mirror, [commit.id], base)):
            notes.append(f"Left out, as it conflicts with today's base: {commit.subject}")
        base = replayed or base
    return base, tuple(notes)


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
    if names := people(mirror, dropped.id, tip):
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
    own = [commit for commit in found if commit.own and commit.parents == 1]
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

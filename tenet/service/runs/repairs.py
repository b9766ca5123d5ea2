"""Planning a repair: where a rebase or a fix starts, and how many rounds the coder gets."""

from dataclasses import dataclass, replace

from ...errors import ConfigError
from ...publish.branch import Branch
from ...publish.conflicts import find_conflict
from ...publish.lineage import merge_commit
from ...records import Action, FailedCheck
from ...store import repairs
from ..repos.red_ci import RedCi
from .queued import QueuedRun

ATTEMPTS = 2  # in one run: the second is told why the first was refused
PROBLEMS = {Action.REBASE: "It conflicts with the base.", Action.FIX: "Its checks fail."}


@dataclass(frozen=True)
class AmendmentStart:
    branch: Branch
    rounds: int = 0
    failures: tuple[FailedCheck, ...] = ()


def rebase_start(run: QueuedRun) -> AmendmentStart:
    """A gain that waits unpushed gets no rounds: the agent's next run adds to what is left."""
    served, offer = run.served, run.pipeline.steered_offer()
    mirror, tip = served.mirror, served.tip_of(offer.branch)
    history = run.log.history(offer.agent, served.default_branch)
    if not (
        offer.number and tip and (conflict := find_conflict(mirror, served.base, tip, history))
    ):
        return AmendmentStart(run.pipeline.branch(offer.agent))
    rounds = _rounds(run, offer.number)
    if conflict.people:
        start = merge_commit(mirror, mirror.tree_of(conflict.merged), conflict.tip, served.base)
        note = f"Tenet merged the base in, and did not rewrite the commits by {conflict.people}."
        return AmendmentStart(Branch(offer.branch, tip, start, (note,)), rounds)
    branch = run.pipeline.branch(offer.agent)
    notes = tuple(note for note in branch.notes if note not in conflict.left_out)
    return AmendmentStart(replace(branch, notes=notes), rounds)


def fix_start(run: QueuedRun, branch: Branch) -> AmendmentStart:
    offer = run.pipeline.steered_offer()
    assert branch.tip and offer.number, "a fix is for an open pull request"
    ci = RedCi(run.served, offer, branch.tip)
    if ci.refusal:
        raise ConfigError(ci.refusal)
    if not (failing := ci.failing(asked=not run.request.is_upkeep)):
        raise ConfigError(
            f"No check fails on {branch.tip[:12]}, unless it fails on "
            f"{run.served.default_branch} too, so there is nothing to mend."
        )
    return AmendmentStart(branch, _rounds(run, offer.number), ci.reports(failing))


def _rounds(run: QueuedRun, pull: int) -> int:
    """Raises ConfigError where nobody asked, and Tenet may not spend by itself."""
    if not run.request.is_upkeep:
        return ATTEMPTS
    problem = PROBLEMS[run.action]
    if not run.served.preferences.repair_pulls:
        raise ConfigError(f"{problem} Repairs that nobody asks for are turned off in the settings.")
    if (left := run.served.query(repairs.attempts_left, pull, run.action)) <= 0:
        most = repairs.MOST_ATTEMPTS[run.action]
        raise ConfigError(f"{problem} Tenet has used the {most} attempts that it makes unasked.")
    return min(ATTEMPTS, left)

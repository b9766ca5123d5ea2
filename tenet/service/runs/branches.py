"""The branch of a queued run, and the commit that it starts from."""

from dataclasses import replace

from ...errors import ConfigError
from ...publish.branch import Branch, branch_names
from ...publish.commits import onto
from ...publish.lineage import lineage
from ...store.offers import Offer, OfferState
from ...workspace.git.commits import commits, merge_base, people
from ..repos.served import ServedRepo
from .todays_rules import history, holds_purged


def on_todays_base(served: ServedRepo, agent: str, offer: Offer | None) -> Branch:
    """The agent's branch, with whatever it has offered so far carried over."""
    if offer and offer.state is OfferState.OPEN:
        return _carried_over(served, agent, offer.branch)
    branch = _first_usable(served, agent)
    if offer is None:
        return branch
    # The gain that waits goes on top of whatever has come onto the branch since.
    start, notes = onto(served.mirror, offer.base, offer.head, branch.start, history(served, agent))
    return replace(branch, start=start, notes=tuple(dict.fromkeys((*branch.notes, *notes))))


def tip_and_fork(served: ServedRepo, name: str) -> tuple[str, str]:
    """Where a branch stands, and where it left the default branch."""
    tip = served.tip_of(name)
    if not (tip and (fork := merge_base(served.mirror, tip, served.base))):
        raise ConfigError(f"{name} shares no history with {served.default_branch}. Delete it.")
    return tip, fork


def _carried_over(served: ServedRepo, agent: str, name: str) -> Branch:
    tip = served.tip_of(name)
    # After a force-push the two may share no history at all.
    purged = tip and holds_purged(served, agent, tip)
    tip, fork = (tip, served.base) if tip and purged else tip_and_fork(served, name)
    return Branch(name, tip, *onto(served.mirror, fork, tip, served.base, history(served, agent)))


def _first_usable(served: ServedRepo, agent: str) -> Branch:
    """After a merge or a refusal a branch starts again, unless that would lose people's commits."""
    notes: tuple[str, ...] = ()
    for name in branch_names(agent):
        if (tip := served.tip_of(name)) is None:
            return Branch(name, None, served.base, notes, settled=True)
        if (pull := served.pull_of(name)) is None or pull.is_open:
            return _carried_over(served, agent, name)
        merged = pull.merged_at and served.mirror.resolve(pull.head.sha)
        if merged:
            names = people(commits(served.mirror, merged, tip))
        else:
            names = lineage(served.mirror, served.base, tip, history(served, agent)).people
        if not names:
            return Branch(name, tip, served.base, notes, settled=True)
        notes += (f"{name} has unmerged commits by {names}, so Tenet left it as it is.",)
    raise AssertionError("the names never end")

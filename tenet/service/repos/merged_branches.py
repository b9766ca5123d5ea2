"""Deleting the branch of a pull request of Tenet's once it is merged."""

import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from sqlalchemy.orm import Session

from ...errors import TenetError
from ...github.client import Unavailable
from ...github.markdown import render
from ...github.writes.replies import Comment
from ...run.model_recipe import RUN_NAME
from ...stop import Stop
from ...store import leases, offers, setup_pull
from ...store.leases import Lease
from ...store.queue import outbox, tickets
from .served import ServedRepo

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class MergedBranch:
    name: str
    commit: str
    pull: int
    agent: str  # whose runs push to it
    mark_done: Callable[[Session], object]


def delete_merged_branches(served: ServedRepo) -> None:
    """Under the agent's lease, so that no run plans on a branch that is about to go."""
    for branch in list(_merged_branches(served)):
        if branch.agent.lower() in served.query(tickets.busy_agents):
            continue  # this is called again when the run ends
        with (
            suppress(leases.Busy),
            leases.hold(served.store, served.id, branch.agent, Stop()) as it,
        ):
            _delete_unless_used(served, it, branch)
            with it.write() as session:
                branch.mark_done(session)


def _merged_branches(served: ServedRepo) -> Iterator[MergedBranch]:
    for offer in served.query(offers.with_branch_to_delete):
        assert offer.number, "only a pull request is merged"
        amend = partial(offers.amend, offer=offer, to_delete="")
        yield MergedBranch(offer.branch, offer.to_delete, offer.number, offer.agent, amend)
    if (setup := served.query(setup_pull.find)) and setup.to_delete:
        save = partial(setup_pull.save, repository_id=served.id, pull=setup.replace(to_delete=""))
        yield MergedBranch(setup_pull.BRANCH, setup.to_delete, setup.number, RUN_NAME, save)


def _delete_unless_used(served: ServedRepo, lease: Lease, branch: MergedBranch) -> None:
    served.fetch()
    if served.tip_of(branch.name) != branch.commit or served.query(offers.live, branch.agent):
        return
    # Deleting a branch closes the open pull requests from it and into it.
    if any(pull.is_open for pull in served.pulls_of(branch.name)):
        return
    if any(served.repo.github.get_pulls(state="open", base=branch.name)):
        return
    try:
        served.push("", branch.name, branch.commit, lease.renew)  # pushing nothing deletes
    except Unavailable:
        raise
    except TenetError as error:  # a rule protects it, or somebody has just pushed
        log.warning("%s is not deleted: %s", branch.name, error)
        message = f"{branch.name} was not deleted after the merge. {error}"
        body = render("refused_write.md", message=message, page="")
        comment = Comment(issue=branch.pull, name="not-deleted", body=body)
        with lease.write() as session:
            outbox.put(session, served.id, [comment])

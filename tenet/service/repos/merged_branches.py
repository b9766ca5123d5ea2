"""Deleting the branch of a pull request of Tenet's once it is merged."""

import logging
from contextlib import suppress

from ...errors import TenetError
from ...github.client import Unavailable
from ...github.markdown import render
from ...github.writes.replies import Comment
from ...stop import Stop
from ...store import leases, offers
from ...store.leases import Lease
from ...store.offers import Offer
from ...store.queue import outbox, tickets
from .served import ServedRepo

log = logging.getLogger(__name__)


def delete_merged_branches(served: ServedRepo) -> None:
    """Under the agent's lease, so that no run plans on a branch that is about to go."""
    for offer in served.query(offers.with_branch_to_delete):
        asked = served.query(tickets.unfinished).values()
        if offer.agent.lower() in {request.agent.lower() for request in asked}:
            continue  # this is called again when the run ends
        with suppress(leases.Busy), leases.hold(served.store, served.id, offer.agent, Stop()) as it:
            _delete_unless_used(served, it, offer)
            with it.write() as session:
                offers.amend(session, offer, to_delete="")


def _delete_unless_used(served: ServedRepo, lease: Lease, offer: Offer) -> None:
    served.fetch()
    if served.tip_of(offer.branch) != offer.to_delete or served.query(offers.live, offer.agent):
        return
    # Deleting a branch closes the open pull requests from it and into it.
    if any(pull.is_open for pull in served.pulls_of(offer.branch)):
        return
    if any(served.repo.github.get_pulls(state="open", base=offer.branch)):
        return
    try:
        served.push("", offer.branch, offer.to_delete, lease.renew)  # pushing nothing deletes
    except Unavailable:
        raise
    except TenetError as error:  # a rule protects it, or somebody has just pushed
        log.warning("%s is not deleted: %s", offer.branch, error)
        _tell(served, lease, offer, f"{offer.branch} was not deleted after the merge. {error}")


def _tell(served: ServedRepo, lease: Lease, offer: Offer, message: str) -> None:
    assert offer.number, "only a pull request is merged"
    body = render("refused_write.md", message=message, page="")
    with lease.write() as session:
        outbox.put(session, served.id, [Comment(issue=offer.number, name="not-deleted", body=body)])

"""Keeping each stored offer in step with its pull request on GitHub."""

from sqlalchemy.orm import Session

from ...github import pulls
from ...github.client import Repo
from ...github.pulls import Pull
from ...store import offers
from ...store.offers import Offer, OfferState
from .served import ServedRepo

Changes = dict[str, object]  # new values for fields of an offer


def live_offer(served: ServedRepo, agent: str) -> tuple[Offer | None, Pull | None]:
    """An agent's live offer and its pull request. GitHub is asked, as a webhook may be lost."""
    offer = served.query(offers.live, agent) or _reopened(served, agent)
    if offer is None or offer.state is not OfferState.OPEN:
        return offer, None
    pull = served.pull_of(offer.branch)
    if pull and pull.number > offer.after:
        changed = changes(served.repo, offer, pull)
    else:  # it is yet to be opened, unless its branch was deleted first
        pull, changed = None, {} if served.tip_of(offer.branch) else {"state": OfferState.WITHDRAWN}
    with served.service.store.write() as session:
        offer = apply(session, offer, changed)
    return (offer, pull) if offer.state is OfferState.OPEN else (None, None)


def changes(repo: Repo, offer: Offer, pull: Pull) -> Changes:
    """What the state of its pull request means for an offer."""
    if pull.is_open or pull.merged_at:
        return {
            "number": pull.number,
            "state": OfferState.OPEN if pull.is_open else OfferState.MERGED,
        }
    if offer.state is OfferState.WITHDRAWN:
        return {}
    # Subjects that an outsider may have steered stay out of briefs whose CI is not held.
    subjects = () if offer.held or offer.outsider else offer.subjects
    remarks = (f"A maintainer said: {remark}" for remark in pulls.remarks(repo, pull.number))
    return {"number": pull.number, "state": OfferState.CLOSED, "lessons": (*subjects, *remarks)}


def apply(session: Session, offer: Offer, changed: Changes) -> Offer:
    """Write only what differs: the offer may have ended since it was read."""
    news = {name: value for name, value in changed.items() if getattr(offer, name) != value}
    return offers.amend(session, offer, **news)


def is_retargeted(served: ServedRepo, offer: Offer, pull: Pull) -> bool:
    """Whether a person changed its base. GitHub does too, where the default branch is renamed."""
    return pull.base.ref != offer.base_branch and pull.base.ref != served.default_branch


def _reopened(served: ServedRepo, agent: str) -> Offer | None:
    closed = served.query(offers.find, [OfferState.CLOSED], agent)
    pull = served.pull_of(closed[0].branch) if closed else None
    for offer in closed:
        if pull and pull.is_open and pull.number == offer.number:
            with served.service.store.write() as session:
                return offers.amend(session, offer, state=OfferState.OPEN)
    return None

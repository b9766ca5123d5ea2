"""What an agent has offered, and what became of it.

GitHub has the last word. A webhook may be lost, and a CI job starts with no stored offer at all.
"""

from collections.abc import Iterator, Mapping, Sequence

from sqlalchemy.orm import Session

from ..github import issues, pulls
from ..github.client import Repo
from ..github.pulls import Pull
from ..store import offers
from ..store.offers import Offer, OfferState
from ..workspace.git.commits import merge_base
from ..workspace.git.mirror import Mirror
from .branch import branch_names
from .commits import patch_id
from .destination import BaseCommit, Destination
from .pull_request import HELD_LINE, TRUSTED_TASK, stays_draft, with_commits
from .repair_text import WITHDRAWN

CLOSED_PULLS_RECALLED = 3  # in a brief; the patches of all are refused
Changes = dict[str, object]  # new values for fields of an offer


def live_offer(destination: Destination, agent: str) -> tuple[Offer | None, Pull | None]:
    """An agent's stored live offer, brought up to date, and its pull request."""
    offer = destination.query(offers.live, agent) or _reopened(destination, agent)
    if offer is None or offer.state is not OfferState.OPEN:
        return offer, None
    pull = destination.pull_of(offer.branch)
    if pull and pull.number > offer.after:
        changed = changes(destination.repo, offer, pull)
    else:  # it is yet to be opened, unless its branch was deleted first
        pull = None
        changed = {} if destination.tip_of(offer.branch) else {"state": OfferState.WITHDRAWN}
    with destination.store.write() as session:
        offer = apply(session, offer, changed)
    return (offer, pull) if offer.state is OfferState.OPEN else (None, None)


def changes(repo: Repo, offer: Offer, pull: Pull) -> Changes:
    """What the state of its pull request means for an offer."""
    if pull.is_open:
        return {"number": pull.number, "state": OfferState.OPEN}
    if pull.merged_at:
        is_news = offer.state is not OfferState.MERGED
        merged: Changes = {"number": pull.number, "state": OfferState.MERGED}
        return merged | ({"to_delete": pull.head.sha} if is_news else {})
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


def is_retargeted(offer: Offer, pull: Pull, base_branch: str) -> bool:
    """Whether a person changed its base. GitHub does too, where the default branch is renamed."""
    return pull.base.ref not in (offer.base_branch, base_branch)


def pulls_of_agent(destination: Destination, agent: str) -> Iterator[Pull]:
    for name in branch_names(agent):
        found = destination.pulls_of(name)
        if not (found or destination.tip_of(name)):
            return
        yield from found


def offer_from(pull: Pull, agent: str, base: BaseCommit) -> Offer:
    """An unsaved offer for a pull request that was opened from another TENET_HOME."""
    body = pull.body or ""
    return Offer(
        agent=agent,
        branch=pull.head.ref,
        state=OfferState.OPEN,
        run_id=0,
        base=base.commit,
        base_branch=base.branch,
        head=pull.head.sha,
        tip=pull.head.sha,
        number=pull.number,
        after=pull.number - 1,
        outsider=TRUSTED_TASK not in body,
        held=bool(HELD_LINE.search(body)),
        draft=stays_draft(body),
    )


def past_offers(destination: Destination, agent: str, base: BaseCommit) -> list[Offer]:
    """The stored offers, and the closed pull requests that they don't cover. Newest first."""
    found = {pull.number: pull for pull in pulls_of_agent(destination, agent)}
    stored = destination.query(offers.find, list(OfferState), agent)
    closed = [pull for pull in found.values() if not (pull.is_open or pull.merged_at)]
    lifted = found.keys() - {pull.number for pull in closed}
    known = [o for o in stored if not (o.state is OfferState.CLOSED and o.number in lifted)]
    covered = {(o.number, o.tip) for o in known if o.state not in offers.LIVE}
    for pull in sorted(closed, key=lambda pull: -pull.number)[: offers.REMEMBERED]:
        if (pull.number, pull.head.sha) not in covered and not _withdrawn(destination.repo, pull):
            known.append(_closed_offer(destination, pull, agent, base))
    return sorted(known, key=lambda offer: -(offer.number or 0))


def recently_closed(past: Sequence[Offer]) -> list[Offer]:
    """The offers whose lessons go into a brief, one for each pull request."""
    closed: dict[int | None, Offer] = {}
    for offer in past:
        if offer.state is OfferState.CLOSED:
            closed.setdefault(offer.number, offer)
    return list(closed.values())[:CLOSED_PULLS_RECALLED]


def refused_patches(past: Sequence[Offer]) -> dict[str, str]:
    """Why each change was turned down, by its patch id."""
    refused = {patch: "a maintainer dropped this change" for o in past for patch in o.dropped}
    for offer in past:
        if offer.state is OfferState.CLOSED:
            why = f"a maintainer closed pull request {offer.number}, which had this change"
            refused |= dict.fromkeys(offer.patches, why)
    return refused


def veto(mirror: Mirror, refused: Mapping[str, str], base: str, parent: str, commit: str) -> str:
    """Why a round's change, or the whole branch with it, was turned down. Empty if it was not."""
    patches = (patch_id(mirror, old, commit) for old in ({parent, base} if refused else ()))
    return next((refused[patch] for patch in patches if patch in refused), "")


def _closed_offer(destination: Destination, pull: Pull, agent: str, base: BaseCommit) -> Offer:
    mirror, offer = destination.mirror, offer_from(pull, agent, base)
    if head := destination.head_of(pull):
        fork = merge_base(mirror, head, base.commit) or base.commit
        offer = with_commits(mirror, offer.replace(base=fork))
    return offer.replace(**changes(destination.repo, offer, pull))


def _withdrawn(repo: Repo, pull: Pull) -> bool:
    """Whether the app closed it, which is no maintainer's refusal."""
    said = issues.comments(repo, pull.number)
    return any(c.user and c.user.is_bot and WITHDRAWN.match(c.text) for c in said)


def _reopened(destination: Destination, agent: str) -> Offer | None:
    closed = destination.query(offers.find, [OfferState.CLOSED], agent)
    pull = destination.pull_of(closed[0].branch) if closed else None
    for offer in closed:
        if pull and pull.is_open and pull.number == offer.number:
            with destination.store.write() as session:
                return offers.amend(session, offer, state=OfferState.OPEN)
    return None

"""A push runs CI with the repository's secrets, so code that an outsider's text led to waits.

The branch then ends in an empty commit for which GitHub starts no CI, until a writer releases it.
"""

from collections.abc import Callable

from ..errors import ConfigError
from ..github.pulls import Pull
from ..github.writes.pull import PullRequest, listed_head
from ..github.writes.replies import ReplyTarget
from ..records import Plan, Result
from ..store import offers
from ..store.offers import Offer
from ..store.runs import RunLog
from ..store.tables import RunRow
from .commits import builds_on_branch, with_hold, without_hold
from .destination import Destination
from .pull_request import HELD_LINE, Publication, check_run, describe, stays_draft

REASON = "CI is held until a maintainer has read the change and released it."


class NotHeld(ConfigError):
    """There is no hold to release."""


def is_needed(destination: Destination, log: RunLog, plan: Plan) -> bool:
    # The branch itself shows a hold, whatever has become of the run that pushed it.
    mirror, tip = destination.mirror, plan.branch_tip
    if tip and builds_on_branch(mirror, plan) and without_hold(mirror, tip) != tip:
        return True
    return destination.preferences.hold_ci or from_outside(log)


def from_outside(log: RunLog) -> bool:
    """Whether an outsider's text led to code: a build's checks, or a kept round.

    That includes the earlier runs whose undelivered rounds this one took up.
    """
    while True:
        request = log.request()
        if request.steer.outsider and (request.from_spec or any(r.commit for r in log.rounds())):
            return True
        if (previous := log.previous()) is None:
            return False
        if (result := previous.result()) and not (result.unconfirmed or previous.failed()):
            return False
        log = previous


def has_outsiders_spec(log: RunLog | None) -> bool:
    """A local build leaves its agent file in the checkout, so later runs have the same spec."""
    while log and not log.request().from_spec:
        log = log.previous()
    return bool(log and log.request().steer.outsider)


def without_reason(result: Result) -> Result:
    """The result as it is apart from the hold, which a pull request shows in a line of its own."""
    if REASON not in result.draft_reasons:
        return result
    others = tuple(reason for reason in result.draft_reasons if reason != REASON)
    return result.replace(draft=bool(others), draft_reasons=others)


def release(
    destination: Destination,
    branch: str,
    seen: str,
    reply_to: ReplyTarget,
    before_push: Callable[[], object] = lambda: None,
) -> Publication:
    """Take the hold off, so that CI runs on the measured commit. `seen` is what the writer read."""
    mirror, pull = destination.mirror, destination.pull_of(branch)
    if not (pull and pull.is_open and (tip := destination.head_of(pull))):
        raise ConfigError(f"{branch} has no open pull request.")
    head, offer = without_hold(mirror, tip), destination.query(offers.of_pull, branch, pull.number)
    if head == tip and not (HELD_LINE.search(pull.body or "") or (offer and offer.held)):
        raise NotHeld("CI is not held on this pull request.")
    # An attempt that was killed may have taken off the very commit that the writer saw.
    hold = offer.tip if offer and offer.head == head else with_hold(mirror, head)
    if not (seen and any(c.startswith(seen) for c in (tip, head, hold))):
        raise ConfigError(f"{branch} has changed since {seen[:12]}. Read the new commits first.")
    if head != tip:  # otherwise a person has pushed, which started CI
        destination.push(head, branch, tip, before_push)
    offer = offer and offer.replace(held=False, tip=offer.head)
    recorded = _release_result(destination, offer) if offer else None
    ready = {"ready": True, "said": "CI is released.", "former_base": ""}
    if not (offer and recorded and offer.head == head):
        return Publication([_as_it_stands(pull, head, offer, reply_to).replace(**ready)], offer)
    plan, result = recorded
    write = describe(destination, plan, result, offer, reply_to).replace(**ready)
    return Publication([write, check_run(write, result, reply_to, head)], offer)


def _release_result(destination: Destination, offer: Offer) -> tuple[Plan, Result]:
    """Take the hold out of the stored result of the run that measured the offer."""
    with destination.store.write() as session:
        run = session.get_one(RunRow, offer.run_id)
        result = without_reason(Result.model_validate(run.result))
        run.result = result.model_dump(mode="json")
        return Plan.model_validate(run.plan), result


def _as_it_stands(pull: Pull, head: str, offer: Offer | None, reply_to: ReplyTarget) -> PullRequest:
    """The pull request without its line about the hold, where no stored run describes `head`."""
    body = pull.body or ""
    text = body.partition("\n")[2] if body.startswith("<!-- tenet:pull:") else body
    return PullRequest(
        branch=pull.head.ref,
        head=head,
        base_branch=pull.base.ref,
        title=pull.title,
        body=HELD_LINE.sub("", text, count=1),
        scorecard="",
        draft=offer.draft if offer and offer.head == listed_head(body) else stays_draft(body),
        reply_to=reply_to,
    )

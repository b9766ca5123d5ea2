"""A push runs CI with the repository's secrets, so some code waits for a writer's `/tenet ci`."""

from ...agents.branch import without_hold
from ...errors import ConfigError
from ...github import publish
from ...github.writes.asker import Asker
from ...records import Plan
from ...steer.commits import builds_on_branch
from ...store.runs import RunLog
from . import pull_request
from .queued import Ending, QueuedRun


def is_needed(run: QueuedRun, plan: Plan) -> bool:
    mirror, tip = run.served.mirror, plan.branch_tip
    if run.served.preferences.hold_ci:
        return True
    # The branch itself shows a hold, whatever has become of the offer that it was pushed for.
    if tip and builds_on_branch(mirror, plan) and without_hold(mirror, tip) != tip:
        return True
    return from_outside(run.log)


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


def release(run: QueuedRun, asker: Asker) -> Ending:
    """Take the holding commit off, so that CI runs on the very commit that was measured."""
    served, offer = run.served, run.steered_offer()
    if not offer.held:
        return Ending(asker.progress("CI is not held on this pull request."))
    plan, result = run.log_of(offer).plan(), run.log_of(offer).result()
    assert plan and result, "an offer comes from a finished run"
    seen, tip = run.request.steer.head, served.tip_of(offer.branch)
    taken_off = seen == offer.tip and tip == offer.head  # by an attempt that was killed
    if tip != seen and not taken_off:
        raise ConfigError("The branch has changed since you asked. Read the new commits first.")
    if tip == offer.tip:  # otherwise a person has pushed, which started CI
        pull_request.push(run, plan.but(branch_tip=tip), result, result.head)
    offer = offer.but(held=False, tip=offer.head)
    asker = asker.but(page=served.service.run_url(served.row, offer.run_id))
    pull = pull_request.describe(served, plan, result, offer, asker)
    pull = pull.but(ready=True, said="CI is released.", former_base="")
    return Ending([pull, publish.check_run(pull, result, asker, offer.tip)], offer)

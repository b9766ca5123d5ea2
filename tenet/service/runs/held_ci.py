"""Held CI in the service, where a writer's `/tenet ci` releases it."""

from ...errors import ConfigError
from ...github.writes.reply_target import ReplyTarget
from ...publish import ci_hold
from ...publish import pull_request as publish
from ...records import Plan
from . import pull_request
from .queued import Ending, QueuedRun


def is_needed(run: QueuedRun, plan: Plan) -> bool:
    return run.served.preferences.hold_ci or ci_hold.is_needed(run.log, run.served.mirror, plan)


def release(run: QueuedRun, reply_to: ReplyTarget) -> Ending:
    """Take the holding commit off, so that CI runs on the very commit that was measured."""
    served, offer = run.served, run.steered_offer()
    if not offer.held:
        return Ending(reply_to.progress("CI is not held on this pull request."))
    plan, result = run.log_of(offer).plan(), run.log_of(offer).result()
    assert plan and result, "an offer comes from a finished run"
    seen, tip = run.request.steer.head, served.tip_of(offer.branch)
    taken_off = seen == offer.tip and tip == offer.head  # by an attempt that was killed
    if tip != seen and not taken_off:
        raise ConfigError("The branch has changed since you asked. Read the new commits first.")
    if tip == offer.tip:  # otherwise a person has pushed, which started CI
        pull_request.push(run, plan.replace(branch_tip=tip), result, result.head)
    offer = offer.replace(held=False, tip=offer.head)
    reply_to = reply_to.replace(page=served.service.run_url(served.row, offer.run_id))
    pull = pull_request.describe(served, plan, result, offer, reply_to)
    pull = pull.replace(ready=True, said="CI is released.", former_base="")
    return Ending([pull, publish.check_run(pull, result, reply_to, offer.tip)], offer)

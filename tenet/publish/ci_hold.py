"""A push runs CI with the repository's secrets, so code that an outsider's text led to waits."""

from ..records import Plan
from ..store.runs import RunLog
from ..workspace.git.mirror import Mirror
from .branch import without_hold
from .commits import builds_on_branch


def is_needed(log: RunLog, mirror: Mirror, plan: Plan) -> bool:
    # The branch itself shows a hold, whatever has become of the run that pushed it.
    tip = plan.branch_tip
    if tip and builds_on_branch(mirror, plan) and without_hold(mirror, tip) != tip:
        return True
    return from_outside(log)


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

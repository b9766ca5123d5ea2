"""What every step of a queued run works with."""

from dataclasses import dataclass
from functools import cached_property

from ...github.writes.replies import ReplyTarget
from ...publish.destination import BaseCommit
from ...publish.pipeline import Pipeline
from ...records import Action, Request
from ...store.runs import RunLog
from ..repos.served import ServedRepo

NOBODY = ReplyTarget(name="nobody", quiet=True)  # every answer to it is an empty list of writes


@dataclass
class QueuedRun:
    served: ServedRepo
    log: RunLog
    request: Request
    asked_by: ReplyTarget | None

    @property
    def action(self) -> Action:
        return self.request.steer.action

    @cached_property
    def pipeline(self) -> Pipeline:
        base = BaseCommit(self.served.base, self.served.default_branch)
        return Pipeline(self.served, self.log, self.request, base)

    def reply_to(self) -> ReplyTarget:
        """The asker, with the run's page, and with its base and agent once those are planned."""
        page = self.served.service.run_url(self.served.row, self.log.run_id)
        plan = self.log.plan()
        planned = {"commit": plan.base, "agent": plan.agent.name} if plan else {}
        return (self.asked_by or NOBODY).replace(**planned, page=page)

"""A queued run, from wherever it stands to published. Every step can be taken again."""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property

from sqlalchemy.orm import Session

from ...agents.events import Progress
from ...agents.records import Plan, Request, Result, StopReason
from ...agents.run import run_agent
from ...config.models import Direction
from ...errors import ConfigError
from ...github import publish
from ...github.client import Unavailable
from ...github.writes.asker import Asker
from ...night.deadline import lower_priority
from ...night.learning.mining import mine_runs
from ...steer.action import Action
from ...steer.amend import Amendment
from ...steer.veto import Vetoed
from ...stop import Stop
from ...store import leases, offers, preferences, runs
from ...store.offers import State
from ...store.queue import errands, nights, outbox
from ...store.runs import RunLog
from ...store.tables import RepositoryRow, RunRow, TicketRow
from ...workspace.sandbox import check_sandbox
from ..context import Service
from ..repos.origins import fetch
from ..repos.served import Site
from . import stopping
from .force_push import replant
from .planning import AMENDS, Starter
from .progress import Reporter
from .publishing import Ending, Publisher, release
from .scoring import score

OPENING = "/opening"  # scheduled runs count the open pull requests and add theirs in turn


@dataclass
class Runner:
    service: Service
    log: RunLog
    repository: RepositoryRow
    request: Request
    asker: Asker | None

    @cached_property
    def site(self) -> Site:
        return Site(self.service, self.repository)

    def advance(self, stop: Stop) -> None:
        self._admit()
        fetch(self.site.mirror, self.site.origin)
        if self.asker and self.request.steer.action in (Action.CI, Action.SCORE):
            self._close(self._without_rounds(self.asker, stop))
            return
        result = self._result(stop)
        self._admit()
        plan, asker = self.log.plan(), self._asker()
        if plan and asker:
            self._publish(plan, self._explained(result), asker, stop)
            return
        if plan and result.branch:  # the demo's, which has nobody to answer
            self.site.mirror.unbundle(self.log.bundles())
            publish.push(self.site.mirror, self.site.origin.remote("write"), plan, result)
        self._close(Ending(publish.report(result, asker) if asker else []))

    def fail(self, message: str) -> None:
        """End the run for good, and say why."""
        result, action = self.log.result(), self.request.steer.action
        with self.log.lease.write() as session:
            runs.abandon(session, self.log.run_id, message)
        what = f"run {self.request.agent}" if action is Action.RUN else f"do /tenet {action}"
        title = f"Tenet could not {f'publish {self.request.agent}' if result else what}"
        plan, asker = self.log.plan(), self._asker()
        told = "\n".join([message, *(self._hints(plan) if plan and not result else ())])
        self._close(Ending(asker.failed(title, told) if asker else []), message)

    def halt(self, why: str) -> None:
        with self.log.lease.write() as session:
            stopping.end(session, session.get_one(TicketRow, self.log.run_id), why)
            mine_runs(session, self.repository.id, [self.log.run_id])

    def _admit(self) -> None:
        """A run that has begun goes on under a pause, so that what it has won is delivered."""
        with self.service.store.read() as session:
            halt = session.get_one(TicketRow, self.log.run_id).halt
            refusal = stopping.refusal(session, self.repository.id, self.request.agent)
        if halt:
            raise stopping.Halted(halt)
        if refusal and not (self.log.plan() or self.log.result()):
            raise ConfigError(refusal)

    def _result(self, stop: Stop) -> Result:
        """On a base that the default branch still has."""
        while True:
            replant(self.log, self.site.mirror)
            if result := self.log.result():
                return result
            if self._run(stop).branch:
                fetch(self.site.mirror, self.site.origin)

    def _run(self, stop: Stop) -> Result:
        check_sandbox(self.service.settings.home)
        if self.request.shift:
            lower_priority()
        reporter, mirror = Reporter(self.service, self.log, self._asker(), stop), self.site.mirror
        host = self.service.host_for(self.repository)
        starter = Starter(self.site, self.log, self.request)
        if self.log.plan() is None and (ended := starter.plan(host, reporter, stop)):
            return ended
        plan, steer = self.log.plan(), self.request.steer
        assert plan, "the starter made one"
        reporter.show()
        if steer.action in AMENDS:
            earlier = RunLog(self.log.lease, starter.required().run_id).result()
            assert earlier, "an offer comes from a finished run"
            return Amendment(self.log, plan, steer, earlier, host, reporter, stop).run(mirror)
        refused = self._refused()
        return run_agent(
            self.log, mirror, host, reporter, stop, lambda c: Vetoed(c, mirror, plan.base, refused)
        )

    def _refused(self) -> dict[str, str]:
        with self.service.store.read() as session:
            known = offers.find(session, self.repository.id, list(State), self.request.agent)
        closed = [offer for offer in known if offer.state is State.CLOSED]
        said = "a maintainer closed pull request {}, which had this change"
        dropped = {patch: "a maintainer dropped this change" for o in known for patch in o.dropped}
        return dropped | {patch: said.format(o.number) for o in closed for patch in o.patches}

    def _publish(self, plan: Plan, result: Result, asker: Asker, stop: Stop) -> None:
        site = Site(self.service, self.repository)
        publisher = Publisher(site, self.log, self.request, asker, plan, result)
        with ExitStack() as turn:
            if result.branch and publisher.scheduled:
                try:
                    turn.enter_context(
                        leases.hold(self.service.store, self.repository.id, OPENING, stop)
                    )
                except leases.Busy:
                    raise Unavailable("Another scheduled run is being published.") from None
            self._close(publisher.publish())

    def _without_rounds(self, asker: Asker, stop: Stop) -> Ending:
        steer, reporter = self.request.steer, Reporter(self.service, self.log, None, stop)
        if steer.action is Action.CI:
            offer = Starter(self.site, self.log, self.request).required()
            ending = release(self.site, self.log, offer, steer.head, asker)
        else:
            check_sandbox(self.service.settings.home)
            with stop.allowed():
                ending = Ending(
                    score(self.site, self.log.lease, steer, asker, lambda t: reporter(Progress(t)))
                )
        result = Result(
            agent=self.request.agent,
            metric="",
            direction=Direction.MAXIMIZE,
            stop_reason=StopReason.ROUNDS,
            message=f"/tenet {steer.action} is answered on pull request {steer.pull}.",
            base=steer.head,
            head=steer.head,
        )
        self.log.finish(result)
        return ending

    def _explained(self, result: Result) -> Result:
        """A failure before the first round shows only its message."""
        if result.stop_reason is not StopReason.ERROR or result.rounds or result.branch:
            return result
        told = "\n".join([result.message, *self.site.submodules(result.base)])
        return result.model_copy(update={"message": told})

    def _hints(self, plan: Plan) -> list[str]:
        return [note for note in plan.notes if note.startswith("Submodules")]

    def _asker(self) -> Asker | None:
        plan, page = self.log.plan(), self.service.run_url(self.repository, self.log.run_id)
        known = {"commit": plan.base, "agent": plan.agent.name} if plan else {}
        return self.asker and self.asker.model_copy(update=known | {"page": page})

    def _needs_tending(self, session: Session) -> bool:
        """Tending passes over a running agent, so a cue that came meanwhile is repeated."""
        id, run = self.repository.id, session.get_one(RunRow, self.log.run_id)
        errand = errands.find(session, id, errands.Errand.UPDATE_PULLS)
        cued = errand and errand.asked_at >= run.created_at
        merges = preferences.of_repository(session, id).auto_merge
        return bool(cued or merges or offers.find(session, id, [State.READY]))

    def _close(self, ending: Ending, problem: str = "") -> None:
        with self.log.lease.write() as session:
            if ending.offer:
                offers.save(session, self.repository.id, ending.offer)
            outbox.put(session, self.repository.id, ending.writes)
            session.get_one(TicketRow, self.log.run_id).close(problem)
            mine_runs(session, self.repository.id, [self.log.run_id])
            if self._needs_tending(session):
                errands.add(session, self.repository.id, errands.Errand.UPDATE_PULLS)
            if self.request.shift:
                nights.wake(session, self.request.shift.night)

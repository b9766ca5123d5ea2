"""One run of a night, without a repository: its rows, its guidance and its model."""

import time

from tenet.model.client import Model
from tenet.night import nights
from tenet.night.config import NightTable
from tenet.night.guidance import guidance_for
from tenet.night.nights import Night, NightRequest, PlannedRun
from tenet.night.planner import CandidateAgent
from tenet.records import NightContext, Request
from tenet.settings import Settings
from tenet.store import leases, repositories, runs
from tenet.store.ledger import Ledger
from tenet.store.runs import RunLog


class NightRun:
    def __init__(self, store, claude, name, rounds=5, **table):
        self.store, self.settings = store, Settings(**claude.env)
        night = Night(order=NightRequest(), config=NightTable(**table), rounds=rounds)
        self.deadline = night.deadline = time.time() + night.config.deadline_minutes * 60
        with store.write() as session:
            self.repository = repositories.register(session, name, name).id
            id = nights.add(session, self.repository, night.order, queued=False)
            context = NightContext(
                night_id=id,
                deadline=night.deadline,
                caps=(night.cap(id),),
                position=0,
                batch=night.batch,
            )
            request = Request(agent="task", night_context=context)
            self.id = runs.create(session, self.repository, request).id
            planned = {"sign": 1, "budget_usd": 5, "rounds": rounds, "run_id": self.id}
            night.planned_runs = [PlannedRun(candidate=CandidateAgent("task", rounds), **planned)]
            nights.save(session, id, night)
        self.take_up()

    def take_up(self, **log_options):
        """As a new worker would, which knows only what is in SQL."""
        if hasattr(self, "log"):
            self.log.lease.expire_at(0)
        lease = leases.acquire(self.store, self.repository, "task")
        self.log, self.ledger = RunLog(lease, self.id, **log_options), Ledger(lease, self.id, 5)
        self.guidance = guidance_for(self.log)

    def model(self, name="claude-sonnet-5-6"):
        return Model(self.settings, self.ledger, name, batcher=self.guidance.batcher)

"""Runs and their rounds, stored so that any worker can resume a run."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from ..config.models import Direction
from ..records import Check, Plan, Request, Result, Round, StopReason
from .leases import Lease
from .ledger import saved_by, spent_by
from .tables import ChargeRow, CheckpointRow, Json, RoundRow, RunRow, RunStatus, StateRow, TicketRow

ROUNDS_RECALLED = 500
FIRST_CHECKS = "first-checks/{}"  # a key of `repository_state`, for each run of a build


def create(session: Session, repository_id: int, request: Request) -> RunRow:
    row = RunRow(
        repository_id=repository_id, agent=request.agent, request=request.model_dump(mode="json")
    )
    session.add(row)
    session.flush()
    return row


def newest_of(session: Session, repository_id: int, agent: str, most: int) -> Sequence[RunRow]:
    own = select(RunRow).filter_by(repository_id=repository_id, agent=agent)
    return session.scalars(own.order_by(RunRow.id.desc()).limit(most)).all()


def newest_run(session: Session, repository_id: int, agent: str) -> RunRow | None:
    return next(iter(newest_of(session, repository_id, agent, 1)), None)


def previous_of(session: Session, run: RunRow) -> RunRow | None:
    """Its agent's newest earlier run that had a plan."""
    same = select(RunRow).filter_by(repository_id=run.repository_id, agent=run.agent)
    earlier = same.where(RunRow.id < run.id, RunRow.plan.is_not(None))
    return session.scalar(earlier.order_by(RunRow.id.desc()).limit(1))


def request_of(session: Session, repository_id: int, run_id: int) -> Request:
    same = (RunRow.repository_id == repository_id, RunRow.id == run_id)
    return Request.model_validate(session.scalars(select(RunRow.request).where(*same)).one())


def rounds_asked(session: Session, run_id: int) -> int | None:
    return Request.model_validate(session.get_one(RunRow, run_id).request).rounds


def correct_costs(session: Session, charge_ids: Sequence[int]) -> None:
    """Bring the results up to date where these charges were settled after their runs had ended."""
    owners = select(ChargeRow.run_id).where(ChargeRow.id.in_(charge_ids))
    for run in session.scalars(select(RunRow).where(RunRow.id.in_(owners))):
        if run.result:
            spent, saved = spent_by(session, run.id), saved_by(session, run.id)
            run.result = run.result | {"cost_usd": round(spent, 6), "saved_usd": round(saved, 6)}


def abandon(session: Session, run_id: int, message: str) -> None:
    """End a run that can't go on, unless it has its result."""
    run = session.get_one(RunRow, run_id)
    if run.result:
        return
    plan, rounds = Plan.model_validate(run.plan) if run.plan else None, rounds_of(session, run_id)
    result = Result(
        agent=run.agent,
        metric=plan.agent.agent.metric if plan else "",
        direction=(plan and plan.agent.agent.direction) or Direction.MAXIMIZE,
        stop_reason=StopReason.ERROR,
        message=message,
        base=plan.base if plan else "",
        head=plan.start if plan else "",
        rounds=tuple(rounds),
        cost_usd=spent_by(session, run_id),
        saved_usd=saved_by(session, run_id),
        unconfirmed=any(round.commit for round in rounds),
    )
    finish(session, run, result)


def finish(session: Session, run: RunRow, result: Result) -> None:
    session.execute(delete(CheckpointRow).filter_by(run_id=run.id))
    run.result, run.status = result.model_dump(mode="json"), RunStatus.FINISHED
    run.finished_at = time.time()


def bundles_of(session: Session, run_id: int) -> list[bytes]:
    """Every commit that the run holds beyond its base, in order."""
    kept = select(RoundRow.bundle).where(RoundRow.run_id == run_id).order_by(RoundRow.number)
    return [b for b in (session.get_one(RunRow, run_id).bundle, *session.scalars(kept)) if b]


def rounds_of(session: Session, run_id: int) -> list[Round]:
    records = select(RoundRow.record).where(RoundRow.run_id == run_id).order_by(RoundRow.number)
    return [Round.model_validate(record) for record in session.scalars(records)]


def first_checks(session: Session, run: RunRow) -> list[Check]:
    """A build's checks as they stood before its first round."""
    stored = StateRow.get(session, run.repository_id, FIRST_CHECKS.format(run.id)) or {}
    return list(map(Check.model_validate, stored.get("checks", ())))


@dataclass(frozen=True)
class BranchHistory:
    """Commits from an agent's earlier plans. They tell a former base from a person's commits."""

    base_branch: str
    bases: frozenset[str] = frozenset()
    tips: frozenset[str] = frozenset()  # commits at which the agent's branch has stood


def history(session: Session, repository_id: int, agent: str, base_branch: str) -> BranchHistory:
    fields = (
        RunRow.plan[key].as_string() for key in ("base", "base_branch", "start", "branch_tip")
    )
    own = RunRow.repository_id == repository_id, func.lower(RunRow.agent) == agent.lower()
    bases, tips = set(), set()
    for base, branch, start, tip in session.execute(select(*fields).where(*own).distinct()):
        # A local build starts at HEAD, which may be Tenet's own branch.
        if base and base != tip and not branch.startswith("tenet/"):
            bases.add(base)
        tips |= {start, tip} - {base, None}
    return BranchHistory(base_branch, frozenset(bases), frozenset(tips))


@dataclass(frozen=True)
class RunLog:
    """One run's rows, written under its lease."""

    lease: Lease
    run_id: int
    hide: Callable[[Any], Any] = lambda value: value  # takes the service's secrets out

    def request(self) -> Request:
        with self.lease.store.read() as session:
            return Request.model_validate(session.get_one(RunRow, self.run_id).request)

    def plan(self) -> Plan | None:
        with self.lease.store.read() as session:
            stored = session.get_one(RunRow, self.run_id).plan
        return Plan.model_validate(stored) if stored else None

    def start(self, plan: Plan, bundle: bytes | None) -> None:
        with self.lease.write() as session:
            run = session.get_one(RunRow, self.run_id)
            run.plan, run.bundle = plan.model_dump(mode="json"), bundle
            run.agent, run.status = plan.agent.name, RunStatus.RUNNING

    def reopen(
        self, plan: Plan, bundle: bytes | None, rounds: list[tuple[Round, bytes | None]]
    ) -> None:
        """Replace the plan and these rounds, and forget the result."""
        with self.lease.write() as session:
            run = session.get_one(RunRow, self.run_id)
            run.plan, run.bundle = plan.model_dump(mode="json"), bundle
            run.result, run.status, run.finished_at = None, RunStatus.RUNNING, None
            for round, commits in rounds:
                row = session.get_one(RoundRow, (self.run_id, round.number))
                row.record, row.bundle = round.model_dump(mode="json"), commits

    def replace_commits(self, start: str, result: Result, bundle: bytes | None) -> None:
        """Give a finished run the new ids of its commits. `bundle` holds all of them."""
        with self.lease.write() as session:
            run = session.get_one(RunRow, self.run_id)
            run.plan = Plan.model_validate(run.plan).replace(start=start).model_dump(mode="json")
            run.result, run.bundle = result.model_dump(mode="json"), bundle
            for round in result.rounds:
                row = session.get_one(RoundRow, (self.run_id, round.number))
                row.record, row.bundle = round.model_dump(mode="json"), None

    def history(self, agent: str, base_branch: str) -> BranchHistory:
        with self.lease.store.read() as session:
            repository_id = session.get_one(RunRow, self.run_id).repository_id
            return history(session, repository_id, agent, base_branch)

    def rounds(self) -> list[Round]:
        with self.lease.store.read() as session:
            return rounds_of(session, self.run_id)

    def earlier_rounds(self, most: int) -> list[Round]:
        """The newest rounds of this agent's earlier runs, oldest first."""
        return [round for _, round in self._earlier(most, own=True)][::-1]

    def lessons(self, most: int) -> list[str]:
        """The supervisor's newest findings in the earlier runs of all agents here."""
        rounds = self._earlier(ROUNDS_RECALLED, own=False)
        texts = (f"{agent}: {each.text}" for agent, round in rounds for each in round.findings)
        return list(dict.fromkeys(texts))[:most]

    def _earlier(self, most: int, own: bool) -> list[tuple[str, Round]]:
        """Rounds of earlier runs with their agents, newest first."""
        with self.lease.store.read() as session:
            run = session.get_one(RunRow, self.run_id)
            query = select(RunRow.agent, RoundRow.record).join(RoundRow)
            query = query.where(RunRow.repository_id == run.repository_id, RunRow.id < run.id)
            if own:
                query = query.where(RunRow.agent == run.agent)
            # What was written under an outsider's task reaches only runs whose CI is held too.
            if not Request.model_validate(run.request).steer.outsider:
                query = query.where(RunRow.request["steer", "outsider"].as_boolean().is_not(True))
            found = session.execute(
                query.order_by(RunRow.id.desc(), RoundRow.number.desc()).limit(most)
            )
            return [(agent, Round.model_validate(record)) for agent, record in found]

    def failed(self) -> bool:
        """Whether the queue gave it up."""
        with self.lease.store.read() as session:
            ticket = session.get(TicketRow, self.run_id)
            return bool(ticket and ticket.problem)

    def previous(self) -> "RunLog | None":
        with self.lease.store.read() as session:
            found = previous_of(session, session.get_one(RunRow, self.run_id))
            return None if found is None else RunLog(self.lease, found.id)

    def result(self) -> Result | None:
        with self.lease.store.read() as session:
            stored = session.get_one(RunRow, self.run_id).result
        return Result.model_validate(stored) if stored else None

    def bundles(self) -> list[bytes]:
        with self.lease.store.read() as session:
            return bundles_of(session, self.run_id)

    def add(self, round: Round, bundle: bytes | None, diff: str, transcript: list[Json]) -> None:
        row = RoundRow(run_id=self.run_id, number=round.number, bundle=bundle, diff=self.hide(diff))
        row.record, row.transcript = round.model_dump(mode="json"), self.hide(transcript)
        with self.lease.write() as session:
            session.add(row)

    def note_first_checks(self, checks: Sequence[Check]) -> None:
        stored = {"checks": [check.model_dump() for check in checks]}
        with self.lease.write() as session:
            StateRow.put(
                session, self.lease.repository_id, FIRST_CHECKS.format(self.run_id), stored
            )

    def finish(self, result: Result) -> None:
        with self.lease.write() as session:
            finish(session, session.get_one(RunRow, self.run_id), result)

"""Turning rounds and TENET's files into stored tuples, each once."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from ...records import AMENDMENTS, Plan, Request, Result, Round
from ...store.database import Store
from ...store.leases import is_held
from ...store.ledger import saved_by, spent_by
from ...store.runs import previous_of
from ...store.tables import RoundRow, RunRow, RunStatus, TicketRow, TupleRow
from ...text import listing
from . import history, queries
from .tuples import BranchStatus, TrainingTuple, of_rounds

RUNS_A_BATCH = 20


@dataclass(frozen=True)
class ImportCounts:
    added: int = 0
    duplicates: int = 0
    bad: int = 0
    problems: tuple[str, ...] = ()  # the first bad line of each file

    def __add__(self, other: "ImportCounts") -> "ImportCounts":
        return ImportCounts(
            self.added + other.added,
            self.duplicates + other.duplicates,
            self.bad + other.bad,
            self.problems + other.problems,
        )

    def __str__(self) -> str:
        good = f"{self.added} new tuples, {self.duplicates} duplicates"
        causes = f" ({listing(list(self.problems))})" if self.bad else ""
        return f"{good}, {self.bad} bad lines skipped{causes}"


def mine_lines(
    store: Store, repository_id: int, path: str, lines: Iterable[bytes], minimizers: Collection[str]
) -> ImportCounts:
    """Mine one of TENET's files."""
    found, mined = history.read(lines, minimizers), ImportCounts()
    while batch := list(islice(found, queries.BATCH)):
        with store.write() as session:
            for each in batch:
                if isinstance(each, history.SkippedLine):
                    mined += ImportCounts(bad=1, problems=() if mined.bad else (f"{path}: {each}",))
                elif queries.is_known(session, repository_id, each):
                    mined += ImportCounts(duplicates=1)
                else:
                    queries.add(session, repository_id, each)
                    mined += ImportCounts(added=1)
    return mined


def mine_rounds(store: Store, repository_id: int) -> int:
    """Mine the runs that have ended. Returns the number of new tuples."""
    with store.read() as session:
        unmined = session.scalars(_unmined(repository_id).execution_options(yield_per=RUNS_A_BATCH))
        ids = [run.id for run in unmined if _has_ended(session, run)]
    added = 0
    for start in range(0, len(ids), RUNS_A_BATCH):
        with store.write() as session:
            added += mine_runs(session, repository_id, ids[start : start + RUNS_A_BATCH])
    return added


def mine_runs(session: Session, repository_id: int, ids: list[int] | None = None) -> int:
    query = _unmined(repository_id) if ids is None else select(RunRow).where(RunRow.id.in_(ids))
    rows = session.scalars(query).all()
    return sum(_mine(session, run) for run in rows if run.fate is None and _has_ended(session, run))


def amend_tuples(session: Session, run: RunRow, status: BranchStatus) -> None:
    """Give the run's kept rounds this status, and correct its agent's total gain."""
    tally = queries.tally_of(session, run)
    own = select(TupleRow).filter_by(repository_id=run.repository_id, agent=run.agent)
    for row in session.scalars(own.filter_by(run_id=run.id)).all():
        if (was := TrainingTuple.model_validate(row.record)).kept:
            now = was.replace(fate=status)
            row.record = now.model_dump(mode="json")
            tally.gain += (was.delta or 0) * (now.won - was.won)


def decide_unconfirmed(session: Session, run: RunRow, status: BranchStatus) -> None:
    """Rounds that earlier runs left unconfirmed get this run's status if it took them up."""
    while (earlier := previous_of(session, run)) and _is_undecided(session, earlier):
        status = status if _takes_up(run) else BranchStatus.WITHHELD
        mine_runs(session, earlier.repository_id, [earlier.id])
        amend_tuples(session, earlier, status)
        run = earlier


def _is_undecided(session: Session, run: RunRow) -> bool:
    """Whether it ended without a verdict on the commits that it leaves to the next run."""
    if not run.result or run.result.get("unconfirmed"):
        return True
    ticket = session.get(TicketRow, run.id)
    return bool(ticket and ticket.problem and not run.result.get("branch"))


def _takes_up(run: RunRow) -> bool:
    """An amendment starts from the pull request, and not from what the last run left."""
    is_amendment = Request.model_validate(run.request).steer.action in AMENDMENTS
    return bool(run.plan and run.plan["start"] != run.plan["base"] and not is_amendment)


def _unmined(repository_id: int) -> Select[RunRow]:
    """Once mined, a run's `fate` is its branch's status, or "" where it has no branch."""
    unmined = select(RunRow).filter_by(repository_id=repository_id, fate=None)
    queued = select(TicketRow.run_id).where(TicketRow.is_open())  # its result may yet change
    return unmined.where(RunRow.id.not_in(queued)).order_by(RunRow.id)


def _has_ended(session: Session, run: RunRow) -> bool:
    """The service resumes a run whose process died. Nobody resumes one of the CLI."""
    if run.status == RunStatus.FINISHED:
        return True
    local = run.status == RunStatus.RUNNING and session.get(TicketRow, run.id) is None
    return local and not is_held(session, run.repository_id, run.agent.lower())


def _mine(session: Session, run: RunRow) -> int:
    result = Result.model_validate(run.result) if run.result else None
    status = _first_status(result)
    run.fate = status if status is BranchStatus.OFFERED else ""
    tally = queries.tally_of(session, run)
    tally.cost_usd += spent_by(session, run.id)
    tally.saved_usd += saved_by(session, run.id)
    found = list(_tuples(session, run, status, _confirmed_share(result)))
    for each in found:
        queries.add(session, run.repository_id, each, run.id)
        tally.rounds += 1
        tally.kept += bool(each.kept)
        tally.gain += (each.delta or 0) * each.won
    if status and run.plan and not _is_undecided(session, run):
        decide_unconfirmed(session, run, status)
    return len(found)


def _first_status(result: Result | None) -> BranchStatus | None:
    if result is None or result.unconfirmed:
        return None
    return BranchStatus.OFFERED if result.branch else BranchStatus.WITHHELD


def _tuples(
    session: Session, run: RunRow, status: BranchStatus | None, confirmed: float
) -> Iterator[TrainingTuple]:
    query = select(RoundRow.record, RoundRow.created_at).filter_by(run_id=run.id)
    if not (run.plan and (rows := session.execute(query.order_by(RoundRow.number)).all())):
        return
    plan = Plan.model_validate(run.plan)
    rounds, times = [Round.model_validate(record) for record, _ in rows], [at for _, at in rows]
    for each in of_rounds(run.agent, plan.agent.sign, plan.branch, rounds, times):
        delta = each.delta and each.delta * confirmed
        yield each.replace(fate=status, delta=delta) if each.kept else each


def _confirmed_share(result: Result | None) -> float:
    """The share of the kept rounds' gains that the final measurement confirmed."""
    if not (result and result.interval and result.rounds and result.final is not None):
        return 1
    base, kept = result.baseline or 0, [round for round in result.rounds if round.commit]
    inherited = result.rounds[0].before - base if result.earlier_commits else 0
    claimed = inherited + sum((round.after or 0) - round.before for round in kept)
    return max(0, (result.final - base) / claimed) if claimed else 1

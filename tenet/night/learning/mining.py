"""Turning rounds and TENET's files into stored tuples, each once."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from ...agents.records import Plan, Result, Round
from ...store.database import Store
from ...store.leases import is_held
from ...store.ledger import spent_by
from ...store.tables import (
    RepositoryRow,
    RoundRow,
    RunRow,
    RunStatus,
    TallyRow,
    TicketRow,
    TupleRow,
)
from . import history
from .tuples import TWIN_SECONDS, BranchStatus, Tuple, of_rounds

BATCH = 200  # to a transaction, so that the webhook never waits long
BUILDS = "(builds)"  # issues and specs share one line of the scorecard


@dataclass
class Mined:
    added: int = 0
    duplicates: int = 0
    bad: int = 0

    def __str__(self) -> str:
        return (
            f"{self.added} new tuples, {self.duplicates} duplicates, {self.bad} bad lines skipped"
        )


def mine_lines(
    store: Store,
    repository_id: int,
    lines: Iterable[bytes],
    minimizers: Collection[str],
    mined: Mined,
) -> None:
    found = history.read(lines, minimizers)
    while batch := list(islice(found, BATCH)):
        with store.write() as session:
            lock(session, repository_id)
            for each in batch:
                if each is None:
                    mined.bad += 1
                elif _is_known(session, repository_id, each):
                    mined.duplicates += 1
                else:
                    session.add(_row(repository_id, None, each))
                    mined.added += 1


def mine_rounds(store: Store, repository_id: int) -> int:
    """Returns the number of new tuples."""
    with store.read() as session:
        ids = list(session.scalars(_unmined(repository_id).with_only_columns(RunRow.id)))
    added = 0
    for start in range(0, len(ids), BATCH // 10):
        with store.write() as session:
            added += mine_runs(session, repository_id, ids[start : start + BATCH // 10])
    return added


def mine_runs(session: Session, repository_id: int, ids: list[int] | None = None) -> int:
    lock(session, repository_id)
    query = _unmined(repository_id) if ids is None else select(RunRow).where(RunRow.id.in_(ids))
    ended = [run for run in session.scalars(query) if run.fate is None and _has_ended(session, run)]
    return sum(_mine(session, run) for run in ended)


def lock(session: Session, repository_id: int) -> None:
    """A repository's tuples and tallies have one writer at a time."""
    session.get_one(RepositoryRow, repository_id, with_for_update={"key_share": True})


def tally_of(session: Session, run: RunRow) -> TallyRow:
    agent = BUILDS if run.request.get("from_spec") else run.agent
    if (tally := session.get(TallyRow, (run.repository_id, agent))) is None:
        counts = {"rounds": 0, "kept": 0, "merged": 0, "gain": 0, "cost_usd": 0}
        session.add(tally := TallyRow(repository_id=run.repository_id, agent=agent, **counts))
        session.flush()
    return tally


def own_tuples(session: Session, repository_id: int, agent: str, most: int) -> list[Tuple]:
    """From the agent's newest rounds, oldest first."""
    own = select(TupleRow.record).filter_by(repository_id=repository_id, agent=agent)
    newest = own.where(TupleRow.run_id > 0).order_by(TupleRow.run_id.desc(), TupleRow.id.desc())
    return [Tuple.model_validate(record) for record in session.scalars(newest.limit(most))][::-1]


def newest(repository_id: int, judged: bool, most: int) -> Select[TupleRow]:
    rows = select(TupleRow).filter_by(repository_id=repository_id, judged=judged)
    return rows.order_by(TupleRow.at.desc()).limit(most)


def every_tuple(session: Session, repository_id: int) -> Iterator[Tuple]:
    rows = select(TupleRow.record).filter_by(repository_id=repository_id)
    ordered = rows.order_by(TupleRow.at, TupleRow.id).execution_options(yield_per=BATCH)
    return map(Tuple.model_validate, session.scalars(ordered))


def _unmined(repository_id: int) -> Select[RunRow]:
    return select(RunRow).filter_by(repository_id=repository_id, fate=None).order_by(RunRow.id)


def _has_ended(session: Session, run: RunRow) -> bool:
    """The service resumes a run whose process died. Nobody resumes one of the CLI."""
    if run.status == RunStatus.FINISHED:
        return True
    local = run.status == RunStatus.RUNNING and session.get(TicketRow, run.id) is None
    return local and not is_held(session, run.repository_id, run.agent.lower())


def _mine(session: Session, run: RunRow) -> int:
    result = Result.model_validate(run.result) if run.result else None
    fate = (
        None
        if not result or result.unconfirmed
        else BranchStatus.OFFERED
        if result.branch
        else BranchStatus.WITHHELD
    )
    run.fate, tally = fate if fate is BranchStatus.OFFERED else "", tally_of(session, run)
    tally.cost_usd += spent_by(session, run.id)
    found = list(_tuples(session, run, fate))
    for each in found:
        session.add(_row(run.repository_id, run.id, each))
        tally.rounds, tally.kept = tally.rounds + 1, tally.kept + bool(each.kept)
        tally.gain += (each.delta or 0) * each.won
    return len(found)


def _tuples(session: Session, run: RunRow, fate: BranchStatus | None) -> Iterator[Tuple]:
    query = select(RoundRow.record, RoundRow.created_at).filter_by(run_id=run.id)
    if not (run.plan and (rows := session.execute(query.order_by(RoundRow.number)).all())):
        return
    plan, rounds = Plan.model_validate(run.plan), [Round.model_validate(row[0]) for row in rows]
    share = _confirmed_share(Result.model_validate(run.result) if run.result else None)
    for each in of_rounds(
        run.agent, plan.agent.sign, plan.branch, rounds, [row[1] for row in rows]
    ):
        delta = each.delta and each.delta * share
        yield each.model_copy(update={"fate": fate, "delta": delta}) if each.kept else each


def _confirmed_share(result: Result | None) -> float:
    """Kept rounds were picked for their luck. The confirmed figure says how much was real."""
    if not (result and result.interval and result.rounds and result.final is not None):
        return 1
    base, kept = result.baseline or 0, [round for round in result.rounds if round.commit]
    inherited = result.rounds[0].before - base if result.earlier_commits else 0
    claimed = inherited + sum((round.after or 0) - round.before for round in kept)
    return max(0, (result.final - base) / claimed) if claimed else 1


def _is_known(session: Session, repository_id: int, found: Tuple) -> bool:
    same = select(TupleRow.at, TupleRow.source).filter_by(
        repository_id=repository_id, identity=found.identity
    )
    near = same.where(TupleRow.at.between(found.at - TWIN_SECONDS, found.at + TWIN_SECONDS))
    return any(found.repeats(at, source) for at, source in session.execute(near))


def _row(repository_id: int, run_id: int | None, found: Tuple) -> TupleRow:
    return TupleRow(
        repository_id=repository_id,
        run_id=run_id,
        agent=found.state.agent,
        identity=found.identity,
        at=found.at,
        source=found.source,
        judged=found.kept is not None,
        record=found.model_dump(mode="json"),
    )

"""Reading and writing the stored tuples, and each agent's tally of them."""

from collections.abc import Iterator

from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from ...store.tables import ChargeRow, RunRow, TallyRow, TupleRow
from .tuples import TWIN_SECONDS, TrainingTuple

BATCH = 200  # tuples to a transaction, so that the webhook never waits long
BUILDS = "(builds)"  # issues and specs share one line of the scorecard


def add(
    session: Session, repository_id: int, found: TrainingTuple, run_id: int | None = None
) -> None:
    row = TupleRow(
        repository_id=repository_id,
        run_id=run_id,
        agent=found.state.agent,
        identity=found.identity,
        at=found.at,
        source=found.source,
        judged=found.kept is not None,
        record=found.model_dump(mode="json"),
    )
    session.add(row)


def is_known(session: Session, repository_id: int, found: TrainingTuple) -> bool:
    near = (
        select(TupleRow.at, TupleRow.source)
        .filter_by(repository_id=repository_id, identity=found.identity)
        .where(TupleRow.at.between(found.at - TWIN_SECONDS, found.at + TWIN_SECONDS))
    )
    return any(found.repeats(at, source) for at, source in session.execute(near))


def of_agent(session: Session, repository_id: int, agent: str, most: int) -> list[TrainingTuple]:
    """From the agent's own newest rounds, oldest first."""
    own = select(TupleRow.record).filter_by(repository_id=repository_id, agent=agent)
    newest = own.where(TupleRow.run_id > 0).order_by(TupleRow.run_id.desc(), TupleRow.id.desc())
    return [TrainingTuple.model_validate(record) for record in session.scalars(newest.limit(most))][
        ::-1
    ]


def newest(repository_id: int, judged: bool, most: int) -> Select[TupleRow]:
    rows = select(TupleRow).filter_by(repository_id=repository_id, judged=judged)
    return rows.order_by(TupleRow.at.desc()).limit(most)


def every_tuple(session: Session, repository_id: int) -> Iterator[TrainingTuple]:
    rows = select(TupleRow.record).filter_by(repository_id=repository_id)
    ordered = rows.order_by(TupleRow.at, TupleRow.id).execution_options(yield_per=BATCH)
    return map(TrainingTuple.model_validate, session.scalars(ordered))


def tally_of(session: Session, run: RunRow) -> TallyRow:
    agent = BUILDS if run.request.get("from_spec") else run.agent
    if (tally := session.get(TallyRow, (run.repository_id, agent))) is None:
        counts = {"rounds": 0, "kept": 0, "merged": 0, "gain": 0, "cost_usd": 0, "saved_usd": 0}
        session.add(tally := TallyRow(repository_id=run.repository_id, agent=agent, **counts))
        session.flush()
    return tally


def recount_costs(session: Session, repository_id: int) -> None:
    """Add up each agent's charges again, since one was settled after its run had been counted."""
    is_build = RunRow.request["from_spec"].as_boolean()
    sums = func.sum(ChargeRow.usd), func.sum(ChargeRow.saved_usd)
    mined = RunRow.repository_id == repository_id, RunRow.fate.is_not(None)
    query = select(RunRow.agent, is_build, *sums).join(ChargeRow).where(*mined).group_by(RunRow.id)
    rows = session.execute(query).all()
    for tally in session.scalars(select(TallyRow).filter_by(repository_id=repository_id)):
        own = [row for row in rows if (BUILDS if row[1] else row.agent) == tally.agent]
        tally.cost_usd = sum(usd for *_, usd, _ in own)
        tally.saved_usd = sum(saved for *_, saved in own)

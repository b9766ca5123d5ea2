"""The queue of runs. An agent's runs go oldest first, and no repository can starve the others."""

import time
from collections import Counter
from collections.abc import Collection

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from ...records import Action, Request
from .. import runs
from ..leases import is_held
from ..tables import Json, MemoRow, RunRow, TicketRow

LAST_TURN = "turns/served"  # only a memo: without it, the oldest run goes first
MAX_WAIT_SECONDS = 20  # for a free worker; then a busier repository's run pauses
IS_QUESTION = func.coalesce(RunRow.request["steer", "action"].as_string(), "") == Action.ASK.value
IS_BATCHED = RunRow.request["night_context", "batch"].as_boolean().is_(True)


def add(session: Session, repository_id: int, request: Request, reply_to: Json | None) -> int:
    run = runs.create(session, repository_id, request)
    session.add(TicketRow(run_id=run.id, reply_to=reply_to))
    return run.id


def due(session: Session, repository_id: int | None = None) -> list[int]:
    """The runs whose turn it is, and that no living worker holds."""
    query = select(TicketRow, RunRow.repository_id, RunRow.agent).join(RunRow)
    if repository_id is not None:
        query = query.where(RunRow.repository_id == repository_id)
    rows = session.execute(query.where(TicketRow.is_open()))
    first: dict[tuple[int, str], TicketRow] = {}
    for ticket, repository, agent in sorted(rows, key=lambda row: row[0].run_id):
        first.setdefault((repository, agent.lower()), ticket)
    return [
        ticket.run_id
        for (repository, agent), ticket in first.items()
        if ticket.is_due() and not is_held(session, repository, agent)
    ]


def unfinished(session: Session, repository_id: int) -> dict[int, Request]:
    """The runs that are queued or under way."""
    query = select(RunRow.id, RunRow.request).filter_by(repository_id=repository_id)
    rows = session.execute(query.join(TicketRow).where(TicketRow.is_open()))
    return {id: Request.model_validate(request) for id, request in rows}


def busy_agents(session: Session, repository_id: int) -> set[str]:
    """Those with a run that is queued or under way, in lower case."""
    return {asked.agent.lower() for asked in unfinished(session, repository_id).values()}


def last_asked(session: Session, repository_id: int, number: int) -> Request | None:
    """The newest request for work that was made on this issue or pull request."""
    asked = _requests_on(session, repository_id, number).values()
    return next((request for request in asked if not request.is_upkeep), None)


def last_run(session: Session, repository_id: int, number: int) -> int | None:
    return next(iter(_requests_on(session, repository_id, number)), None)


def _requests_on(session: Session, repository_id: int, number: int) -> dict[int, Request]:
    """By run, newest first, and without questions."""
    query = select(RunRow.id, RunRow.request).filter_by(repository_id=repository_id).join(TicketRow)
    query = query.where(TicketRow.reply_to["issue"].as_integer() == number, ~IS_QUESTION)
    rows = session.execute(query.order_by(RunRow.id.desc()))
    return {id: Request.model_validate(request) for id, request in rows}


def questions(session: Session, run_ids: Collection[int]) -> set[int]:
    """Those of these runs that only read a comment."""
    return set(session.scalars(select(RunRow.id).where(RunRow.id.in_(run_ids), IS_QUESTION)))


def batched(session: Session, run_ids: Collection[int]) -> set[int]:
    """Those of these runs that wait for Message Batches."""
    return set(session.scalars(select(RunRow.id).where(RunRow.id.in_(run_ids), IS_BATCHED)))


def overdue_in_nights(session: Session) -> list[int]:
    """The batched runs that have found no free worker."""
    query = select(RunRow.id).join(TicketRow).where(*_overdue(session), IS_BATCHED)
    return list(session.scalars(query))


def is_awaited(session: Session, run_id: int) -> bool:
    """Whether a person's run of the same agent is queued behind this one."""
    run = session.get_one(RunRow, run_id)
    return any(
        id > run_id and request.sender and request.agent.lower() == run.agent.lower()
        for id, request in unfinished(session, run.repository_id).items()
    )


def fairest_first(session: Session, run_ids: Collection[int]) -> list[RunRow]:
    """Repositories with the fewest runs going, then those that had a turn longest ago."""
    rows = session.scalars(select(RunRow).where(RunRow.id.in_(run_ids))).all()
    going = running(session)
    rank = {id: (going[id], _last_turn(session, id)) for id in {r.repository_id for r in rows}}
    return sorted(rows, key=lambda row: (rank[row.repository_id], row.id))


def record_turn(session: Session, repository_id: int) -> None:
    MemoRow.put(session, repository_id, LAST_TURN, {"at": time.time()})


def crowds_out(session: Session, repository_id: int, is_batched: bool = False) -> bool:
    """Whether to pause a run here for a waiting repository that has at least two fewer."""
    same_workers = IS_BATCHED if is_batched else ~IS_BATCHED
    going = running(session, same_workers)
    if going[repository_id] < 2:
        return False
    waiting = select(RunRow.repository_id).join(TicketRow).where(*_overdue(session), same_workers)
    return any(going[other] + 2 <= going[repository_id] for other in session.scalars(waiting))


def _overdue(session: Session) -> list[ColumnElement[bool]]:
    return [TicketRow.run_id.in_(due(session)), TicketRow.due_at < time.time() - MAX_WAIT_SECONDS]


def running(session: Session, *only: ColumnElement[bool]) -> Counter[int]:
    """How many runs each repository has on a living worker."""
    queued = select(RunRow.repository_id, RunRow.agent).join(TicketRow).where(TicketRow.is_open())
    agents = {(id, agent.lower()) for id, agent in session.execute(queued.where(*only))}
    return Counter(id for id, agent in agents if is_held(session, id, agent))


def _last_turn(session: Session, repository_id: int) -> float:
    return float((MemoRow.get(session, repository_id, LAST_TURN) or {}).get("at", 0))

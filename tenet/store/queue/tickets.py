"""A ticket is a run's place in the queue. An agent's runs take turns, oldest first."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from ...records import Request
from .. import runs
from ..leases import is_held
from ..tables import Json, RunRow, TicketRow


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


def last_asked(session: Session, repository_id: int, number: int) -> Request | None:
    """The newest request that was made on this issue or pull request."""
    query = select(RunRow.request).filter_by(repository_id=repository_id).join(TicketRow)
    query = query.where(TicketRow.reply_to["issue"].as_integer() == number)
    asked = map(Request.model_validate, session.scalars(query.order_by(RunRow.id.desc())).all())
    return next((request for request in asked if not request.is_upkeep), None)

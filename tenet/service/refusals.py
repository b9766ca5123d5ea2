"""Writes that GitHub refused: which run each belongs to, and how its asker is told."""

from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from ..github.markdown import render
from ..github.writes.base import Write
from ..github.writes.replies import ReplyTarget
from ..store.queue import outbox
from ..store.tables import OutboxRow, RunRow, TicketRow

NOTICE = "refused-"  # starts the name of a notice
RUNS_SEARCHED = 100


@dataclass(frozen=True)
class RefusedWrite:
    run_id: int | None
    problem: str


def listed(session: Session, repository_id: int, since: float) -> list[RefusedWrite]:
    """Newest first. A write leaves the list when a later one to the same thing succeeds."""
    found = []
    for row in outbox.failed(session, repository_id, since):
        ticket = _ticket_of(session, row)
        found.append(RefusedWrite(ticket.run_id if ticket else None, row.problem))
    return found


def of_run(session: Session, run: RunRow) -> list[str]:
    found = listed(session, run.repository_id, run.created_at)
    return list(dict.fromkeys(each.problem for each in found if each.run_id == run.id))


def notice(session: Session, row: OutboxRow) -> list[Write]:
    """Tell the asker that this write was refused. A refused notice is left to the pages."""
    ticket = _ticket_of(session, row)
    if f":{NOTICE}" in row.key or not (ticket and ticket.reply_to):
        return []
    asked = ReplyTarget.model_validate(ticket.reply_to)
    issue = asked.issue or _subject(row)
    if row.key == f"comment:{issue}:{asked.name}":
        issue = None  # the answer itself was refused, so a check run has to say it
    name = NOTICE + asked.name
    target = ReplyTarget(
        name=name, agent=asked.agent, issue=issue, on_pull=True, commit=asked.commit
    )
    problems = of_run(session, session.get_one(RunRow, ticket.run_id)) or [row.problem]
    body = render("refused_write.md", message="\n".join(problems), page=asked.page)
    return target.answer("GitHub refused a change", body, "neutral")


def _ticket_of(session: Session, row: OutboxRow) -> TicketRow | None:
    """The run that the write names, or else the last one about its issue or pull request."""
    earlier = RunRow.repository_id == row.repository_id, RunRow.created_at <= row.queued_at
    newest = select(TicketRow).join(RunRow).where(*earlier).order_by(RunRow.id.desc())
    tickets = session.scalars(newest.limit(RUNS_SEARCHED)).all()
    name = row.key.rpartition(":")[2].removeprefix(NOTICE).removesuffix("-gain")
    named = (ticket for ticket in tickets if (ticket.reply_to or {}).get("name") == name)
    about = (ticket for ticket in tickets if _is_about(session, row, ticket))
    return next(named, None) or next(about, None)


def _is_about(session: Session, row: OutboxRow, ticket: TicketRow) -> bool:
    if not (ticket.reply_to and (number := _subject(row))):
        return False
    pull = outbox.pull_request_for(session, row.repository_id, ticket)
    return number in (ticket.reply_to.get("issue"), pull and pull.remote_id)


def _subject(row: OutboxRow) -> int | None:
    """The issue or pull request that a write is on."""
    return row.payload.get("issue") or row.payload.get("pull")

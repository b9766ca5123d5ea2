"""Queuing a run, and telling its asker so."""

from sqlalchemy.orm import Session

from ..github.markdown import render
from ..github.writes.replies import Comment, ReplyTarget
from ..records import Request
from ..store.queue import outbox, tickets


def start_run(
    session: Session, repository_id: int, request: Request, reply_to: ReplyTarget
) -> None:
    tickets.add(session, repository_id, request, reply_to.model_dump(mode="json"))
    if request.issue and request.context.notes:
        body = render("unread.md", notes=request.context.notes)
        unread = Comment(issue=request.issue, name=f"{reply_to.name}-unread", body=body)
        outbox.put(session, repository_id, [unread])
    queued = render("progress.md", agent=request.agent, action=request.steer.action, plan=None)
    outbox.put(session, repository_id, reply_to.progress(queued))

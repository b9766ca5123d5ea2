"""Queuing a writer's comment for a small model to read. `runs/questions.py` does the reading."""

from ...errors import ConfigError
from ...github import pulls
from ...github.issues import Issue, PostedComment
from ...records import Action, Question, Request, RequestDetails
from ...store import offers, runs
from ...store.offers import OfferState
from ...store.queue import tickets
from ..commands import mentions
from ..issue_requests import builder_of, resumed_request
from .base import Reply


def mentions_app(reply: Reply, comment: PostedComment) -> bool:
    """Whether a writer addresses Tenet. Others get no refusal, as they may only speak of it."""
    body = comment.body or ""
    named = "@" in body and mentions(body, reply.delivery.app.identity["slug"])
    return named and comment.by_writer(reply.repo)


def ask(reply: Reply, issue: Issue, text: str, comment: PostedComment) -> None:
    """`/tenet ask`, which never leads to a change."""
    if (run_id := run_behind(reply, issue)) is None:
        raise ConfigError("/tenet ask is for Tenet's pull requests, and issues that it worked on.")
    question = Question(text=text, run_id=run_id, is_command=True, addressed=True)
    queue(reply, issue, question, comment)


def resume_if_answered(reply: Reply, issue: Issue, comment: PostedComment) -> None:
    last = reply.query(runs.newest_run, builder_of(issue))
    if last is None or not comment.by_writer(reply.repo):
        return
    question = Question(
        text=comment.text,
        run_id=last.id,
        addressed=mentions_app(reply, comment),
        work=resumed_request(reply.repo, issue, reply.sender, Request.model_validate(last.request)),
    )
    queue(reply, issue, question, comment)


def run_behind(reply: Reply, issue: Issue) -> int | None:
    """The run that last measured a pull request, or that last worked on an issue."""
    if issue.pull_request:
        offer = reply.offer_of(pulls.pull(reply.repo, issue.number))
    else:
        found = reply.query(offers.find, [OfferState.OPEN, OfferState.MERGED])
        offer = next((each for each in found if each.issue == issue.number), None)
    if offer:
        return offer.run_id
    return None if issue.pull_request else reply.query(tickets.last_run, issue.number)


def queue(reply: Reply, issue: Issue, question: Question, comment: PostedComment) -> None:
    steer = RequestDetails(action=Action.ASK)
    if issue.pull_request:
        steer = steer.replace(pull=issue.number, head=pulls.pull(reply.repo, issue.number).head.sha)
    request = Request(
        agent=f"ask-{issue.number}",
        issue=None if issue.pull_request else issue.number,
        sender=reply.sender,
        steer=steer,
        question=question,
    )
    reply.start_aside(request, comment)

"""Comments and reviews: a command, a question, an answer, or a request for changes.

A new `/tenet` command is a line in `commands.VERBS` and a case in `run_command`.
"""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from ...errors import ConfigError
from ...github import issues, pulls
from ...github.issues import Issue, PostedComment
from ...github.markdown import render
from ...github.pulls import Pull
from ...github.writes.labels import Label
from ...github.writes.replies import Reaction
from ...records import REPAIRS, Action, Question, Request, RequestDetails, ReviewComment
from ...run.model_recipe import RUN_NAME
from ...store import runs
from ...store.queue import tickets
from .. import options, stopping
from ..commands import VERBS, Command, parse, without_command
from ..issue_requests import build_request, run_request, speed_request
from ..repos import recheck
from . import questions
from .base import Reply, RepositoryTrigger


class CommentCreated(RepositoryTrigger):
    event = "issue_comment"

    issue: Issue
    comment: PostedComment

    def wanted(self) -> bool:
        by_person = self.action == "created" and not self.sender.is_bot
        may_mention = "@" in (self.comment.body or "")
        return by_person and (_may_hold_command(self.comment) or may_mention or self._awaits_answer)

    def respond(self, reply: Reply) -> None:
        with reply.explaining_refusals(self.issue.number):
            if command := _command_in(reply, self.comment):
                reply.post(Reaction(comment=self.comment.id))
                if command.verb == "ask":
                    questions.ask(reply, self.issue, command.argument, self.comment)
                else:
                    run_command(reply, self.issue, command)
            elif self._awaits_answer and self.comment.text:
                questions.resume_if_answered(reply, self.issue, self.comment)
            elif _queue_mention(reply, self.issue, self.comment):
                reply.post(Reaction(comment=self.comment.id))

    @property
    def _awaits_answer(self) -> bool:
        return self.issue.is_open and Label.NEEDS_CONTEXT in self.issue.label_keys


class PayloadReview(PostedComment):
    state: str


class ReviewSubmitted(RepositoryTrigger):
    """GitHub wraps every inline comment in a review, so those need no event of their own."""

    event = "pull_request_review"

    pull_request: Pull
    review: PayloadReview

    def wanted(self) -> bool:
        if self.pull_request.is_ours:
            return self.action in ("submitted", "dismissed")
        return self.action == "submitted" and _may_hold_command(self.review)

    def respond(self, reply: Reply) -> None:
        number = self.pull_request.number
        if not self._requests_changes:
            reply.defer(recheck.for_auto_merge)
        if self.action != "submitted" or self.sender.is_bot:
            return
        inline = pulls.inline_comments(reply.repo, number, self.review.id)
        with reply.explaining_refusals(number):
            self._carry_out(reply, [self.review, *inline])

    @property
    def _requests_changes(self) -> bool:
        return self.review.state.lower() == "changes_requested"

    def _carry_out(self, reply: Reply, comments: list[PostedComment]) -> None:
        """Each `/tenet ask` is answered. Of the rest, the first command counts, or each mention."""
        issue = Issue(number=self.pull_request.number, title="", pull_request=True)
        rest, typed = list[PostedComment](), list[Command]()
        for comment in comments:
            command = _command_in(reply, comment, _joined([c for c in comments if c != comment]))
            if command and command.verb == "ask":
                own = _command_in(reply, comment) or command  # without the other comments' text
                questions.ask(reply, issue, own.argument, comment)
            else:
                rest.append(comment)
                typed += filter(None, [command])
        if command := next(iter(typed), None) or self._implied(reply, rest):
            if command.verb == "revise":  # it covers the whole review
                parts = _review_comments(reply, issue, rest)
                command = replace(command, argument=_joined(rest), comments=parts)
            run_command(reply, issue, command)
        else:
            for comment in rest:
                _queue_mention(reply, issue, comment)

    def _implied(self, reply: Reply, comments: list[PostedComment]) -> Command | None:
        """A writer who requests changes asks for a `revise`."""
        asks = self._requests_changes and _joined(comments) and reply.offer_of(self.pull_request)
        return Command("revise") if asks and reply.repo.may_write(reply.sender) else None


def _queue_mention(reply: Reply, issue: Issue, comment: PostedComment) -> bool:
    """A writer's mention gets an answer, or a revision if it asks for a change."""
    run_id = questions.mentions_app(reply, comment) and questions.run_behind(reply, issue)
    if not run_id:
        return False
    question = Question(text=comment.with_place, run_id=run_id, addressed=True)
    with suppress(ConfigError):  # only Tenet's open pull request can be revised
        parts = _review_comments(reply, issue, [comment])
        revise = Command("revise", comment.with_place, comments=parts)
        question = question.replace(work=_request(reply, issue, revise))
    questions.queue(reply, issue, question, comment)
    return True


def _review_comments(
    reply: Reply, issue: Issue, comments: list[PostedComment]
) -> tuple[ReviewComment, ...]:
    """A reply comes with its thread so far, since it may say no more than "do that"."""
    found = []
    for comment in comments:
        first = comment.in_reply_to_id
        thread = issues.thread(reply.repo, issue.number, first) if first else []
        earlier = issues.trusted_texts(reply.repo, [c for c in thread if c.id < comment.id])
        asked = comment.model_copy(update={"body": without_command(comment.text)})
        if asked.text or earlier:
            text = "\n\n".join([*earlier, asked.with_place])
            found.append(ReviewComment(text=text, thread=comment.thread))
    return tuple(found)


def _may_hold_command(comment: PostedComment) -> bool:
    return "/tenet" in (comment.body or "").lower()


def _command_in(reply: Reply, comment: PostedComment, more_text: str = "") -> Command | None:
    """Raises ConfigError for a writer's typo, and for any command from a non-writer."""
    try:
        command = parse(comment.body or "", more_text)
    except ConfigError:
        reply.require_writer()
        raise
    if command:
        reply.require_writer()
    return command


def _joined(comments: list[PostedComment]) -> str:
    return "\n\n".join(comment.with_place for comment in comments).strip()


def run_command(reply: Reply, issue: Issue, command: Command) -> None:
    """Carry out a writer's command on an issue or a pull request."""
    match command.verb:
        case "help":
            reply.comment(issue.number, render("help.md", verbs=VERBS))
        case "stop":
            _stop(reply, issue)
        case "retry":
            run_command(reply, issue, _last_command(reply, issue, command))
        case _:
            request = _request(reply, issue, command)
            reply.start(request.replace(rounds=command.rounds, budget_usd=command.budget_usd))


def _request(reply: Reply, issue: Issue, command: Command) -> Request:
    match command.verb:
        case "build":
            return build_request(reply.repo, issue, reply.sender)
        case "run":
            return run_request(reply.repo, issue, reply.sender, options.agent(command.argument))
        case "speed":
            return speed_request(reply.repo, issue, reply.sender, command.argument)
        case "setup":
            steer = RequestDetails(
                action=Action.SETUP, pull=issue.number if issue.pull_request else None
            )
            number = None if issue.pull_request else issue.number
            return Request(agent=RUN_NAME, issue=number, sender=reply.sender, steer=steer)
        case "revise":
            comments = command.comments or (ReviewComment(text=command.argument),)
            steer = RequestDetails(action=Action.REVISE, text=command.argument, comments=comments)
        case "drop":
            steer = RequestDetails(action=Action.DROP, round=options.round_number(command.argument))
        case verb:
            steer = RequestDetails(action=Action(verb))
    return _request_on_pull(reply, issue, steer)


def _request_on_pull(reply: Reply, issue: Issue, steer: RequestDetails) -> Request:
    if not issue.pull_request:
        raise ConfigError(f"This is an issue. Comment /tenet {steer.action} on a pull request.")
    pull = pulls.pull(reply.repo, issue.number)
    steer = steer.replace(pull=pull.number, head=pull.head.sha)
    if steer.action is Action.SCORE:
        return Request(agent=f"score-{pull.number}", sender=reply.sender, steer=steer)
    if not (offer := reply.offer_of(pull)):
        raise ConfigError(
            f"/tenet {steer.action} is for the pull requests of Tenet's runs. "
            "On others, try /tenet score."
        )
    if not pull.is_open:
        raise ConfigError("This pull request is no longer open. Reopen it first.")
    if steer.action in (Action.MORE, Action.REVISE, *REPAIRS):  # the coder reads the task again
        steer = steer.replace(outsider=offer.outsider)
    request = Request(agent=offer.agent, task=offer.task, sender=reply.sender, steer=steer)
    if not offer.run_id:
        return request
    return request.replace(context=reply.query(runs.request_of, offer.run_id).context)


def _stop(reply: Reply, issue: Issue) -> None:
    """Stop the runs that were asked for here. On Tenet's pull request, all of its agent's."""
    pull = pulls.pull(reply.repo, issue.number) if issue.pull_request else None
    offer = reply.offer_of(pull) if pull and pull.is_open else None
    run_ids = [
        run_id
        for run_id, request in reply.query(tickets.unfinished).items()
        if issue.number in (request.issue, request.steer.pull)
        or (offer and request.agent.lower() == offer.agent.lower())
    ]
    for run_id in run_ids:
        reply.delivery.effects.append(partial(stopping.stop, run_id=run_id, who=reply.sender))
    if not run_ids:
        reply.comment(issue.number, "No run is queued or under way here.")


def _last_command(reply: Reply, issue: Issue, retry: Command) -> Command:
    """The last command given here, with its limits unless `retry` sets new ones."""
    if (last := reply.query(tickets.last_asked, issue.number)) is None:
        if issue.pull_request:
            return replace(retry, verb="more")
        raise ConfigError("Nothing was run here. Try /tenet run NAME or /tenet build.")
    steer = last.steer
    arguments = {Action.RUN: last.agent, Action.REVISE: steer.text, Action.DROP: str(steer.round)}
    return Command(
        verb="build" if last.from_spec else "speed" if last.speed_target else steer.action,
        argument=last.speed_target or arguments.get(steer.action, ""),
        rounds=retry.rounds or last.rounds,
        budget_usd=last.budget_usd if retry.budget_usd is None else retry.budget_usd,
        comments=steer.comments,
    )

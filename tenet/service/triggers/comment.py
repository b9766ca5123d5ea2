"""Comments and reviews: a command, the answer that a build waits for, or a request for changes."""

from dataclasses import replace

from ...errors import ConfigError
from ...github import pulls
from ...github.issues import Issue, PostedComment
from ...github.pulls import Pull
from ...github.writes.comment import Reaction
from ...github.writes.labels import Label
from ...store import runs
from ..commands import Command, parse
from ..issue_requests import build_request, builder_of, with_limits
from ..repos import recheck
from .base import RepositoryTrigger
from .reply import Reply
from .verbs import carry_out


class CommentCreated(RepositoryTrigger):
    event = "issue_comment"

    issue: Issue
    comment: PostedComment

    def wanted(self) -> bool:
        by_person = self.action == "created" and not self.sender.is_bot
        return by_person and (_may_hold_command(self.comment) or self._awaits_answer)

    def respond(self, reply: Reply) -> None:
        with reply.explaining_refusals(self.issue.number):
            if command := _command_in(reply, self.comment):
                reply.post(Reaction(comment=self.comment.id))
                carry_out(reply, self.issue, command)
            elif self._awaits_answer and self.comment.text:
                self._resume_build(reply)

    @property
    def _awaits_answer(self) -> bool:
        return self.issue.is_open and Label.NEEDS_CONTEXT in self.issue.label_keys

    def _resume_build(self, reply: Reply) -> None:
        """Resume with the original limits, and the issue text that a writer approved."""
        asked = reply.query(runs.last_request, builder_of(self.issue))
        if asked is None or not reply.repo.may_write(reply.sender):
            return
        request = build_request(reply.repo, self.issue, reply.sender)
        if not self.issue.by_writer(reply.repo):
            request = request.replace(task=asked.task)
        reply.post(Reaction(comment=self.comment.id))
        reply.start(with_limits(request, asked.rounds, asked.budget_usd))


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
            if command := self._typed(reply, inline) or self._implied(reply, inline):
                carry_out(reply, Issue(number=number, title="", pull_request=True), command)

    @property
    def _requests_changes(self) -> bool:
        return self.review.state.lower() == "changes_requested"

    def _typed(self, reply: Reply, inline: list[PostedComment]) -> Command | None:
        """The first command in the body, or else inline. A `revise` covers the whole review."""
        if command := _command_in(reply, self.review, _joined(inline)):
            return command
        whole = _joined([self.review, *inline])
        for comment in inline:
            if command := _command_in(reply, comment, whole):
                return replace(command, argument=whole) if command.verb == "revise" else command
        return None

    def _implied(self, reply: Reply, inline: list[PostedComment]) -> Command | None:
        """A writer who requests changes asks for a `revise`."""
        text = _joined([self.review, *inline])
        asks = self._requests_changes and text and reply.offer_of(self.pull_request)
        return Command("revise", text) if asks and reply.repo.may_write(reply.sender) else None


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

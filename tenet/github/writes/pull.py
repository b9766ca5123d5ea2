"""The one open pull request of a branch, and its one scorecard."""

import logging
from typing import Any

from ..client import Refused, Repo, Unavailable
from ..markdown import fit, render
from ..pulls import listed
from .base import Sent, Write, has_marker, marker
from .comment import Comment
from .labels import Label
from .reply_target import ReplyTarget

TO_DRAFT = """mutation($id: ID!) {
  convertPullRequestToDraft(input: {pullRequestId: $id}) { clientMutationId }
}"""
TO_READY = """mutation($id: ID!) {
  markPullRequestReadyForReview(input: {pullRequestId: $id}) { clientMutationId }
}"""
log = logging.getLogger(__name__)


class PullRequest(Write):
    branch: str
    head: str
    base_branch: str
    former_base: str | None = None  # where given, any other base is a person's choice, and stays
    title: str
    body: str
    scorecard: str
    draft: bool = False
    completes: bool = False  # a finished build, which is no longer a draft
    partial: bool = False  # a build with something left
    checklist: str = ""
    gained: bool = True  # False where all of the gain is from earlier runs
    ready: bool = False  # what made it a draft is over
    said: str = ""  # what the asker is told, where that is not a gain
    issue: int | None = None  # that asked for it
    reply_to: ReplyTarget | None = None

    @property
    def key(self) -> str:
        return f"pull:{self.reply_to.name if self.reply_to else self.head}"

    def send(self, repo: Repo, remote_id: int | None) -> Sent:
        pull = self._find(repo)
        if pull is None:
            pull = self._open(repo, self.draft)
        elif pull["state"] == "open":
            self._update(repo, pull)
        number, closed = pull["number"], pull["state"] != "open"
        card = Comment(issue=number, name="scorecard", body=self.scorecard)
        then: list[Write] = [card] if self.scorecard else []
        if self.reply_to:
            body = render("delivered.md", pull=self, number=number, closed=closed)
            then += self.reply_to.progress(body, None if closed else Label.REVIEW)
        return Sent(number, pull["html_url"], then)

    def instead(self, refusal: Refused) -> list[Write]:
        message = f"{refusal}\nThe gain is on the branch {self.branch}."
        title = "Tenet could not open the pull request"
        return self.reply_to.failed(title, message) if self.reply_to else []

    @property
    def _text(self) -> dict[str, str]:
        return {"title": self.title, "body": marker(f"pull:{self.head}") + fit(self.body)}

    def _find(self, repo: Repo) -> Any:
        """The open one, or else a closed one that offered this very commit."""
        pulls = listed(repo, self.branch)
        found = [pull for pull in pulls if pull["state"] == "open"]
        found += [pull for pull in pulls if has_marker(pull, f"pull:{self.head}")]
        return found[0] if found else None

    def _open(self, repo: Repo, draft: bool) -> Any:
        fields = {"head": self.branch, "base": self.base_branch, "draft": draft, **self._text}
        try:
            return repo.send("POST", "pulls", **fields)
        except Refused as refusal:
            if "already exists" in str(refusal):  # an earlier attempt's, which is not listed yet
                raise Unavailable(str(refusal)) from None
            if not (draft and refusal.status == 422):
                raise
            return self._open(repo, draft=False)  # some plans have no drafts

    def _update(self, repo: Repo, pull: Any) -> None:
        base = pull["base"]["ref"]
        moves = base != self.base_branch and self.former_base in (None, base)
        moved = {"base": self.base_branch} if moves else {}
        repo.send("PATCH", f"pulls/{pull['number']}", **self._text, **moved)
        # A draft stays one until its reason is over: a person may have made it so.
        was_draft = bool(pull.get("draft"))
        draft = self.draft or (was_draft and not (self.completes or self.ready))
        if draft != was_draft:
            try:
                repo.api.graphql(TO_DRAFT if draft else TO_READY, id=pull["node_id"])
            except Refused as refusal:
                log.warning("#%s keeps its state as a draft or not: %s", pull["number"], refusal)

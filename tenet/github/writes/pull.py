"""The one open pull request of a branch, and its one scorecard."""

import hashlib
import logging
import re

from github.GithubObject import NotSet
from github.PullRequest import PullRequest as GithubPull

from ..client import Refused, Repo, Unavailable
from ..markdown import fit, render
from ..pulls import of_branch
from .base import Sent, Write, has_marker, marker
from .labels import Label
from .replies import Comment, ReplyTarget

TITLE_MARKER = re.compile(r"<!-- tenet:title:\w+ -->")
TICKED = re.compile(r"(?m)^\s*(?:[-*+]|\d+[.)])\s+\[[xX]\].*")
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
    ready: bool = False  # the reason for the draft is gone
    said: str = ""  # the reply to the request, if it is not about a gain
    issue: int | None = None  # the issue that asked for it
    reply_to: ReplyTarget | None = None

    @property
    def key(self) -> str:
        return f"pull:{self.reply_to.name if self.reply_to else self.head}"

    def send(self, repo: Repo, remote_id: int | None) -> Sent:
        pull = self._find(repo)
        if pull is None:
            pull = self._open(repo, self.draft)
        elif pull.state == "open":
            self._update(pull)
        number, closed = pull.number, pull.state != "open"
        card = Comment(issue=number, name="scorecard", body=self.scorecard)
        then: list[Write] = [card] if self.scorecard else []
        if self.reply_to:
            body = render("delivered.md", pull=self, number=number, closed=closed)
            then += self.reply_to.progress(body, None if closed else Label.REVIEW)
        return Sent(number, pull.html_url, then)

    def instead(self, refusal: Refused) -> list[Write]:
        message = f"{refusal}\nThe gain is on the branch {self.branch}."
        title = "Tenet could not open the pull request"
        return self.reply_to.failed(title, message) if self.reply_to else []

    @property
    def _marked_body(self) -> str:
        return marker(f"pull:{self.head}").strip() + _title_marker(self.title) + fit(self.body)

    def _find(self, repo: Repo) -> GithubPull | None:
        """The open one, or else a closed one that offered this very commit."""
        pulls = of_branch(repo, self.branch)
        found = [pull for pull in pulls if pull.state == "open"]
        found += [pull for pull in pulls if has_marker(pull.body, f"pull:{self.head}")]
        return found[0] if found else None

    def _open(self, repo: Repo, draft: bool) -> GithubPull:
        try:
            return repo.github.create_pull(
                self.base_branch, self.branch, title=self.title, body=self._marked_body, draft=draft
            )
        except Refused as refusal:
            if "already exists" in str(refusal):  # an earlier attempt's, which is not listed yet
                raise Unavailable(str(refusal)) from None
            if not (draft and refusal.status == 422):
                raise
            return self._open(repo, draft=False)  # some plans have no drafts

    def _update(self, pull: GithubPull) -> None:
        moves = pull.base.ref != self.base_branch and self.former_base in (None, pull.base.ref)
        body = with_ticks_of(pull.body or "", self._marked_body)
        title = pull.title if _is_renamed(pull) else self.title
        pull.edit(title, body, base=self.base_branch if moves else NotSet)
        try:
            if self.draft and not pull.draft:
                pull.convert_to_draft()
            # A person may have made it a draft, so it stays one unless Tenet's own reason is gone.
            elif pull.draft and not self.draft and (self.completes or self.ready):
                pull.mark_ready_for_review()
        except Refused as refusal:
            log.warning("could not change whether #%s is a draft: %s", pull.number, refusal)


def with_ticks_of(earlier: str, body: str) -> str:
    """`body` with the boxes that a person has ticked in its earlier version."""
    ticked = {re.sub(r"\[[xX]\]", "[ ]", x, count=1).strip() for x in TICKED.findall(earlier)}
    lines = body.split("\n")
    return "\n".join(x.replace("[ ]", "[x]", 1) if x.strip() in ticked else x for x in lines)


def _is_renamed(pull: GithubPull) -> bool:
    """Whether its title is a person's: the body's first line has a hash of Tenet's last one."""
    written = TITLE_MARKER.search((pull.body or "").partition("\n")[0])
    return bool(written and written[0] != _title_marker(pull.title).strip())


def _title_marker(title: str) -> str:
    return marker(f"title:{hashlib.sha256(title.encode()).hexdigest()[:12]}")


class Close(Write):
    """Close one of Tenet's own pull requests."""

    pull: int
    run: int  # the run that decided it

    @property
    def key(self) -> str:
        return f"close:{self.pull}"

    def send(self, repo: Repo, remote_id: int | None) -> Sent:
        (pull := repo.github.get_pull(self.pull)).edit(state="closed")
        return Sent(self.pull, pull.html_url)

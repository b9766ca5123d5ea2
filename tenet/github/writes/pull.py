"""The one open pull request of a branch, and its one scorecard."""

import hashlib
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
MOST_LISTED = 250  # commits, as many as GitHub lists for a pull request
TICKED = re.compile(r"(?m)^\s*(?:[-*+]|\d+[.)])\s+\[[xX]\].*")
HEAD_MARKER = re.compile(r"<!-- tenet:pull:([0-9a-f]{40}) -->")
COMMITS_MARKER = re.compile(r"<!-- tenet:commits:((?: ?[0-9a-f]{40})+) -->")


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
    commits: tuple[str, ...] = ()  # Tenet's own, for a run that has no stored record of them

    @property
    def key(self) -> str:
        return f"pull:{self.reply_to.name if self.reply_to else self.head}"

    def send(self, repo: Repo, remote_id: int | None) -> Sent:
        pull, then = self._find(repo), list[Write]()
        if pull is None:
            pull = self._open(repo, self.draft)
        elif pull.state == "open":
            self._update(pull)
            then += self._draft_change(pull.number)
        number, closed = pull.number, pull.state != "open"
        card = Comment(issue=number, name="scorecard", body=self.scorecard)
        then += [card] if self.scorecard else []
        if self.reply_to:
            body = render("delivered.md", pull=self, number=number, closed=closed)
            then += self.reply_to.progress(body, None if closed else Label.REVIEW)
        return Sent(number, pull.html_url, then)

    def instead(self, refusal: Refused) -> list[Write]:
        message = f"{refusal}\nThe gain is on the branch {self.branch}."
        title = "Tenet could not open the pull request"
        return self.reply_to.failed(title, message) if self.reply_to else []

    def _marked_body(self, earlier: str | None = None) -> str:
        ids = " ".join((self.commits or listed_commits(earlier))[-MOST_LISTED:])
        names = [f"pull:{self.head}", *([f"commits:{ids}"] if ids else [])]
        markers = "".join(marker(name).strip() for name in names) + _title_marker(self.title)
        return fit(markers + self.body)

    def _find(self, repo: Repo) -> GithubPull | None:
        """The open one, or else a closed one that offered this very commit."""
        pulls = of_branch(repo, self.branch)
        found = [pull for pull in pulls if pull.state == "open"]
        found += [pull for pull in pulls if has_marker(pull.body, f"pull:{self.head}")]
        return found[0] if found else None

    def _open(self, repo: Repo, draft: bool) -> GithubPull:
        try:
            body = self._marked_body()
            return repo.github.create_pull(
                self.base_branch, self.branch, title=self.title, body=body, draft=draft
            )
        except Refused as refusal:
            if "already exists" in str(refusal):  # an earlier attempt's, which is not listed yet
                raise Unavailable(str(refusal)) from None
            if not (draft and refusal.status == 422):
                raise
            return self._open(repo, draft=False)  # some plans have no drafts

    def _update(self, pull: GithubPull) -> None:
        moves = pull.base.ref != self.base_branch and self.former_base in (None, pull.base.ref)
        body = with_ticks_of(pull.body or "", self._marked_body(pull.body))
        title = pull.title if _is_renamed(pull) else self.title
        pull.edit(title, body, base=self.base_branch if moves else NotSet)

    def _draft_change(self, number: int) -> list[Write]:
        """A person may have made it a draft, so it stays one unless Tenet's own reason is gone."""
        is_decided = self.draft or self.completes or self.ready
        return [Draft(pull=number, draft=self.draft, request=self.key)] if is_decided else []


def listed_commits(body: str | None) -> tuple[str, ...]:
    """The commits that the hidden first line of a pull request's body records as Tenet's."""
    found = COMMITS_MARKER.search((body or "").partition("\n")[0])
    return tuple(found[1].split()) if found else ()


def listed_head(body: str | None) -> str | None:
    found = HEAD_MARKER.match(body or "")
    return found[1] if found else None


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


class Draft(Write):
    """Make a pull request a draft, or ready. It is apart because it needs more permissions."""

    pull: int
    draft: bool
    request: str  # differs for each request, so that a later one sends this again

    @property
    def key(self) -> str:
        return f"draft:{self.pull}"

    def send(self, repo: Repo, remote_id: int | None) -> Sent:
        pull = repo.github.get_pull(self.pull)
        if pull.state == "open" and pull.draft != self.draft:
            try:
                (pull.convert_to_draft if self.draft else pull.mark_ready_for_review)()
            except Refused as refusal:  # GitHub's own words name only the GraphQL endpoint
                wanted = "a draft" if self.draft else "ready for review"
                said = f"Pull request {self.pull} could not be made {wanted}. {refusal}"
                raise Refused(said, refusal.status) from None
        return Sent(self.pull, pull.html_url)


class Enqueue(Write):
    """Add a pull request to the merge queue, if it still stands at `head`.

    The outbox sends the same write only once, so a commit that the queue has thrown out stays out.
    """

    pull: int
    head: str

    @property
    def key(self) -> str:
        return f"enqueue:{self.pull}"

    def send(self, repo: Repo, remote_id: int | None) -> Sent:
        pull = repo.github.get_pull(self.pull)
        asked = {"pullRequestId": pull.node_id, "expectedHeadOid": self.head}
        try:
            if pull.state == "open":
                repo.api.graphql_named_mutation("enqueuePullRequest", asked, "clientMutationId")
        except Refused as refusal:
            if "already in the queue" not in str(refusal):
                raise
        return Sent(self.pull, pull.html_url)

    def instead(self, refusal: Refused) -> list[Write]:
        return [not_merged(self.pull, refusal)]


def not_merged(pull: int, refusal: Refused) -> Comment:
    return Comment(issue=pull, name="auto-merge", body=render("unmerged.md", message=str(refusal)))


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

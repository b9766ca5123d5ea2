"""A pull request: an issue with two branches, reviews and a merge."""

import re

from . import shapes
from .issue import Comment, Issue
from .web import Refusal, invalid, within_limit
from .webhooks import action

CLOSING = re.compile(r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +#(\d+)", re.IGNORECASE)


class Pull(Issue):
    event, resource = "pull_request", "PullRequest"

    def __init__(self, repo, title, body, author, head, base, draft, fork_sha=None):
        super().__init__(repo, title, body, author)
        self.head, self.base, self.draft, self.from_fork = head, base, draft, bool(fork_sha)
        self.head_sha, self.base_sha = fork_sha or repo.branches.get(head), repo.branches.get(base)
        self.merged_by = self.merge_commit_sha = None
        self.reviews, self.review_comments = [], []
        self._check_openable()
        if draft and not repo.allows_drafts:
            raise invalid(
                self.resource, "Draft pull requests are not supported in this repository."
            )
        self._publish_head()

    @property
    def merged(self):
        return self.merged_by is not None

    @action
    def review(self, state, body="", comments=(), by="alice"):
        """`state` is APPROVE, REQUEST_CHANGES or COMMENT; `comments` are (path, line, text)."""
        inline = [{"path": path, "line": line, "body": text} for path, line, text in comments]
        return self.add_review(state, body, inline, by)

    @action
    def reply(self, comment, body, by="alice"):
        return self.add_reply(comment, body, by)

    def replies_to(self, comment):
        return [c for c in self.review_comments if c.extra.get("in_reply_to_id") == comment.id]

    @action
    def retitle(self, title, by="alice"):
        self.update({"title": title}, by)

    @action
    def merge(self, method="merge", by="alice"):
        return self.land({"merge_method": method}, by)

    def subject(self):
        return {"number": self.number, "pull_request": shapes.pull(self)}

    def _check_openable(self):
        for name, sha in (("head", self.head_sha), ("base", self.base_sha)):
            if sha is None:
                raise invalid(self.resource, f"{name} is invalid", "invalid", field=name)
        mine = (self.head, self.base, "open", False)
        if not self.from_fork and any(
            (other.head, other.base, other.state, other.from_fork) == mine
            for other in self.repo.pulls
        ):
            label = f"{self.repo.owner}:{self.head}"
            raise invalid(self.resource, f"A pull request already exists for {label}.")
        if not self.repo.bare.commits(self.base_sha, self.head_sha):
            raise invalid(self.resource, f"No commits between {self.base} and {self.head}")

    def _publish_head(self):
        self.repo.git("update-ref", f"refs/pull/{self.number}/head", self.head_sha)

    def set_state(self, state, by, reason=None):
        if (self.state, state) == ("closed", "open"):
            if self.merged:
                raise invalid(self.resource, "state cannot be changed. The pull request is merged.")
            if not self.from_fork:
                self.head_sha = self.repo.branches.get(self.head)
            self.base_sha = self.repo.branches.get(self.base)
            self._check_openable()
            self._publish_head()
        super().set_state(state, by, reason)

    def set_draft(self, draft, by):
        if draft != self.draft:
            self.draft = draft
            self.record("convert_to_draft" if draft else "ready_for_review", by)
            self.emit("converted_to_draft" if draft else "ready_for_review", by)

    def follow(self, branch, by):
        """React to a push. Deleting either branch closes a pull request."""
        is_head = branch == self.head and not self.from_fork
        if self.state != "open" or not (is_head or branch == self.base):
            return
        sha = self.repo.branches.get(branch)
        if sha is None:
            self.set_state("closed", by)
        elif is_head:
            before, self.head_sha = self.head_sha, sha
            self._publish_head()
            self.emit("synchronize", by, before=before, after=sha)
        else:
            self.base_sha = sha

    def add_review(self, event, body, inline, by):
        if by == self.author and event != "COMMENT":
            raise invalid("PullRequestReview", "Can not review your own pull request")
        changed = {
            each["filename"] for each in self.repo.bare.changes(self.base_sha, self.head_sha)
        }
        # An outdated thread still takes replies.
        if any(each["path"] not in changed and "in_reply_to_id" not in each for each in inline):
            raise invalid("PullRequestReviewComment", "Path could not be resolved")
        state = {"APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED"}.get(event)
        extra = {"state": state or "COMMENTED", "commit_id": self.head_sha}
        review = Comment(self.github.next_id(), by, within_limit("Review", body), extra)
        self.reviews.append(review)
        # Webhooks spell the state in lower case, and the REST API in upper case.
        shown = shapes.review(self, review) | {"state": extra["state"].lower()}
        self._emit_review("pull_request_review", "submitted", by, review=shown)
        for each in inline:
            self._add_inline(review, each)
        return review

    def add_reply(self, comment, body, by):
        """A reply comes in a review of its own, which has no body."""
        if "in_reply_to_id" in comment.extra:
            raise invalid("PullRequestReviewComment", "Replies to replies are not supported")
        place = {"path": comment.extra["path"], "line": comment.extra["line"]}
        text = within_limit("PullRequestReviewComment", body)
        self.add_review("COMMENT", "", [place | {"in_reply_to_id": comment.id, "body": text}], by)
        return self.review_comments[-1]

    def _add_inline(self, review, fields):
        extra = {"side": "RIGHT", "commit_id": self.head_sha, "pull_request_review_id": review.id}
        extra |= {key: value for key, value in fields.items() if key != "body"}
        comment = Comment(self.github.next_id(), review.author, fields["body"], extra)
        self.review_comments.append(comment)
        shown = shapes.review_comment(self, comment)
        self._emit_review("pull_request_review_comment", "created", review.author, comment=shown)

    def _emit_review(self, event, verb, by, **parts):
        self.repo.emit(event, verb, by, pull_request=shapes.pull_summary(self), **parts)

    def land(self, fields, by):
        if fields.get("sha", self.head_sha) != self.head_sha:
            raise Refusal(409, "Head branch was modified. Review and try the merge again.")
        if self.draft:
            raise Refusal(405, "Pull Request is still a draft")
        title = fields.get("commit_title", f"{self.title} (#{self.number})")
        message = f"{title}\n\n{fields.get('commit_message', '')}"
        method, base = fields.get("merge_method", "merge"), self.base_sha
        sha = self.state == "open" and self.repo.bare.merge(
            base, self.head_sha, method, message, by
        )
        if not sha:
            raise Refusal(405, "Pull Request is not mergeable")
        self.repo.move(self.base, sha, by)
        self.merged_by, self.merge_commit_sha, self.base_sha = by, sha, base
        self.record("merged", by, commit_id=sha)
        self.set_state("closed", by)
        self._close_linked_issues(by)
        return sha

    def _close_linked_issues(self, by):
        log = self.repo.git("log", "--format=%B", f"{self.base_sha}..{self.merge_commit_sha}")
        numbers = set(map(int, CLOSING.findall(f"{self.body}\n{log}")))
        for issue in self.repo.issues:
            if issue.number in numbers and self.base == self.repo.default_branch:
                issue.set_state("closed", by)

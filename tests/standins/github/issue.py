"""An issue: its state, its rules, and what people do to it."""

import re
from dataclasses import dataclass, field

from . import shapes
from .web import Refusal, invalid, timestamp, within_limit
from .webhooks import action


@dataclass
class Comment:
    """A comment, or with `extra` fields a review or one of its inline comments."""

    id: int
    author: str
    body: str
    extra: dict = field(default_factory=dict)
    edits: int = 0
    reactions: list = field(default_factory=list)  # (id, login, content)
    created_at: str = field(default_factory=timestamp)
    updated_at: str = field(default_factory=timestamp)


class Issue:
    event, resource = "issues", "Issue"

    def __init__(self, repo, title, body, author):
        self.repo, self.github, self.author = repo, repo.github, author
        self.title = within_limit(self.resource, title, "title", 256)
        self.body = within_limit(self.resource, body) or None
        self.id, self.number = self.github.next_id(), len(repo.numbered) + 1
        self.state, self.state_reason, self.closed_at = "open", None, None
        self.created_at = self.updated_at = timestamp()
        self.labels, self.comments, self.events, self.reactions = [], [], [], []

    @action
    def label(self, *names, by="alice"):
        self.add_labels(names, by)

    @action
    def unlabel(self, name, by="alice"):
        self.remove_label(name, by)

    @action
    def comment(self, body, by="alice"):
        return self.add_comment(body, by)

    @action
    def edit_comment(self, comment, body, by="alice"):
        self.change_comment(comment, body, by)

    @action
    def edit(self, body, by="alice"):
        self.update({"body": body}, by)

    def tick(self, words, by="alice"):
        """Ticking a task list's box edits the body, and nothing but that box."""
        [line] = [x for x in self.body.split("\n") if "- [ ] " in x and words in x]
        return self.edit(self.body.replace(line, line.replace("[ ]", "[x]", 1)), by)

    @action
    def close(self, by="alice"):
        self.set_state("closed", by)

    @action
    def reopen(self, by="alice"):
        self.set_state("open", by)

    def subject(self):
        return {"issue": shapes.issue(self)}

    def emit(self, verb, by, **parts):
        self.updated_at = timestamp()
        self.repo.emit(self.event, verb, by, **self.subject(), **parts)

    def record(self, event, by, **parts):
        entry = {"id": self.github.next_id(), "event": event, "created_at": timestamp()}
        self.events.append(entry | {"actor": shapes.user(self.github, by)} | parts)

    def announce(self, labels):
        self.repo.numbered[self.number] = self
        self.emit("opened", self.author)
        self.add_labels(labels, self.author)
        return self

    def add_labels(self, names, by):
        for name in names:
            label = find_label(self.repo, name) or create_label(self.repo, {"name": name})
            if label["name"] not in self.labels:
                self.labels.append(label["name"])
                self.record("labeled", by, label={key: label[key] for key in ("name", "color")})
                self.emit("labeled", by, label=shapes.label(self.repo, label["name"]))

    def remove_label(self, name, by):
        label = find_label(self.repo, name)
        if label is None or label["name"] not in self.labels:
            raise Refusal(404, "Label does not exist")
        self.labels.remove(label["name"])
        self.record("unlabeled", by, label={key: label[key] for key in ("name", "color")})
        self.emit("unlabeled", by, label=shapes.label(self.repo, label["name"]))

    def add_comment(self, body, by):
        comment = Comment(self.github.next_id(), by, _comment_text(body))
        self.comments.append(comment)
        self.emit_comment("created", comment, by)
        return comment

    def change_comment(self, comment, body, by):
        changes = {"body": {"from": comment.body}}
        comment.body, comment.updated_at = _comment_text(body), timestamp()
        comment.edits += 1
        self.emit_comment("edited", comment, by, changes=changes)

    def emit_comment(self, verb, comment, by, **parts):
        self.updated_at = timestamp()
        parts |= {"issue": shapes.issue(self), "comment": shapes.comment(self, comment)}
        self.repo.emit("issue_comment", verb, by, **parts)

    def update(self, fields, by):
        changes = {}
        for name, limit in (("title", 256), ("body", 65_536)):
            if fields.get(name, getattr(self, name)) != getattr(self, name):
                changes[name] = {"from": getattr(self, name)}
                setattr(self, name, within_limit(self.resource, fields[name], name, limit))
        if changes:
            self.emit("edited", by, changes=changes)
        self.set_state(fields.get("state", self.state), by, fields.get("state_reason"))

    def set_state(self, state, by, reason=None):
        if state == self.state:
            return
        verb, usual = ("closed", "completed") if state == "closed" else ("reopened", "reopened")
        self.state, self.state_reason = state, reason or usual
        self.closed_at = timestamp() if state == "closed" else None
        self.record(verb, by)
        self.emit(verb, by)


def find_label(repo, name):
    return next((label for label in repo.labels if label["name"].lower() == name.lower()), None)


def create_label(repo, fields):
    if find_label(repo, fields["name"]):
        raise invalid("Label", "name already exists", "already_exists", field="name")
    within_limit("Label", fields["name"], "name", 50)
    within_limit("Label", fields.get("description"), "description", 100)
    if not re.fullmatch(r"[0-9a-fA-F]{6}", fields.get("color", "ededed")):
        raise invalid("Label", "color is invalid", "invalid", field="color")
    label = {"id": repo.github.next_id(), "color": "ededed", "description": None} | fields
    repo.labels.append(label)
    return label


def _comment_text(body):
    if not body.strip():
        raise invalid("IssueComment", "Body cannot be blank", "unprocessable", field="data")
    return within_limit("IssueComment", body)

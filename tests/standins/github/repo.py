"""A repository: its state, and what people do to it."""

from . import check_runs, shapes
from .attachments import Attachment
from .bare import Bare
from .issue import Issue
from .pull import Pull
from .rules import Rules
from .web import invalid, timestamp
from .webhooks import action

NOTHING = "0" * 40


class Repo:
    def __init__(self, github, full_name, default_branch, private):
        self.github, self.id, self.created_at = github, github.next_id(), timestamp()
        self.owner, self.name = full_name.split("/")
        self.default_branch, self.private, self.archived = default_branch, private, False
        self.bare = Bare(github.folder / f"{self.id}.git", default_branch)
        self.installation, self.former_names = None, []
        self.roles = {"alice": "admin"}
        self.branches = {}  # name -> commit
        self.numbered = {}  # issues and pull requests share their numbers
        self.labels, self.check_runs, self.statuses, self.protected = [], [], [], []
        self.allows_drafts, self.empty_suites = True, []
        self.rules = Rules()

    @property
    def full_name(self):
        return f"{self.owner}/{self.name}"

    @property
    def api_url(self):
        return f"{self.github.api_url}/repos/{self.full_name}"

    @property
    def html_url(self):
        return f"{self.github.url}/{self.full_name}"

    @property
    def clone_url(self):
        return f"{self.html_url}.git"

    @property
    def issues(self):
        return [each for each in list(self.numbered.values()) if not isinstance(each, Pull)]

    @property
    def pulls(self):
        return [each for each in list(self.numbered.values()) if isinstance(each, Pull)]

    def git(self, *args):
        return self.bare.git(*args)

    def sha(self, ref="HEAD"):
        return self.bare.resolve(ref)

    def read(self, path, ref="HEAD"):
        return self.bare.blob(ref, path).decode()

    def log(self, revisions="HEAD"):
        """Commit subjects, newest first."""
        return self.git("log", "--format=%s", revisions, "--").splitlines()

    def role(self, login):
        return self.roles.get(login, "none" if self.private else "read")

    def grant(self, login, role):
        """Make someone read, triage, write, maintain or admin; None takes their access away."""
        self.roles.pop(login, None)
        self.roles |= {login: role} if role else {}

    def protect(self, pattern):
        """Refuse pushes over HTTP to the branches that match this glob."""
        self.protected.append(pattern)

    def rules_of(self, branch):
        return self.rules if branch == self.default_branch else Rules()

    @action
    def push(self, files, message="Update files", branch=None, by="alice"):
        """Commit {path: text or None}, or a folder. A new branch starts at the default one."""
        branch = branch or self.default_branch
        parent = self.branches.get(branch) or self.branches.get(self.default_branch)
        return self.move(branch, self.bare.commit(parent, files, message, by), by)

    @action
    def delete_branch(self, branch, by="alice"):
        self.move(branch, NOTHING, by)

    def attach(self, content):
        """Upload bytes, as by dropping a file on an issue. Returns the address for its text."""
        attachment = Attachment(self, content)
        self.github.attachments[attachment.id] = attachment
        return attachment.url

    @action
    def open_issue(self, title, body="", labels=(), by="alice"):
        return Issue(self, title, body, by).announce(labels)

    @action
    def open_pull(self, head, title="A change", body="", draft=False, by="alice", fork=None):
        """With `fork={path: text}`, the head is a commit in `by`'s fork, not a branch here."""
        tip = fork and self.bare.commit(self.sha(), fork, title, by)
        return Pull(self, title, body, by, head, self.default_branch, draft, tip).announce(())

    @action
    def dispatch(self, event_type, payload=None, by="github-actions[bot]"):
        """Returns the delivery."""
        return self.emit_dispatch(event_type, payload, by)

    @action
    def set_status(self, ref, state, context="ci", by="alice"):
        self.add_status(ref, {"state": state, "context": context}, by)

    @action
    def run_ci(self, ref, conclusion="success", name="test"):
        """A check run from GitHub Actions. A conclusion of None leaves it queued."""
        fields = {"name": name, "head_sha": self.sha(ref), "conclusion": conclusion}
        check_runs.create(self, check_runs.ACTIONS_APP, fields)

    def add_empty_suite(self, ref, conclusion=None):
        """With no check run: an app that never answers, or a workflow that could not start."""
        suite = {"id": self.github.next_id(), "app": {"id": 7}, "head_sha": self.sha(ref)}
        suite |= {"status": "completed" if conclusion else "queued", "conclusion": conclusion}
        self.empty_suites.append(suite | {"latest_check_runs_count": 0})

    @action
    def rename_default_branch(self, name, by="alice"):
        """Open pull requests follow it."""
        old = self.default_branch
        self.git("branch", "-m", old, name)
        self.branches = self.bare.heads()
        for pull in self.pulls:
            if (pull.state, pull.base) == ("open", old):
                pull.base = name
        self.default_branch = name
        self.emit("repository", "edited", by, changes={"default_branch": {"from": old}})

    @action
    def rename(self, full_name, by="alice"):
        """A new owner makes it a transfer, and the app follows only if it is installed there."""
        owner, name = self.owner, self.name
        self.former_names.append(self.full_name.lower())
        self.owner, self.name = full_name.split("/")
        if self.owner == owner:
            self.emit("repository", "renamed", by, changes={"repository": {"name": {"from": name}}})
            return
        self.leave_installation(by)
        self.installation = self.github.installations.get(self.owner)
        former = {"organization": shapes.user(self.github, owner)}
        self.emit("repository", "transferred", by, changes={"owner": {"from": former}})

    @action
    def edit(self, default_branch, by="alice"):
        changes = {"default_branch": {"from": self.default_branch}}
        self.default_branch = default_branch
        self.git("symbolic-ref", "HEAD", f"refs/heads/{default_branch}")
        self.emit("repository", "edited", by, changes=changes)

    @action
    def archive(self, archived=True, by="alice"):
        self.archived = archived
        self.emit("repository", "archived" if archived else "unarchived", by)

    @action
    def remove_from_app(self, by="alice"):
        self.leave_installation(by)

    def leave_installation(self, by):
        installation, self.installation = self.installation, None
        if installation:
            self.github.emit_selection(installation, "removed", self, by)

    def emit(self, event, verb, by, **parts):
        """Deliver an event, if the app is installed here and subscribes to it."""
        github, installation = self.github, self.installation
        if not installation or installation.suspended_at or event not in github.app.events:
            return None
        payload = ({"action": verb} if verb else {}) | parts | shapes.event_context(self, by)
        return github.courier.post(event, payload)

    def emit_dispatch(self, event_type, payload, by):
        parts = {"branch": self.default_branch, "client_payload": payload}
        return self.emit("repository_dispatch", event_type, by, **parts)

    def add_status(self, ref, fields, by):
        sha = self.sha(ref)
        if sha is None:
            raise invalid("Status", f"No commit found for SHA: {ref}")
        status = {"context": "default", "description": None, "target_url": None} | fields
        status |= {"id": self.github.next_id(), "sha": sha, "created_at": timestamp()}
        self.statuses.append(status)
        branches = [{"name": name} for name, tip in self.branches.items() if tip == sha]
        self.emit("status", None, by, **status, name=self.full_name, branches=branches)
        return status

    def move(self, branch, sha, by):
        self.git("update-ref", f"refs/heads/{branch}", sha)
        self.notice_pushes(by)
        return sha

    def notice_pushes(self, by):
        old, self.branches = self.branches, self.bare.heads()
        for branch in sorted(old.keys() | self.branches.keys()):
            before, after = old.get(branch, NOTHING), self.branches.get(branch, NOTHING)
            if before != after:
                self.emit("push", None, by, **shapes.push(self, branch, before, after, by))
                for pull in self.pulls:
                    pull.follow(branch, by)

"""Each kind of call to GitHub, on a branch and a pull request that are made for the purpose."""

import secrets
from functools import cached_property
from typing import Any

from sqlalchemy import select

from ...errors import ConfigError, TenetError
from ...github import pulls
from ...github.app import App, InstalledRepository
from ...github.client import Api, ignore_refusal, repeatable
from ...github.protection import create_signed
from ...github.writes.base import Sent, Write
from ...github.writes.permissions import needed_by
from ...github.writes.pull import Close, PullRequest
from ...github.writes.replies import CheckRun, Comment, Reaction
from ...service.context import Service
from ...service.recovery import DELIVERIES_PATH
from ...store.tables import DeliveryRow
from ...text import listing
from ...workspace.files import scratch
from ...workspace.git.mirror import Mirror
from ...workspace.git.repository import Entry
from ..doctor import lacking_permissions
from .steps import Trial

TITLE = "Test Tenet's access"
TEXT = "Made by `tenet doctor --live`, which cleans up after itself."
WEBHOOK_SECONDS = 90


class GitHubChecks:
    """Each check returns what it saw, or raises."""

    def __init__(self, service: Service, name: str, trial: Trial) -> None:
        self._service, self._name, self._trial = service, name, trial
        # Under tenet/, so that it meets the same rules as a run's branch.
        self._branch = f"tenet/doctor-{secrets.token_hex(4)}"
        self._base = self._head = self._tree = ""
        self._number = self._comment = 0
        self.installed: InstalledRepository | None = None

    def token_scopes(self) -> str:
        self.installed = self._installed
        remotes = [
            self._app.remote(self._installed, "read"),
            self._app.remote(self._installed, "write"),
        ]
        apis = [Api(self._app.api_url, remote.token) for remote in remotes]
        for api in (self._app.repo(self._installed).api, *apis):
            reached = [r["id"] for r in api.pages("/installation/repositories", "repositories")]
            if reached != [self._installed.github_id]:
                raise TenetError(f"A token for this repository reaches {len(reached)} of them.")
        return "The tokens for the API, for fetching and for pushing reach only this repository."

    def push(self) -> str:
        self._base = self._app.repo(self._installed).default_branch()
        with scratch(self._service.settings.home / "scratch") as folder:
            mirror = Mirror(folder, "doctor")
            with self._trial.stop.allowed():
                refspec = f"+refs/heads/{self._base}:refs/heads/base"
                mirror.fetch(self._app.remote(self._installed, "read"), refspec, shallow=True)
            base = mirror.git("rev-parse", "refs/heads/base")
            file = Entry("tenet-doctor.txt", "100644", mirror.new_blob(self._branch.encode()))
            self._tree = mirror.tree_with(base, [file])
            self._head = mirror.commit(self._tree, base, f"{TITLE} [skip ci]\n")
            self._trial.removals[f"the branch {self._branch}"] = self._delete_branch
            mirror.push(self._app.remote(self._installed, "write"), self._head, self._branch, None)
        return f"Fetched {self._base}, and pushed a commit to {self._branch}."

    def signed_commit(self) -> str:
        repo = self._app.repo(self._installed, contents="write")
        if not (signed := create_signed(repo, TITLE, self._tree, [self._head])):
            raise TenetError(
                "GitHub did not sign the app's commit. Tenet's pull requests can't be merged "
                "where signed commits are required. Other repositories are not affected."
            )
        self._trial.lasting.append(f"the commit {signed[:8]} on no branch")
        return "GitHub signed a commit for the app."

    def pull_request(self) -> str:
        self._trial.removals[f"the open pull request of {self._branch}"] = self._close
        sent = self._send(self._pull(draft=True))
        self._number = sent.remote_id or 0
        return f"Opened {sent.url}."

    def draft_and_ready(self) -> str:
        for draft in (False, True):
            self._send(self._pull(draft))
            if pulls.pull(self._app.repo(self._installed), self._number).draft != draft:
                raise TenetError(f"GitHub did not make it {'a draft' if draft else 'ready'}.")
        return "Marked it ready for review, and made it a draft again."

    def comment(self) -> str:
        self._trial.removals["the comment"] = self._delete_comments
        comment = Comment(issue=self._number, name="doctor", body=TITLE)
        self._comment = self._send(comment).remote_id or 0
        if self._send(comment.replace(body=TEXT)).remote_id != self._comment:
            raise TenetError("Tenet did not recognise its own comment, and posted a second one.")
        return "Posted a comment, found it again and edited it."

    def reaction(self) -> str:
        self._send(Reaction(comment=self._comment))
        return "Reacted to the comment."

    def check_run(self) -> str:
        where: dict[str, Any] = {
            "name": "Tenet / doctor",
            "external_id": self._branch,
            "commit": self._head,
        }
        self._send(CheckRun(**where, conclusion="neutral", title=TITLE, summary=TEXT))
        self._trial.lasting.append(f"the check run on {self._head[:8]}")
        return f"Made a check run on {self._head[:8]}."

    def webhook(self) -> str:
        if not (delivery := self._trial.wait_for(self._delivery, WEBHOOK_SECONDS)):
            raise TenetError(
                f"GitHub listed no delivery in {WEBHOOK_SECONDS} s. Is the app's webhook active?"
            )
        if not 200 <= delivery["status_code"] < 300:
            raise TenetError(
                f"GitHub's delivery failed: {delivery['status']}. Check that `tenet serve` runs "
                "at the public URL, with the app's webhook secret."
            )
        if not self._trial.wait_for(lambda: self._is_handled(delivery["guid"]), WEBHOOK_SECONDS):
            raise TenetError(
                "The delivery was answered, but no worker of this installation handled it. "
                "Use the service's TENET_HOME, or --service with its DATABASE_URL."
            )
        return "GitHub delivered the pull request's event, and a worker handled it."

    @cached_property
    def _app(self) -> App:
        return self._service.app()

    @cached_property
    def _installed(self) -> InstalledRepository:
        if not (installation := self._app.api().find(f"/repos/{self._name}/installation")):
            raise ConfigError(f"The app is not installed on {self._name}. Install it there.")
        if lacking := list(lacking_permissions(installation)):
            raise ConfigError(f"The installation lacks {listing(lacking, 10)}. Grant it on GitHub.")
        found = self._app.reader(installation["id"]).get(f"/repos/{self._name}")
        if not self._service.serves(self._app, owner := found["owner"]["login"]):
            raise ConfigError(f"Tenet does not serve {owner}. Add it on the operator's page.")
        return InstalledRepository(installation["id"], found["id"], found["full_name"])

    def _send(self, write: Write) -> Sent:
        """With the token that the outbox would use, and with the writes that follow from it."""
        repo = self._app.repo(self._installed, **needed_by(write))
        sent = repeatable(lambda: write.send(repo, None))
        for following in sent.then:
            self._send(following)
        return sent

    def _pull(self, draft: bool) -> PullRequest:
        where: dict[str, Any] = {
            "branch": self._branch,
            "head": self._head,
            "base_branch": self._base,
        }
        return PullRequest(**where, title=TITLE, body=TEXT, scorecard="", draft=draft, ready=True)

    def _delivery(self) -> Any:
        api, wanted = self._app.api(), ("pull_request", "opened", self._installed.github_id)
        for each in api.get(DELIVERIES_PATH, per_page=100):
            if (each["event"], each["action"], each["repository_id"]) == wanted:
                payload = api.get(f"{DELIVERIES_PATH}/{each['id']}")["request"]["payload"]
                if payload["pull_request"]["number"] == self._number:
                    return each
        return None

    def _is_handled(self, guid: str) -> bool:
        with self._service.store.read() as session:
            handled = select(DeliveryRow.id).filter_by(guid=guid, due_at=None, problem="")
            return session.scalar(handled) is not None

    def _delete_comments(self) -> None:
        repo = self._app.repo(self._installed, issues="write", pull_requests="write")
        for comment in list(repo.github.get_issue(self._number).get_comments()):
            if comment.user.login == repo.login():
                repeatable(comment.delete)

    def _close(self) -> None:
        if pull := pulls.newest(self._app.repo(self._installed), self._branch):
            self._send(Close(pull=pull.number, run=0))
            self._trial.lasting.append(f"the closed pull request #{pull.number} with its commit")

    def _delete_branch(self) -> None:
        repo = self._app.repo(self._installed, contents="write")
        with ignore_refusal(404):
            repo.api.get(f"{repo.path}/git/ref/heads/{self._branch}")
            repeatable(
                lambda: repo.api.send("DELETE", f"{repo.path}/git/refs/heads/{self._branch}")
            )

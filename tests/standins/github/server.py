"""FakeGitHub: the state that all areas share, its life cycle, and what an app's owner does."""

import itertools
import shutil
import tempfile
import threading
import time
import traceback
from pathlib import Path

import yaml

from . import attachments, auth, browser, graphql, rest, shapes, smart_http, transport
from .faults import Faults
from .repo import Repo
from .web import Refusal, timestamp
from .webhooks import Courier, action

MANIFEST = Path(__file__).parents[3] / "app.yml"


class FakeGitHub:
    def __init__(self, webhook_url=None, permissions=None, events=None):
        if permissions is None or events is None:
            manifest = yaml.safe_load(MANIFEST.read_text())
            permissions = manifest["default_permissions"] if permissions is None else permissions
            events = manifest["default_events"] if events is None else events
        self.app = auth.App({"metadata": "read"} | permissions, list(events))
        self.webhook_url, self.token_seconds = webhook_url, 3600
        self.organizations, self.browser_user = {"acme"}, "alice"
        self.repos, self.installations, self.tokens, self.codes = [], {}, {}, {}
        self.requests, self.deliveries, self.violations = [], [], []
        self.changed, self.faults, self.courier = threading.Condition(), Faults(), Courier(self)
        self.attachments = {}
        self.next_id = itertools.count(1001).__next__

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="fake-github-"))
        self._server = transport.Server(self._answer)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.api_url = f"{self.url}/api/v3"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        self.courier.thread.start()
        return self

    def __exit__(self, *_):
        self.webhook_url = None
        self._server.shutdown()
        self._server.server_close()
        self.courier.close()
        shutil.rmtree(self.folder)
        if self.violations:
            raise AssertionError("Invalid requests to GitHub:\n" + "\n".join(self.violations))

    @property
    def env(self):
        return {
            "TENET_APP_ID": str(self.app.id),
            "TENET_PRIVATE_KEY": self.app.private_key,
            "TENET_WEBHOOK_SECRET": self.app.webhook_secret,
            "TENET_CLIENT_ID": self.app.client_id,
            "TENET_CLIENT_SECRET": self.app.client_secret,
            "TENET_GITHUB_URL": self.url,
            "TENET_GITHUB_API_URL": self.api_url,
        }

    def wait_for(self, predicate, timeout=60):
        """The predicate's first true value. An invalid request ends the wait at once."""
        deadline = time.monotonic() + timeout
        with self.changed:
            while not (value := predicate()):
                if self.violations or time.monotonic() > deadline:
                    seen = [f"{r.status} {r.method} {r.path}" for r in self.requests[-15:]]
                    seen += [f"{d.status} {d.event} {d.action}" for d in self.deliveries[-5:]]
                    lines = ["Gave up waiting. Lately:", *seen, *self.violations]
                    raise AssertionError("\n".join(lines))
                self.changed.wait(0.5)
            return value

    @action
    def create_repo(self, full_name, files=None, default_branch="main", private=True, install=True):
        """`files` is {path: text} or a folder; without it the repository is empty."""
        repo = Repo(self, full_name, default_branch, private)
        if files is not None:
            repo.push(files, "Initial commit")
        self.repos.append(repo)
        if install:
            self.install(repo)
        return repo

    @action
    def install(self, repo, by="alice"):
        if repo.owner in self.installations:
            repo.installation = self.installations[repo.owner]
            self.emit_selection(repo.installation, "added", repo, by)
            return
        repo.installation = auth.Installation(self.next_id(), repo.owner, {**self.app.permissions})
        self.installations[repo.owner] = repo.installation
        self._emit_installation(repo.installation, "created", by)

    @action
    def suspend(self, account="acme", by="alice"):
        self.installations[account].suspended_at = timestamp()
        self._emit_installation(self.installations[account], "suspend", by)

    @action
    def unsuspend(self, account="acme", by="alice"):
        self.installations[account].suspended_at = None
        self._emit_installation(self.installations[account], "unsuspend", by)

    @action
    def uninstall(self, account="acme", by="alice"):
        installation = self.installations.pop(account)
        self._emit_installation(installation, "deleted", by)
        for repo in self.repos_of(installation):
            repo.installation = None
        self.tokens = {k: v for k, v in self.tokens.items() if v.installation is not installation}

    def delete_app(self):
        """Its installations and tokens go with it. A manifest then makes an app with a new id."""
        self.app.deleted, self.installations, self.tokens = True, {}, {}
        for repo in self.repos:
            repo.installation = None

    @action
    def send(self, event, payload):
        """Sign and deliver any payload."""
        return self.courier.post(event, payload)

    @action
    def redeliver(self, delivery):
        return self.courier.post(delivery.event, delivery.payload, delivery.guid)

    def personal_token(self, login="alice"):
        return auth.issue_token(self, auth.Token("personal", login))

    def sign_in(self, login):
        """Say who is at the browser that next visits the sign-in page."""
        self.browser_user = login

    def expire_tokens(self, kind="installation"):
        for token in list(self.tokens.values()):
            if token.kind == kind:
                token.expires = 0

    def find_repo(self, name):
        current = [repo for repo in self.repos if repo.full_name.lower() == name.lower()]
        moved = [repo for repo in self.repos if name.lower() in repo.former_names]
        return next(iter(current + moved), None)

    def repos_of(self, installation):
        return [repo for repo in self.repos if repo.installation is installation]

    def emit_selection(self, installation, verb, repo, by):
        parts = {"repositories_added": [], "repositories_removed": []}
        parts |= {f"repositories_{verb}": [shapes.repo_name(repo)]}
        parts |= {"repository_selection": "selected"} | self._about(installation, verb, by)
        self.courier.post("installation_repositories", parts)

    def _emit_installation(self, installation, verb, by):
        names = {"repositories": list(map(shapes.repo_name, self.repos_of(installation)))}
        self.courier.post("installation", self._about(installation, verb, by) | names)

    def _about(self, installation, verb, by):
        shown = shapes.installation(self, installation)
        return {"action": verb, "installation": shown, "sender": shapes.user(self, by)}

    def violation(self, request, status, message):
        self.violations.append(f"{request.method} {request.path}: {message}")
        return Refusal(status, message)

    def _answer(self, request):
        is_api = request.path.startswith("/api/v3/")
        request.path = request.path.removeprefix("/api/v3")
        with self.changed:
            fault = self.faults.take(request)
        response = self._route(request, is_api) if not fault or fault.after else None
        response = fault.response if fault else response
        with self.changed:
            request.status = response and response.status
            self.requests.append(request)
            self.changed.notify_all()
        return response

    def _route(self, request, is_api):
        try:
            if not is_api and smart_http.ROUTE.fullmatch(request.path):
                return smart_http.serve(self, request)
            if not is_api and attachments.ROUTE.fullmatch(request.path):
                return attachments.serve(self, request)
            area = rest if is_api else graphql if request.path == "/api/graphql" else browser
            with self.changed:
                return area.serve(self, request)
        except Refusal as refusal:
            return refusal.response
        except Exception:
            return self.violation(request, 500, traceback.format_exc()).response

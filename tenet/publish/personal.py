"""Publishing from the command line, with a person's own token."""

import os
import re
import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar
from urllib.parse import urlsplit

from ..errors import ConfigError
from ..github import pulls
from ..github.client import Api, Refused, Repo, Unavailable
from ..github.markdown import render
from ..github.writes.base import marker
from ..github.writes.reply_target import ReplyTarget
from ..records import Plan, Result
from ..settings import Settings
from ..workspace.git.mirror import Mirror, Remote
from .branch import with_hold, without_hold
from .pull_request import pull_request, push

PAUSES = (1, 4)
# The body keeps what `tenet ci` needs, since that may run where no record of the run is.
ONLY_HELD = marker("only-held").strip()
HELD_LINE = re.compile(r"(?m)^\*\*CI is held\.\*\*.*\s*")
T = TypeVar("T")


class PersonalPublisher:
    """Sends the service's own writes at once. Only an app may make check runs, so it makes none."""

    def __init__(self, settings: Settings, remote_url: str) -> None:
        token = (os.environ.get("GH_TOKEN") or os.environ.get("GITHUB_TOKEN") or "").strip()
        if not re.fullmatch(r"[!-~]+", token):
            raise ConfigError("--pr needs a token in GH_TOKEN: export GH_TOKEN=$(gh auth token)")
        name = repository_name(remote_url, settings.github_url)
        self.remote = Remote(f"{settings.github_url}/{name}.git", token)
        self.repo = Repo(Api(settings.github_api_url, token), name, self._login)

    def publish(
        self, mirror: Mirror, plan: Plan, result: Result, reply_to: ReplyTarget | None, held: bool
    ) -> str:
        """Push the branch, open or extend its pull request, and return that one's URL."""
        tip = with_hold(mirror, result.head) if held else result.head
        _patiently(partial(push, mirror, self.remote, plan, result, tip))
        pull = pull_request(plan, result, reply_to, held=_held_text(plan, result) if held else "")
        sent = _patiently(partial(pull.send, self.repo, None))
        for write in sent.then:
            _patiently(partial(write.send, self.repo, None))
        return sent.url

    def release(self, mirror: Mirror, branch: str, commit: str) -> str:
        """Take the holding commit off, so that CI runs on `commit`. Returns the pull's URL."""
        if not re.fullmatch(r"[0-9a-f]{7,40}", commit):
            raise ConfigError(f"{commit} is no commit id. Copy the command from the pull request.")
        pull = next((p for p in pulls.listed(self.repo, branch) if p["state"] == "open"), None)
        if pull is None:
            raise ConfigError(f"{branch} has no open pull request.")
        mirror.fetch(self.remote, f"+refs/heads/{branch}:refs/heads/{branch}")
        tip = mirror.git("rev-parse", f"refs/heads/{branch}")
        head, said = without_hold(mirror, tip), HELD_LINE.search(pull["body"] or "")
        if head == tip and not said:
            raise ConfigError("CI is not held on this pull request.")
        if not head.startswith(commit):
            raise ConfigError(f"{branch} is no longer at {commit}. Read the new commits first.")
        mirror.push(self.remote, head, branch, tip)
        if said:
            if ONLY_HELD in said[0] and pull.get("draft"):
                self.repo.github.get_pull(pull["number"]).mark_ready_for_review()
            body = HELD_LINE.sub("", pull["body"], count=1)
            self.repo.github.get_pull(pull["number"]).edit(body=body)
        return str(pull["html_url"])

    def _login(self) -> str:
        try:
            return str(self.repo.api.get("/user")["login"])
        except Refused:  # a workflow's token belongs to no user
            return "github-actions[bot]"


def _held_text(plan: Plan, result: Result) -> str:
    text = render("held.md", outsider=True, command=f"tenet ci {plan.branch} {result.head[:12]}")
    return text if result.draft else f"{text} {ONLY_HELD}"


def repository_name(remote_url: str, github_url: str) -> str:
    """OWNER/NAME, from a remote in any of git's spellings."""
    url, github = remote_url.strip(), urlsplit(github_url)
    remote = urlsplit(url if "://" in url else "ssh://" + url.replace(":", "/", 1))
    name = remote.path.removeprefix(github.path).strip("/").removesuffix(".git")
    host = (remote.hostname or "").removeprefix("www.").removeprefix("ssh.")
    if host != github.hostname or not re.fullmatch(r"[\w.-]+/[\w.-]+", name):
        # The URL itself may hold a password.
        raise ConfigError(
            f"--pr needs a remote on {github.hostname}, and this one is {host}{remote.path}. "
            "For GitHub Enterprise, set TENET_GITHUB_URL and TENET_GITHUB_API_URL."
        )
    return name


def _patiently(attempt: Callable[[], T]) -> T:
    for pause in PAUSES:
        try:
            return attempt()
        except Unavailable as outage:
            if outage.retry_after > 60:
                raise
            time.sleep(max(pause, outage.retry_after))
    return attempt()

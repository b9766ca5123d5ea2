"""Publishing from the command line, with a person's own token."""

import os
import re
import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar
from urllib.parse import urlsplit

from ..errors import ConfigError
from ..records import Plan, Result
from ..settings import Settings
from ..workspace.git.mirror import Mirror, Remote
from .client import Api, Refused, Repo, Unavailable
from .publish import pull_request, push
from .writes.asker import Asker

PAUSES = (1, 4)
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
        self, mirror: Mirror, plan: Plan, result: Result, asker: Asker | None = None
    ) -> str:
        """Push the branch, open or extend its pull request, and return that one's URL."""
        _patiently(partial(push, mirror, self.remote, plan, result))
        sent = _patiently(partial(pull_request(plan, result, asker).send, self.repo, None))
        for write in sent.then:
            _patiently(partial(write.send, self.repo, None))
        return sent.url

    def _login(self) -> str:
        try:
            return str(self.repo.api.get("/user")["login"])
        except Refused:  # a workflow's token belongs to no user
            return "github-actions[bot]"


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

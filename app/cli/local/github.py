"""Reaching GitHub from the command line, with a person's own token."""

import os
import re
from collections.abc import Iterable
from functools import partial
from urllib.parse import urlsplit

from tenet.errors import ConfigError
from tenet.github.client import Api, Refused, Repo, repeatable_with_waits
from tenet.github.writes.base import Write
from tenet.github.writes.pull import PullRequest
from tenet.github.writes.replies import CheckRun
from tenet.settings import Settings
from tenet.workspace.git.mirror import Remote


class PersonalGitHub:
    def __init__(self, settings: Settings, remote_url: str, purpose: str = "--pr") -> None:
        token = (os.environ.get("GH_TOKEN") or os.environ.get("GITHUB_TOKEN") or "").strip()
        if not re.fullmatch(r"[!-~]+", token):
            raise ConfigError(
                f"{purpose} needs a token in GH_TOKEN: export GH_TOKEN=$(gh auth token)"
            )
        name = repository_name(remote_url, settings.github_url, purpose)
        self.remote = Remote(f"{settings.github_url}/{name}.git", token)
        self.repo = Repo(Api(settings.github_api_url, token), name, self._login)

    def send(self, writes: Iterable[Write]) -> str | None:
        """Send at once what the service would queue. Returns the pull request's URL, if any."""
        url = None
        for write in writes:
            if not isinstance(write, CheckRun):  # only an app may make one
                sent = repeatable_with_waits(partial(write.send, self.repo, None))
                self.send(sent.then)
                url = sent.url if isinstance(write, PullRequest) else url
        return url

    def _login(self) -> str:
        try:
            return str(self.repo.api.get("/user")["login"])
        except Refused:  # a workflow's token belongs to no user
            return "github-actions[bot]"


def repository_name(remote_url: str, github_url: str, purpose: str = "--pr") -> str:
    """OWNER/NAME, from a remote in any of git's spellings."""
    url, github = remote_url.strip(), urlsplit(github_url)
    remote = urlsplit(url if "://" in url else "ssh://" + url.replace(":", "/", 1))
    name = remote.path.removeprefix(github.path).strip("/").removesuffix(".git")
    host = (remote.hostname or "").removeprefix("www.").removeprefix("ssh.")
    if host != github.hostname or not re.fullmatch(r"[\w.-]+/[\w.-]+", name):
        # The URL itself may hold a password.
        raise ConfigError(
            f"{purpose} needs a remote on {github.hostname}, and this one is {host}{remote.path}. "
            "For GitHub Enterprise, set TENET_GITHUB_URL and TENET_GITHUB_API_URL."
        )
    return name

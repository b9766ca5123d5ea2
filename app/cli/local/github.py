"""Reaching GitHub from the command line, with a person's own token."""

import os
import re
from collections.abc import Iterable
from functools import cached_property, partial
from urllib.parse import urlsplit

from tenet.errors import ConfigError
from tenet.github.client import Api, Refused, Repo, repeatable_with_waits
from tenet.github.writes.base import Write
from tenet.github.writes.pull import PullRequest
from tenet.github.writes.replies import CheckRun
from tenet.settings import Settings
from tenet.workspace.git.mirror import Remote


class PartlyRefused(Refused):
    """GitHub refused some writes. The pull request may have been opened all the same."""

    def __init__(self, refusals: list[Refused], pull_request: str | None) -> None:
        where = [f"The pull request is {pull_request}"] if pull_request else []
        super().__init__("\n".join([*map(str, refusals), *where]), refusals[0].status)
        self.pull_request = pull_request


class PersonalGitHub:
    def __init__(self, settings: Settings, remote_url: str, purpose: str = "--pr") -> None:
        token = (os.environ.get("GH_TOKEN") or os.environ.get("GITHUB_TOKEN") or "").strip()
        if not re.fullmatch(r"[!-~]+", token):
            raise ConfigError(
                f"{purpose} needs a token in GH_TOKEN: export GH_TOKEN=$(gh auth token)"
            )
        self._named = repository_name(remote_url, settings.github_url, purpose)
        self._settings, self._token = settings, token

    @cached_property
    def repo(self) -> Repo:
        """Under the name that it has now. Pull requests aren't found under a former owner's."""
        api = Api(self._settings.github_api_url, self._token)
        if (found := api.find(f"/repos/{self._named}")) is None:
            raise ConfigError(
                f"{self._named} does not exist, or the token in GH_TOKEN can't see it."
            )
        return Repo(api, found["full_name"], self._login)

    @property
    def remote(self) -> Remote:
        return Remote(f"{self._settings.github_url}/{self.repo.name}.git", self._token)

    def send(self, writes: Iterable[Write]) -> str | None:
        """Send at once what the service would queue. Returns the pull request's URL, if any.

        One refusal does not hold back the other writes. All refusals are raised together.
        """
        url, waiting, refusals = None, list(writes), list[Refused]()
        while waiting:
            if isinstance(write := waiting.pop(0), CheckRun):  # only an app may make one
                continue
            try:
                sent = repeatable_with_waits(partial(write.send, self.repo, None))
            except Refused as refusal:
                refusals.append(refusal)
            else:
                waiting += sent.then
                url = sent.url if isinstance(write, PullRequest) else url
        if refusals:
            raise PartlyRefused(refusals, url)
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

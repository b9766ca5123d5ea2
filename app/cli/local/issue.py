"""An issue of the checkout's repository as the spec for `tenet build`."""

import re

from tenet.errors import ConfigError
from tenet.github import issues
from tenet.github.client import ignore_refusal
from tenet.records import Request
from tenet.service.issue_requests import build_request

from .context import Local
from .github import PersonalGitHub

ISSUE = re.compile(r"(?:#|(https?://\S+)/issues/)?([1-9]\d{0,8})/?")


def issue_request(local: Local, given: str) -> Request | None:
    """For an issue's number or address. None for anything else."""
    if not (named := ISSUE.fullmatch(given)):
        return None
    remote = local.checkout.remote_url()
    repo = (local.github or PersonalGitHub(local.settings, remote, "Reading an issue")).repo
    if named[1] and named[1].lower() != f"{local.settings.github_url}/{repo.name}".lower():
        raise ConfigError(f"{given} is not an issue of {repo.name}, which this is a checkout of.")
    issue = None
    with ignore_refusal(404, 410):
        issue = issues.issue(repo, int(named[2]))
    if issue is None:
        raise ConfigError(f"{repo.name} has no issue {named[2]} that your token can read.")
    return build_request(repo, issue, sender="")

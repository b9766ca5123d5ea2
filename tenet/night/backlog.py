"""Issues to build tonight: those labelled `tenet/backlog`, and Linear's with a chosen label."""

import re
from collections.abc import Iterable
from itertools import islice

from ..github import markdown
from ..html_comments import visible
from ..records import Request, RequestDetails, Result, StopReason
from ..store import runs
from ..store.tables import RunRow
from .backend import NightBackend, PublishedRun
from .linear import Linear, LinearIssue
from .nights import BacklogBuild, Night

MOST_BUILDS = 20  # from each source; a night's budget would not pay for more
UNRANKED = 4  # after P0 to P3
MOST_ATTEMPTS = 3
CUT_SHORT = (StopReason.BUDGET, StopReason.ERROR)


def from_github(backend: NightBackend, night: Night) -> str:
    if (repo := backend.repo) is None:
        return "GitHub's issues are read only with --pr"
    return _add(backend, night, backend.github_backlog(repo, night))


def from_linear(backend: NightBackend, night: Night) -> str:
    team = night.config.linear_team.upper()
    builds = [
        _linear_build(issue)
        for issue in _linear(backend).issues(night.config.linear_label)
        if not team or issue.identifier.upper().startswith(f"{team}-")
    ]
    return _add(backend, night, sorted(builds, key=lambda build: build.order))


def comment_on_linear(backend: NightBackend, build: BacklogBuild, ended: PublishedRun) -> str:
    """Report a finished build on its Linear issue. On GitHub, the run does that itself."""
    with backend.store.read() as session:
        result = Result.model_validate(session.get_one(RunRow, build.run_id).result)
    body = markdown.render("linear.md", result=result, url=ended.pull_request)
    _linear(backend).comment(build.linear_id, f"{backend.mirror.folder.name}/{build.run_id}", body)
    return "made"


def _linear_build(issue: LinearIssue) -> BacklogBuild:
    name = re.sub(r"[^a-z0-9]+", "-", issue.identifier.lower()).strip("-")
    task = f"{issue.title}\n\n{visible(issue.description or '')}".strip()
    request = Request(
        agent=f"linear-{name}", task=task, from_spec=True, steer=RequestDetails(outsider=True)
    )
    order = (int(issue.priority) - 1 if issue.priority else UNRANKED, issue.createdAt)
    return BacklogBuild(name=issue.identifier, order=order, request=request, linear_id=issue.id)


def _add(backend: NightBackend, night: Night, builds: Iterable[BacklogBuild]) -> str:
    before = len(night.builds)
    night.builds.extend(islice((b for b in builds if _is_wanted(backend, night, b)), MOST_BUILDS))
    night.builds.sort(key=lambda build: build.order)
    return f"{len(night.builds) - before} issues to build"


def _is_wanted(backend: NightBackend, night: Night, build: BacklogBuild) -> bool:
    """An issue's text is built only once, unless a budget or an error cut that build short."""
    request = build.request
    if request.agent in backend.files.names:
        return False  # an earlier build left its agent file, and the planner has it now
    with backend.store.read() as session:
        earlier = runs.newest_of(session, backend.repository_id, request.agent, MOST_ATTEMPTS)
    same = [
        run.result for run in earlier if Request.model_validate(run.request).spec == request.spec
    ]
    settled = any(r and (r["branch"] or r["stop_reason"] not in CUT_SHORT) for r in same)
    if settled or len(same) == MOST_ATTEMPTS:
        night.skipped[build.name] = "this text was already tried; edit it to have it built again"
        return False
    return True


def _linear(backend: NightBackend) -> Linear:
    return Linear(backend.settings.linear_url, backend.linear_key)

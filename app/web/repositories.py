"""The first page, and a repository's."""

import time

from flask import Blueprint, render_template
from sqlalchemy.orm import Session

from tenet.admin import agent_files, overview
from tenet.admin.access import AccessRole
from tenet.admin.runs import RunView
from tenet.service import refusals
from tenet.service.context import current
from tenet.store import browse, repositories

from .display import Page, number_in
from .permissions import LOCAL, ON_GITHUB, VisibleRepository, needs
from .visitor import visitor

REPOSITORIES, RUNS = 50, 15  # to a page
REFUSALS_SHOWN_SECONDS = 7 * 24 * 3600
blueprint = Blueprint("repositories", __name__)


@blueprint.get("/")
def home() -> str:
    person = visitor().person
    if not (person or visitor().is_operator):
        return render_template("welcome.html")
    grants = sorted(person.grants.items()) if person else []
    entries = [(grant.repository_id, grant.name, f"/repos/{grant.name}") for _, grant in grants]
    start = number_in("from") or 0
    end = start + REPOSITORIES
    with current().store.read() as session:
        if visitor().is_operator:
            entries += [(r.id, r.name, f"/local/{r.id}") for r in repositories.checkouts(session)]
        shown = [(name, url, _last_run(session, id)) for id, name, url in entries[start:end]]
    more = end if end < len(entries) else None
    return render_template("home.html", person=person, entries=shown, more=more)


@blueprint.get(ON_GITHUB)
@blueprint.get(LOCAL)
@needs(AccessRole.READER)
def page(repo: VisibleRepository) -> str:
    service, id = current(), repo.row.id
    files = agent_files.read(service, repo.row)
    with service.store.read() as session:
        rows = Page.of(browse.runs(session, id, RUNS + 1, number_in("before")), RUNS)
        runs = [RunView.of(session, row) for row in rows.items]
        agents = [*files.agents, *overview.former_agents(files, runs)]
        trends = [(each, overview.trend(session, id, each.name)) for each in agents]
        summary = overview.Overview.of(session, repo.row, files)
        refused = refusals.listed(session, id, time.time() - REFUSALS_SHOWN_SECONDS)
    return render_template(
        "repository.html",
        repo=repo,
        overview=summary,
        trouble=files.trouble,
        agents=trends,
        runs=runs,
        refused=[each.problem for each in refused if each.run_id is None],
        older=rows.older,
        redact=service.redactor(repo.row).text,
    )


def _last_run(session: Session, repository_id: int) -> RunView | None:
    rows = browse.runs(session, repository_id, 1, None)
    return RunView.of(session, rows[0]) if rows else None

"""The first page, and a repository's."""

import time
from urllib.parse import urlencode

from flask import Blueprint, render_template, request

from tenet.admin import agent_files, overview
from tenet.admin.access import AccessRole
from tenet.admin.runs import RunFilter
from tenet.night.learning.mining import mine_rounds
from tenet.night.outcomes import RunOutcome, by_id
from tenet.service import refusals
from tenet.service.attention import Attention, attention_of
from tenet.service.context import current
from tenet.store import browse, repositories

from .display import number_in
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
        attention = attention_of(session, [id for id, *_ in entries])
        shown = sorted(entries, key=lambda entry: not attention[entry[0]])[start:end]
        newest = by_id(session, browse.newest_runs(session, [id for id, *_ in shown]))
    return render_template(
        "home.html",
        person=person,
        entries=shown,
        attention=attention,
        totals=Attention.totals(attention.values()),
        newest={run.row.repository_id: run for run in newest.values()},
        previous=max(0, start - REPOSITORIES) if start else None,
        more=end if end < len(entries) else None,
    )


@blueprint.get(ON_GITHUB)
@blueprint.get(LOCAL)
@needs(AccessRole.READER)
def page(repo: VisibleRepository) -> str:
    service, id = current(), repo.row.id
    files, host = agent_files.read(service, repo.row), service.host_for(repo.row)
    mine_rounds(service.store, id)  # as `tenet scorecard` does, so that both count the same runs
    wanted = _filter(id)
    with service.store.read() as session:
        listed = wanted.page(session, RUNS, number_in("before"), number_in("after"))
        agents = [*files.agents, *overview.former_agents(files, listed.runs)]
        trends = [(each, overview.trend(session, id, each.name)) for each in agents]
        summary = overview.Overview.of(session, repo.row, files, host)
        refused = refusals.listed(session, id, time.time() - REFUSALS_SHOWN_SECONDS)
    names = {*(each.name for each in agents), *(line.agent for line in summary.totals.agents)}
    return render_template(
        "repository.html",
        repo=repo,
        overview=summary,
        zone=summary.time_zone,
        trouble=files.trouble,
        agents=trends,
        listed=listed,
        wanted=wanted,
        agent_names=sorted(filter(None, {*names, wanted.agent})),
        outcomes=RunOutcome,
        runs_url=lambda **place: _runs_url(repo, wanted, place),
        refused=[each.problem for each in refused if each.run_id is None],
        redact=service.redactor(repo.row).text,
    )


def _filter(repository_id: int) -> RunFilter:
    """An outcome that does not exist is no filter."""
    outcome = request.args.get("outcome", "").strip().upper()
    agent = request.args.get("agent", "").strip()
    return RunFilter(repository_id, agent, RunOutcome.__members__.get(outcome))


def _runs_url(repo: VisibleRepository, wanted: RunFilter, place: dict[str, int]) -> str:
    query = {"agent": wanted.agent, "outcome": wanted.outcome and wanted.outcome.name.lower()}
    given = {name: value for name, value in query.items() if value}
    return f"{repo.url}?{urlencode(given | place)}#runs"

"""The first page, and a repository's."""

from flask import Blueprint, render_template

from tenet.admin import agents
from tenet.admin.access import Role
from tenet.admin.agents import Listed
from tenet.admin.charts import Trend
from tenet.admin.outlook import Outlook
from tenet.admin.standing import Standing
from tenet.service.context import current
from tenet.service.runs import stopping
from tenet.store import browse, preferences

from .display import LOCAL, ON_GITHUB, Page, number_in
from .visitor import repository, visitor

REPOSITORIES, RUNS, ROUNDS_CHARTED = 50, 15, 60
blueprint = Blueprint("repositories", __name__)


@blueprint.get("/")
def home() -> str:
    person, start = visitor().person, number_in("from") or 0
    if not (person or visitor().is_operator):
        return render_template("welcome.html")
    grants = sorted((person.grants if person else {}).items())
    entries = [(g.repository_id, g.name, f"/repos/{g.name}") for _, g in grants]
    with current().store.read() as session:
        local = browse.on_this_machine(session) if visitor().is_operator else []
        entries += [(row.id, row.name, f"/local/{row.id}") for row in local]
        shown = [
            (name, url, [Standing.of(session, run) for run in browse.runs(session, id, 1, None)])
            for id, name, url in entries[start : start + REPOSITORIES]
        ]
    more = start + REPOSITORIES if entries[start + REPOSITORIES :] else None
    return render_template("home.html", person=person, entries=shown, more=more)


@blueprint.get(ON_GITHUB)
@blueprint.get(LOCAL)
def page(owner: str = "", name: str = "", local: int | None = None) -> str:
    service, seen = current(), repository(Role.READER, owner, name, local)
    listing, id = agents.listing(service, seen.row), seen.row.id
    with service.store.read() as session:
        runs = Page.of(browse.runs(session, id, RUNS + 1, number_in("before")), RUNS)
        standings = [Standing.of(session, run) for run in runs.items]
        listed = _with_former(listing.agents, standings)
        rounds = [browse.latest_rounds(session, id, each.name, ROUNDS_CHARTED) for each in listed]
        chosen = preferences.of_repository(session, id)
        refusal = stopping.refusal(session, id, "")
        ahead = Outlook.of(session, seen.row, listing)
    return render_template(
        "repository.html",
        seen=seen,
        chosen=chosen,
        refusal=refusal,
        trouble=listing.trouble,
        agents=[(a, Trend.of(r) if r else None) for a, r in zip(listed, rounds, strict=True)],
        outlook=ahead,
        runs=standings,
        older=runs.older,
    )


def _with_former(listed: list[Listed], runs: list[Standing]) -> list[Listed]:
    """An agent whose file is gone, or can't be read just now, still has its history."""
    known = {each.name for each in listed}
    plans = [run.plan for run in runs if run.row.agent not in known and not run.request.from_spec]
    former = {plan.agent.name: plan.agent for plan in reversed(plans) if plan}
    return [*listed, *(Listed(name, agent, former=True) for name, agent in former.items())]

"""A run's page, and the buttons that start and stop one."""

from zlib import crc32

from flask import Blueprint, abort, flash, redirect, render_template, request
from sqlalchemy.orm import Session
from werkzeug import Response

from tenet.admin import runs
from tenet.admin.access import AccessRole
from tenet.admin.checks import CheckTable
from tenet.admin.overview import time_zone
from tenet.admin.rounds import RoundView, redacted
from tenet.admin.runs import RunView
from tenet.night.outcomes import by_id
from tenet.service import refusals
from tenet.service.context import current
from tenet.store import browse, ledger
from tenet.store.runs import first_checks, rounds_of

from .display import number_in
from .permissions import ID, LOCAL, ON_GITHUB, VisibleRepository, needs
from .visitor import visitor

ROUNDS = 10  # to a page
RUN, ROUND = f"/runs/<{ID}:run_id>", f"/rounds/<{ID}:number>"
blueprint = Blueprint("runs", __name__)


@blueprint.post(f"{ON_GITHUB}/runs")
@needs(AccessRole.WRITER)
def start(repo: VisibleRepository) -> Response:
    run_id = runs.start(current(), repo.row.id, request.form.get("agent", ""), visitor().login)
    return redirect(f"{repo.url}/runs/{run_id}", 303)


@blueprint.post(f"{ON_GITHUB}{RUN}/stop")
@needs(AccessRole.WRITER)
def stop(repo: VisibleRepository, run_id: int) -> Response:
    with current().store.read() as session:
        run = _find(session, repo, run_id).run
    if run.is_live and run.ticket:
        runs.stop(current(), run.row, visitor().login)
    flash("Stopping. What was won is kept." if run.is_live else "The run had already ended.")
    return redirect(f"{repo.url}/runs/{run_id}", 303)


@blueprint.get(f"{ON_GITHUB}{RUN}")
@blueprint.get(f"{ON_GITHUB}{RUN}{ROUND}")
@blueprint.get(f"{LOCAL}{RUN}")
@blueprint.get(f"{LOCAL}{RUN}{ROUND}")
@needs(AccessRole.READER)
def page(repo: VisibleRepository, run_id: int, number: int | None = None) -> str:
    """The run's rounds. Given `number`, only that round, in full."""
    redactor, whole = current().redactor(repo.row), number is not None
    first = (number_in("from") or 1) if number is None else number
    with current().store.read() as session:
        run = (view := _find(session, repo, run_id)).run
        rows = browse.rounds_in_full(session, run_id, first, 1 if whole else ROUNDS)
        rounds, refused = rounds_of(session, run_id), refusals.of_run(session, run.row)
        spent, pulse = ledger.spent_by(session, run_id), _pulse(session, view)
        saved = ledger.saved_by(session, run_id)
        at_start, zone = first_checks(session, run.row), time_zone(session, repo.row.id)
    if whole and [row.number for row in rows] != [number]:
        abort(404)
    result = redacted(run.result, redactor)
    checks = CheckTable.of(
        redacted(at_start, redactor),
        redacted(rounds, redactor) if at_start or (result and result.build) else [],
        result.build.checks if result and result.build else (),
        slice(first - 1, first - 1 + len(rows)),
    )
    return render_template(
        "run.html",
        repo=repo,
        run=run,
        view=view,
        result=result,
        checks=checks,
        zone=zone,
        redact=redactor.text,
        rounds=rounds,
        refused=refused,
        shown=[RoundView.of(row, redactor, whole) for row in rows],
        whole=whole,
        first=first,
        per_page=ROUNDS,
        spent=spent,
        saved=saved,
        pulse=pulse,
    )


@blueprint.get(f"{ON_GITHUB}{RUN}/pulse")
@blueprint.get(f"{LOCAL}{RUN}/pulse")
@needs(AccessRole.READER)
def pulse(repo: VisibleRepository, run_id: int) -> dict[str, str]:
    """A summary that a live run's page polls. The page reloads when it changes."""
    with current().store.read() as session:
        return {"pulse": _pulse(session, _find(session, repo, run_id))}


def _pulse(session: Session, view: RunView) -> str:
    run, retry = view.run, view.retry
    has_checks = bool(first_checks(session, run.row))
    said = (run.ticket and run.ticket.progress, retry, retry and retry.is_due, has_checks)
    done, spent = browse.rounds_done(session, run.row.id), ledger.spent_by(session, run.row.id)
    return f"{runs.status_of(run).name} {done} {spent:.2f} {crc32(repr(said).encode())}"


def _find(session: Session, repo: VisibleRepository, run_id: int) -> RunView:
    run = by_id(session, [run_id]).get(run_id)
    if run is None or run.row.repository_id != repo.row.id:
        abort(404)
    return RunView.of(session, run)

"""A run's page, and the buttons that start and stop one."""

from typing import Any
from zlib import crc32

from flask import Blueprint, abort, flash, redirect, render_template, request
from flask.typing import ResponseReturnValue
from sqlalchemy.orm import Session

from tenet.admin import buttons
from tenet.admin.access import Role
from tenet.admin.reading import Played
from tenet.admin.standing import Standing
from tenet.service.context import current
from tenet.store import browse, ledger, runs
from tenet.store.tables import RunRow

from .display import ID, LOCAL, ON_GITHUB, number_in
from .visitor import Seen, repository, visitor

ROUNDS = 10
RUN, ROUND = f"/runs/<{ID}:run_id>", f"/rounds/<{ID}:number>"
blueprint = Blueprint("runs", __name__)


@blueprint.post(f"{ON_GITHUB}/runs")
def start(owner: str, name: str) -> ResponseReturnValue:
    seen = repository(Role.WRITER, owner, name)
    run_id = buttons.start(current(), seen.row, request.form.get("agent", ""), visitor().login)
    return redirect(f"{seen.url}/runs/{run_id}", 303)


@blueprint.post(f"{ON_GITHUB}{RUN}/stop")
def stop(owner: str, name: str, run_id: int) -> ResponseReturnValue:
    seen = repository(Role.WRITER, owner, name)
    with current().store.read() as session:
        run = _run(session, seen, run_id)
    if run.live and run.ticket:
        buttons.stop(current(), run.row, visitor().login)
    flash("Stopping. What was won is kept." if run.live else "The run had already ended.")
    return redirect(f"{seen.url}/runs/{run_id}", 303)


@blueprint.get(f"{ON_GITHUB}{RUN}")
@blueprint.get(f"{ON_GITHUB}{RUN}{ROUND}")
@blueprint.get(f"{LOCAL}{RUN}")
@blueprint.get(f"{LOCAL}{RUN}{ROUND}")
def page(run_id: int, number: int | None = None, **where: Any) -> str:
    """With a number, that round alone and uncut."""
    service, seen = current(), repository(Role.READER, **where)
    hidden, whole = service.redactor(seen.row), number is not None
    first = max(1, number_in("from") or 1) if number is None else number
    with service.store.read() as session:
        run = _run(session, seen, run_id)
        rounds = runs.rounds_of(session, run_id)
        rows = browse.rounds_in_full(session, run_id, first, 1 if whole else ROUNDS)
        if whole and [row.number for row in rows] != [number]:
            abort(404)
        pulse, spent = _pulse(session, run), ledger.spent_by(session, run_id)
    shown = [Played.of(row, hidden, whole) for row in rows]
    facts = {"rounds": rounds, "shown": shown, "whole": whole, "first": first, "step": ROUNDS}
    figures = {"pulse": pulse, "spent": spent}
    return render_template("run.html", seen=seen, run=run, hide=hidden.text, **facts, **figures)


@blueprint.get(f"{ON_GITHUB}{RUN}/pulse")
@blueprint.get(f"{LOCAL}{RUN}/pulse")
def pulse(run_id: int, **where: Any) -> dict[str, str]:
    """What a live page asks for. It loads itself again only when this has changed."""
    seen = repository(Role.READER, **where)
    with current().store.read() as session:
        return {"pulse": _pulse(session, _run(session, seen, run_id))}


def _pulse(session: Session, run: Standing) -> str:
    said = (run.ticket.progress, run.ticket.problem) if run.ticket else ()
    done, spent = browse.rounds_done(session, run.row.id), ledger.spent_by(session, run.row.id)
    return f"{run.phase.name} {done} {spent:.2f} {crc32(repr(said).encode())}"


def _run(session: Session, seen: Seen, run_id: int) -> Standing:
    row = session.get(RunRow, run_id)
    if row is None or row.repository_id != seen.row.id:
        abort(404)
    return Standing.of(session, row)

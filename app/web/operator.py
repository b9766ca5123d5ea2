"""The operator's page: the installation's health, budget, key and accounts."""

from flask import Blueprint, redirect, render_template
from flask.typing import ResponseReturnValue

from tenet.admin import access, doctor
from tenet.service.context import current
from tenet.service.queues import SURVEY
from tenet.store import ledger
from tenet.store.preferences import INSTALLATION
from tenet.store.visits import VisitKind

from .display import changes_of
from .forms import OperatorForm
from .permissions import require_operator
from .visitor import forget, visitor

blueprint = Blueprint("operator", __name__)
blueprint.before_request(require_operator)


@blueprint.route("/operator", methods=["GET", "POST"])
def page() -> ResponseReturnValue:
    form = OperatorForm()
    if form.save(visitor().operator_name):
        if "accounts" in form.changes:  # one of them may have installed the app already
            current().queues.enqueue(SURVEY)
        form.announce()
        return redirect("/operator", 303)
    with current().store.read() as session:
        spent = ledger.spent_this_month(session)
    html = render_template(
        "operator.html",
        form=form,
        spent=spent,
        checks=doctor.examine(current(), doctor.PAGE_SECONDS),
        changes=changes_of(INSTALLATION),
    )
    return html, 422 if form.errors else 200


@blueprint.post("/operator/leave")
def leave() -> ResponseReturnValue:
    with current().store.write() as session:
        access.end_operator(session)
    return forget(redirect("/", 303), VisitKind.OPERATOR)

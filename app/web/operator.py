"""The operator's page: the installation's health, budget, key and accounts."""

from flask import Blueprint, flash, redirect, render_template, request
from flask.typing import ResponseReturnValue

from tenet.admin import doctor
from tenet.service.context import current
from tenet.service.settings import KEY, WORKSPACE
from tenet.store import ledger, preferences, vault
from tenet.store.preferences import INSTALLATION, InstallationPreferences
from tenet.store.visits import VisitKind

from .display import changes_of
from .forms import InstallationForm
from .permissions import require_operator
from .visitor import forget, visitor

blueprint = Blueprint("operator", __name__)
blueprint.before_request(require_operator)


@blueprint.route("/operator", methods=["GET", "POST"])
def page() -> ResponseReturnValue:
    with current().store.read() as session:
        chosen, spent = preferences.of_installation(session), ledger.spent_this_month(session)
    form = InstallationForm(obj=chosen)
    if request.method == "POST" and save_installation(form):
        flash("Saved.")
        return redirect("/operator", 303)
    html = render_template(
        "operator.html",
        form=form,
        chosen=chosen,
        spent=spent,
        checks=doctor.examine(current()),
        changes=changes_of(INSTALLATION),
    )
    return html, 422 if form.errors else 200


@blueprint.post("/operator/key/remove")
def remove_key() -> ResponseReturnValue:
    with current().store.write() as session:
        for name in (KEY, WORKSPACE):
            vault.remove(session, INSTALLATION, visitor().operator_name, name)
    flash("The key is removed.")
    return redirect("/operator", 303)


@blueprint.post("/operator/leave")
def leave() -> ResponseReturnValue:
    return forget(redirect("/", 303), VisitKind.OPERATOR)


def save_installation(form: InstallationForm) -> bool:
    """A good key is kept even if another field has a fault, as the page won't show it again."""
    valid, who, service = bool(form.validate()), visitor().operator_name, current()
    with service.store.write() as session:
        form.save_key(session, who)
        if valid:
            own = {n: v for n, v in form.data.items() if n in InstallationPreferences.model_fields}
            preferences.save_installation(session, who, **own)
    return valid

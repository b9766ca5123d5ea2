"""From the one-time link to an installed GitHub App."""

import json
import secrets

from flask import Blueprint, abort, flash, g, redirect, render_template, request
from flask.typing import ResponseReturnValue

from tenet.admin import access, registration
from tenet.errors import TenetError
from tenet.service.context import current
from tenet.store import preferences
from tenet.store.preferences import INSTALLATION
from tenet.store.visits import VisitKind

from .forms import InstallationForm, SetupForm
from .operator import save_installation
from .permissions import require_operator
from .visitor import new_state, over_tls, own_url, remember, returned_state, visitor

blueprint = Blueprint("setup", __name__)


@blueprint.route("/setup", methods=["GET", "POST"])
def setup() -> ResponseReturnValue:
    if request.method == "GET" and "token" in request.args:
        return _claim(request.args["token"].strip())
    require_operator()
    if current().configured().app_id:
        return _install()
    form = SetupForm(data=_suggested())
    for name in current().settings.model_fields_set & {"public_url", "github_url"}:
        form[name].process(None, getattr(current().settings, name))  # the environment wins
    if request.method == "POST" and save_installation(form):
        return _manifest_page(form)
    private = registration.is_private(form.public_url.data or "")
    return render_template("setup.html", form=form, private=private), 422 if form.errors else 200


@blueprint.get("/setup/callback")
def callback() -> ResponseReturnValue:
    require_operator()
    chosen, service = json.loads(returned_state("setup")), current()
    if service.configured().app_id:
        return redirect("/setup")
    created = registration.credentials(chosen["github_api_url"], request.args.get("code") or "none")
    with service.store.write() as session:
        for name, value in (chosen | created).items():
            service.vault.put(session, INSTALLATION, visitor().operator_name, name, value)
    return redirect("/setup")


def _claim(token: str) -> ResponseReturnValue:
    if visit := access.claim_operator_link(current().store, token):
        seconds = access.OPERATOR_SECONDS
        return remember(redirect("/setup"), VisitKind.OPERATOR, visit, seconds, over_tls())
    if not visitor().is_operator:
        abort(403, "This link has been used or has expired. For another, run `tenet serve --link`.")
    return redirect("/setup")


def _suggested() -> dict[str, object]:
    settings = current().configured()
    with current().store.read() as session:
        cap = preferences.of_installation(session).month_budget_usd
    return {
        "month_budget_usd": cap,
        "public_url": settings.public_url or own_url(),
        "github_url": settings.github_url,
        "organisation": "",
        "name": f"Tenet {secrets.token_hex(3)}",  # no two apps on GitHub may share a name
    }


def _manifest_page(form: SetupForm) -> str:
    """Only a browser can give GitHub a manifest, so this page is a form that sends itself."""
    settings, given = current().settings, form.data
    github, public = given["github_url"], given["public_url"]
    fixed = "github_api_url" in settings.model_fields_set
    api = settings.github_api_url if fixed else registration.api_url(github)
    chosen = {"public_url": public, "github_url": github, "github_api_url": api}
    state = new_state("setup", json.dumps(chosen))
    g.posts_to = github  # the content security policy lets this page's form go there
    return render_template(
        "handover.html",
        action=registration.form_url(github, given["organisation"], state),
        manifest=json.dumps(registration.manifest(given["name"], public, own_url())),
    )


def _install() -> ResponseReturnValue:
    """The page once the app exists. It also asks for the Anthropic key, if that is missing."""
    form = InstallationForm(data=_suggested())
    del form.accounts
    if request.method == "POST" and save_installation(form):
        flash("Saved.")
        return redirect("/setup", 303)
    try:
        app, trouble = current().app().identity, ""
    except TenetError as error:
        app, trouble = None, str(error)
    advice = registration.visibility_advice(current().app()) if app else ""
    page = render_template("install.html", form=form, app=app, trouble=trouble, advice=advice)
    return page, 422 if form.errors else 200

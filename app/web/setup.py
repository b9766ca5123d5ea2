"""From the one-time link to an installed GitHub App."""

import json
import secrets
from collections.abc import Callable
from typing import TypeVar
from urllib.parse import urlsplit

from flask import Blueprint, abort, g, redirect, render_template, request, session
from flask.typing import ResponseReturnValue
from werkzeug import Response

from tenet.admin import access, doctor, registration
from tenet.errors import TenetError
from tenet.github.app import App
from tenet.service.context import current
from tenet.store.visits import VisitKind

from .forms import InstallationForm, SetupForm
from .permissions import link_advice, require_operator
from .visitor import new_state, over_tls, own_url, remember, returned_state, visitor

T = TypeVar("T")
blueprint = Blueprint("setup", __name__)
blueprint.add_app_template_global(link_advice)


@blueprint.app_template_global()
def command() -> str:
    """Only the operator is shown the server's paths."""
    return access.own_command(current().settings) if visitor().is_operator else "tenet"


@blueprint.route("/setup", methods=["GET", "POST"])
def setup() -> ResponseReturnValue:
    if request.method == "GET" and "token" in request.args:
        return _claim(VisitKind.LINK, "/setup")
    require_operator()
    if _has_app(replacing=request.args.get("replace")):
        return _install_page()
    form = SetupForm(**_suggested())
    if form.save(visitor().operator_name):
        # Kept in the session, so that Back from GitHub finds the form as it was left.
        session["app"] = {name: form[name].data for name in form.APP_FIELDS} | _fixed()
        session["replace"], session["send"] = request.args.get("replace"), True
        return redirect("/setup/github", 303)
    private = registration.is_private(form.public_url.data or "")
    return render_template("setup.html", form=form, private=private), 422 if form.errors else 200


@blueprint.get("/setup/github")
def handover() -> ResponseReturnValue:
    """Only a browser can give GitHub a manifest, so this page is a form that sends itself."""
    require_operator()
    if "app" not in session or _has_app(replacing=session["replace"]):
        return redirect("/setup")
    settings, given = current().settings, session["app"]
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
        send=session.pop("send", False),  # only once, or Back would lead straight to GitHub again
    )


@blueprint.get("/setup/callback")
def callback() -> ResponseReturnValue:
    require_operator()
    chosen = json.loads(returned_state("setup"))
    if not _has_app(replacing=session.get("replace")):
        code = request.args.get("code") or "none"
        created = registration.credentials(chosen["github_api_url"], code)
        registration.store_app(current(), visitor().operator_name, chosen | created)
        session["replace"] = None
    return redirect("/setup")


@blueprint.get("/setup/install")
def install() -> ResponseReturnValue:
    """On to GitHub. It returns to the public address, so the operator needs a cookie there too."""
    if "token" in request.args:
        return _claim(VisitKind.SECOND_ADDRESS, "/setup/install?moved=1")
    require_operator()
    public = current().configured().public_url
    if public and urlsplit(public).netloc != request.host and "moved" not in request.args:
        token = access.second_address_token(current().store)
        return redirect(f"{public}/setup/install?token={token}")
    return redirect(f"{current().app().identity['html_url']}/installations/new")


@blueprint.get("/installed")
def installed() -> ResponseReturnValue:
    """Where GitHub sends everyone who has installed the app. Its query can be forged."""
    if visitor().is_operator:
        accounts, trouble = _ask_github(lambda app: registration.accounts(current(), app))
        return render_template("installed.html", accounts=accounts, trouble=trouble)
    if visitor().login:
        return redirect("/?setup_action=install")
    return render_template("installed.html")


def _claim(kind: VisitKind, then: str) -> Response:
    if visit := access.claim_operator(current().store, kind, request.args["token"].strip()):
        seconds = access.OPERATOR_SECONDS
        return remember(redirect(then), VisitKind.OPERATOR, visit, seconds, over_tls())
    if not visitor().is_operator:
        abort(403, f"This link has been used or has expired. {link_advice()}")
    return redirect(then)


def _has_app(replacing: str | None) -> bool:
    """A stored app stays until its replacement exists. One in the environment always stays."""
    stored = current().configured().app_id
    return bool(current().settings.app_id or (stored and stored != replacing))


def _fixed() -> dict[str, str]:
    """What the environment sets, which wins over the form."""
    settings = current().settings
    names = settings.model_fields_set & {"public_url", "github_url"}
    return {name: getattr(settings, name) for name in names}


def _suggested() -> dict[str, str]:
    settings = current().configured()
    suggested = {
        "public_url": settings.public_url or own_url(),
        "github_url": settings.github_url,
        "organisation": "",
        "name": f"Tenet {secrets.token_hex(3)}",  # no two apps on GitHub may share a name
    }
    return suggested | dict(session.get("app", {})) | _fixed()


def _install_page() -> ResponseReturnValue:
    """The page once the app exists. It also asks for the Anthropic key, if that is missing."""
    form = InstallationForm()
    if form.save(visitor().operator_name):
        form.announce()
        return redirect("/setup", 303)
    found, trouble = _ask_github(lambda app: (app.identity, registration.visibility_advice(app)))
    app, advice = found or (None, "")
    page = render_template("install.html", form=form, app=app, trouble=trouble, advice=advice)
    return page, 422 if form.errors else 200


def _ask_github(question: Callable[[App], T]) -> tuple[T | None, str]:
    """The answer, or else what went wrong."""
    try:
        app = current().app()
        return doctor.in_background(lambda: question(app)).result(doctor.PAGE_SECONDS), ""
    except TimeoutError:
        return None, f"GitHub did not answer within {doctor.PAGE_SECONDS} seconds. Reload the page."
    except TenetError as error:
        return None, str(error)

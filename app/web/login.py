"""Signing in with GitHub, and out again."""

import re
from urllib.parse import urlencode, urlsplit

from flask import Blueprint, abort, redirect, request
from werkzeug import Response

from tenet.admin import access
from tenet.service.context import current
from tenet.store.visits import VisitKind

from .visitor import forget, new_state, over_tls, own_url, remember, returned_state

OWN_PAGE = re.compile(r"/(repos/[\w./-]{1,300})?", re.ASCII)
blueprint = Blueprint("login", __name__)


@blueprint.get("/login")
def begin() -> Response:
    settings, wanted = current().configured(), request.args.get("next", "")
    target = wanted if OWN_PAGE.fullmatch(wanted) else "/"
    public = settings.public_url
    # GitHub returns to the public address, so the cookie has to be set there.
    if public and urlsplit(public).netloc != request.host and "moved" not in request.args:
        return redirect(f"{public}/login?{urlencode({'next': target, 'moved': 1})}")
    return redirect(access.authorize_url(settings, _callback(), new_state("login", target)))


@blueprint.get("/login/callback")
def finish() -> Response:
    target = returned_state("login")
    if not (code := request.args.get("code")):
        abort(403, "GitHub did not sign you in. Try again, and authorise the app when it asks.")
    callback = _callback()
    visit = access.sign_in(current(), code, callback)
    secure = callback.startswith("https://") or over_tls()  # a proxy may have ended TLS
    return remember(redirect(target), VisitKind.PERSON, visit, access.SIGNED_IN_SECONDS, secure)


@blueprint.post("/logout")
def end() -> Response:
    """Sign out of GitHub only. The operator's page has its own button for leaving."""
    return forget(redirect("/", 303), VisitKind.PERSON)


def _callback() -> str:
    return f"{current().configured().public_url or own_url()}/login/callback"

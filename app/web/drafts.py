"""Keeps a form that could not be saved, because the sign-in had expired or GitHub was down."""

import json
from functools import wraps
from typing import Any

from flask import render_template, request, session
from flask.typing import ResponseReturnValue
from werkzeug.datastructures import MultiDict
from werkzeug.exceptions import Unauthorized

from tenet.github.client import Unavailable
from tenet.service.context import current
from tenet.store import visits
from tenet.store.vault import Vault
from tenet.store.visits import VisitKind

from .permissions import View
from .visitor import visitor

KEPT_SECONDS = 86_400


def vault() -> Vault:
    """With a key of its own, so that a form can't have a stored secret decrypted."""
    return Vault(current().vault.derived("drafts"), "The key for drafts")


def keep_on_failure(view: View) -> View:
    @wraps(view)
    def keeping(**arguments: Any) -> ResponseReturnValue:
        try:
            return view(**arguments)
        except (Unauthorized, Unavailable) as error:
            if request.method == "POST" and "editor" in session:
                _keep()
            elif not _kept():
                raise
            outage = str(error) if isinstance(error, Unavailable) else ""
            return render_template("kept.html", outage=outage), 503 if outage else 401

    return keeping


def take() -> MultiDict[str, str] | None:
    """What this person could not save on this page. Call it whenever the page is opened."""
    session["editor"] = visitor().login  # only someone who was shown the form gets a draft
    if not (fields := _kept()):
        return None
    with current().store.write() as db:
        visits.end(db, VisitKind.DRAFT, session.pop("draft"))
    return MultiDict(fields)


def _kept() -> list[tuple[str, str]]:
    with current().store.read() as db:
        row = visits.find(db, VisitKind.DRAFT, session.get("draft", ""))
    if not (row and row.token and row.login == session["editor"]):
        return []
    path, fields = json.loads(vault().open(row.token))
    return list(fields) if path == request.path else []


def _keep() -> None:
    sealed = vault().seal(json.dumps([request.path, list(request.form.items(multi=True))]))
    with current().store.write() as db:
        visits.end(db, VisitKind.DRAFT, session.get("draft", ""))
        session["draft"] = visits.begin(
            db, VisitKind.DRAFT, KEPT_SECONDS, login=session["editor"], token=sealed
        )

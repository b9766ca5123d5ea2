"""Who is visiting: the signed cookies of a person and of the operator, and OAuth's `state`."""

import hmac
import secrets
import time
from contextlib import suppress
from functools import cached_property
from urllib.parse import urlsplit

from flask import abort, g, request, session
from jose import JOSEError, jwt
from werkzeug import Response

from tenet.admin import access
from tenet.admin.access import Person
from tenet.service.context import current
from tenet.store import visits
from tenet.store.tables import VisitRow
from tenet.store.visits import VisitKind

READ_SECONDS, WRITE_SECONDS = 120, 10  # how long a person's access is cached
ALGORITHM = "HS256"
STATE_SECONDS = 3600  # as long as GitHub's code for a new app lasts


class Visitor:
    @cached_property
    def is_operator(self) -> bool:
        return _visit(VisitKind.OPERATOR) is not None

    @cached_property
    def login(self) -> str:
        visit = _visit(VisitKind.PERSON)
        return visit.login if visit else ""

    @cached_property
    def person(self) -> Person | None:
        """The signed-in person and their access. This may call GitHub."""
        if (id := _visit_id(VisitKind.PERSON)) is None:
            return None
        # GitHub adds `setup_action` when it sends someone back from installing the app.
        fresh = request.method == "POST" or "setup_action" in request.args
        return access.person(current(), id, WRITE_SECONDS if fresh else READ_SECONDS)

    @property
    def operator_name(self) -> str:
        return f"{self.login} (operator)" if self.login else "the operator"


def visitor() -> Visitor:
    found: Visitor = g.setdefault("visitor", Visitor())
    return found


def remember(response: Response, kind: VisitKind, id: str, seconds: int, secure: bool) -> Response:
    """Set a visit's cookie. End the visit it replaces, which could no longer be signed out."""
    _end_visit(kind)
    token = _sign_token(kind, id, seconds)
    response.set_cookie(
        f"tenet_{kind}", token, seconds, secure=secure, httponly=True, samesite="Lax"
    )
    return response


def forget(response: Response, kind: VisitKind) -> Response:
    _end_visit(kind)
    response.delete_cookie(f"tenet_{kind}")
    return response


def over_tls() -> bool:
    """Whether the browser uses HTTPS, going by X-Forwarded-Proto or else the public URL."""
    scheme = request.headers.get("X-Forwarded-Proto", request.scheme).partition(",")[0]
    public = urlsplit(current().configured().public_url or "")
    return scheme.strip().lower() == "https" or (public.scheme, public.netloc) == (
        "https",
        request.host,
    )


def own_url() -> str:
    """The scheme and host in the browser's address bar."""
    return request.origin or f"{'https' if over_tls() else 'http'}://{request.host}"


def _visit_id(kind: VisitKind) -> str | None:
    return _read_token(kind, request.cookies.get(f"tenet_{kind}", ""))


def _visit(kind: VisitKind) -> VisitRow | None:
    if (id := _visit_id(kind)) is None:
        return None
    with current().store.read() as session:
        return visits.find(session, kind, id)


def _end_visit(kind: VisitKind) -> None:
    if id := _visit_id(kind):
        with current().store.write() as session:
            visits.end(session, kind, id)


def _sign_token(audience: str, subject: str, seconds: float) -> str:
    claims = {"aud": audience, "sub": subject, "exp": int(time.time() + seconds)}
    return jwt.encode(claims, _key(), ALGORITHM)


def _read_token(audience: str, token: str) -> str | None:
    """The subject of a valid token. By default python-jose accepts one with no `exp` or `aud`."""
    if not token:
        return None
    required = {"require_exp": True, "require_aud": True, "require_sub": True}
    with suppress(JOSEError, RecursionError):  # it parses the header before it verifies anything
        return str(jwt.decode(token, _key(), [ALGORITHM], required, audience)["sub"])
    return None


def new_state(audience: str, carried: str) -> str:
    """An OAuth `state` that carries a value, and is valid only in this browser's session."""
    nonce = session.setdefault("nonce", secrets.token_urlsafe(16))
    return _sign_token(audience, f"{nonce} {carried}", STATE_SECONDS)


def returned_state(audience: str) -> str:
    """What `new_state` was given to carry."""
    nonce, _, carried = (_read_token(audience, request.args.get("state", "")) or "").partition(" ")
    if not (nonce and hmac.compare_digest(nonce, session.get("nonce", ""))):
        abort(400, "This step has expired, or was begun in another browser. Start it again.")
    return carried


def _key() -> str:
    return current().vault.derived("tokens")

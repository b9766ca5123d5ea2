"""Signed tokens for cookies and for the state that travels through GitHub."""

import hmac
import secrets
import time
from contextlib import suppress

from flask import abort, request, session
from jose import JOSEError, jwt

from tenet.service.context import current

ALGORITHM = "HS256"
STATE_SECONDS = 3600  # as long as GitHub's code for a new app lasts


def sign(audience: str, subject: str, seconds: float) -> str:
    claims = {"aud": audience, "sub": subject, "exp": int(time.time() + seconds)}
    return jwt.encode(claims, _key(), ALGORITHM)


def read(audience: str, token: str) -> str | None:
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
    return sign(audience, f"{nonce} {carried}", STATE_SECONDS)


def returned_state(audience: str) -> str:
    """What `new_state` was given to carry."""
    nonce, _, carried = (read(audience, request.args.get("state", "")) or "").partition(" ")
    if not (nonce and hmac.compare_digest(nonce, session.get("nonce", ""))):
        abort(400, "This step has expired, or was begun in another browser. Start it again.")
    return carried


def _key() -> str:
    return current().vault.derived("tokens")

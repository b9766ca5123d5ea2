"""The Flask app. A new group of routes is a module here and a name in `ROUTES`."""

from datetime import UTC, datetime

from flask import Flask, abort, g, render_template, request, session
from flask.sessions import SecureCookieSessionInterface, SessionMixin
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import CSRFError, CSRFProtect
from jinja2 import StrictUndefined
from werkzeug import Response
from werkzeug.exceptions import HTTPException

from tenet.admin.access import AccessRole
from tenet.errors import TenetError
from tenet.github.client import Unavailable
from tenet.service.context import current
from tenet.text import resource

from . import login, monitoring, operator, repositories, runs, settings, setup, webhook
from .display import FILTERS
from .visitor import over_tls, visitor

ROUTES = (webhook, repositories, runs, settings, login, setup, operator, monitoring)
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; frame-ancestors 'none'; form-action 'self'"
)
HEADERS = {"X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin"}
CONFIG = {
    "MAX_CONTENT_LENGTH": 1024 * 1024,
    "SESSION_COOKIE_NAME": "tenet_session",
    "SESSION_COOKIE_SAMESITE": "Lax",
    "WTF_CSRF_TIME_LIMIT": None,  # a form may stay open for as long as the session lasts
    "WTF_CSRF_SSL_STRICT": False,  # it compares the referrer with a Host that proxies rewrite
}


class Sessions(SecureCookieSessionInterface):
    def get_cookie_secure(self, app: Flask) -> bool:
        return session.modified and over_tls()  # over_tls() reads SQL, so skip it if possible

    def get_expiration_time(self, app: Flask, session: SessionMixin) -> datetime:
        """A browser that is started again restores its tabs, and their forms need the cookie."""
        return datetime.now(UTC) + app.permanent_session_lifetime


def create() -> Flask:
    service, folder = current(), resource("templates") / "web"
    service.configured()  # opens the database now, and not in several threads at once
    application = Flask(__name__, static_folder=folder / "static", template_folder=folder)
    application.config.update(CONFIG, SECRET_KEY=service.vault.derived("cookies"))
    application.session_interface = Sessions()
    _set_up_templates(application)
    application.after_request(_add_security_headers)
    application.register_error_handler(HTTPException, _refused)
    application.register_error_handler(TenetError, _failed)
    application.before_request(_read_whole_form)
    CSRFProtect(application).exempt(webhook.blueprint)  # a delivery has a signature instead
    application.before_request(_refuse_other_origins)
    for module in ROUTES:
        application.register_blueprint(module.blueprint)
    return application


def _set_up_templates(application: Flask) -> None:
    jinja = application.jinja_env
    jinja.undefined, jinja.trim_blocks, jinja.lstrip_blocks = StrictUndefined, True, True
    jinja.filters.update(FILTERS)
    jinja.globals.update(visitor=visitor, service=current, Role=AccessRole)


def _read_whole_form() -> None:
    """Werkzeug would silently cut a chunked form at the size limit. Reading past it raises 413."""
    if request.method == "POST" and request.blueprint != webhook.blueprint.name:
        request.get_data()
        request.stream.read(1)


def _refuse_other_origins() -> None:
    """A page on a sibling host or port can plant its own session cookie, with a token to match."""
    site = request.headers.get("Sec-Fetch-Site")
    if request.method == "POST" and site in ("same-site", "cross-site"):
        abort(403, "This form was sent from another site. Send it from Tenet's own page.")


def _add_security_headers(response: Response) -> Response:
    response.headers.update(HEADERS)
    policy = f"{POLICY} {g.get('posts_to', '')}".strip()
    response.headers.setdefault("Content-Security-Policy", policy)
    response.headers.setdefault("Cache-Control", "no-store")
    return response


def _refused(error: HTTPException) -> ResponseReturnValue:
    if error.code == 401:
        return render_template("welcome.html"), 401
    if isinstance(error, CSRFError):
        return _problem(
            400, "The form has expired. Go back, load the page again, and send it once more."
        )
    return _problem(error.code or 500, error.description or "")


def _failed(error: TenetError) -> ResponseReturnValue:
    return _problem(503 if isinstance(error, Unavailable) else 409, str(error))


def _problem(status: int, message: str) -> ResponseReturnValue:
    return render_template("problem.html", status=status, message=message), status

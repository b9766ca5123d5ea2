"""The pages that a browser passes through. `github.browser_user` agrees to everything at once."""

import json
import re
import secrets
import time
from urllib.parse import parse_qsl, urlencode

from . import auth
from .web import Refusal, Response

NEW_APP = re.compile(r"(?:/organizations/([^/]+))?/settings/apps/new")
MANIFEST_KEYS = {"url", "name", "description", "hook_attributes", "redirect_url", "callback_urls"}
MANIFEST_KEYS |= {"setup_url", "setup_on_update", "public", "request_oauth_on_install"}
MANIFEST_KEYS |= {"default_events", "default_permissions"}
# The permission without which an app can't subscribe to an event.
EVENT_NEEDS = {
    "issues": "issues",
    "issue_comment": "issues",
    "pull_request": "pull_requests",
    "pull_request_review": "pull_requests",
    "pull_request_review_comment": "pull_requests",
    "push": "contents",
    "repository_dispatch": "contents",
    "check_run": "checks",
    "check_suite": "checks",
    "status": "statuses",
}


def serve(github, request):
    if request.method == "POST" and (match := NEW_APP.fullmatch(request.path)):
        return _register(github, request, match[1] or github.browser_user)
    pages = {
        "GET /login/oauth/authorize": _authorize,
        "POST /login/oauth/access_token": _exchange,
        f"GET /apps/{github.app.slug}/installations/new": _install,
    }
    if page := pages.get(f"{request.method} {request.path}"):
        return page(github, request)
    if request.path == "/favicon.ico":
        raise Refusal(404, "Not Found")
    raise github.violation(request, 404, "the stand-in has no such page")


def _form(request):
    if "json" in request.headers.get("Content-Type", ""):
        return request.query | json.loads(request.raw)
    return request.query | dict(parse_qsl(request.raw.decode()))


def _back(url, request, **query):
    query |= {"state": request.query["state"]} if "state" in request.query else {}
    return Response(
        302, headers={"Location": f"{url}{'&' if '?' in url else '?'}{urlencode(query)}"}
    )


def _new_code(github, purpose, value):
    code = secrets.token_hex(10)
    github.codes[purpose, code] = value
    return code


def _register(github, request, owner):
    manifest = json.loads(_form(request)["manifest"])
    granted = manifest.get("default_permissions", {})
    problems = [f"unknown key {key}" for key in manifest.keys() - MANIFEST_KEYS]
    problems += [f"{key} is missing" for key in ("url", "redirect_url") if key not in manifest]
    problems += [
        f"the event {event} needs the permission {needed}"
        for event, needed in EVENT_NEEDS.items()
        if event in manifest.get("default_events", []) and needed not in granted
    ]
    if problems:
        raise github.violation(request, 422, f"Invalid manifest: {'; '.join(problems)}")
    code = _new_code(github, "manifest", (owner, manifest))
    return _back(manifest["redirect_url"], request, code=code)


def _install(github, request):
    """Installs the app on every repository of its owner, or of the account in `?account=`."""
    account = request.query.get("account", github.app.owner)
    if account != github.app.owner and not github.app.public:
        raise Refusal(404, "Not Found")
    for repo in github.repos:
        if repo.owner == account and repo.installation is None:
            github.install(repo, github.browser_user)
    installation = github.installations.get(account)
    if installation and (url := github.app.manifest.get("setup_url")):
        return _back(url, request, installation_id=installation.id, setup_action="install")
    return Response(200, b"Installed", {"Content-Type": "text/plain"})


def _authorize(github, request):
    callbacks = github.app.manifest.get("callback_urls")
    target = request.query.get("redirect_uri") or (callbacks or [None])[0]
    if request.query.get("client_id") != github.app.client_id:
        raise Refusal(404, "Not Found")
    if not (github.app.public or github.browser_user in (github.app.owner, *github.app.members)):
        raise Refusal(404, "Not Found")
    if target is None or (github.app.manifest and target not in (callbacks or [])):
        raise Refusal(400, "The redirect_uri is not associated with this application.")
    return _back(target, request, code=_new_code(github, "login", (github.browser_user, target)))


def _exchange(github, request):
    """Failures are answered with 200, and as a form unless JSON is asked for."""
    answer = _grant(github, _form(request))
    if "json" in request.headers.get("Accept", ""):
        return Response(200, answer)
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    return Response(200, urlencode(answer).encode(), form)


def _grant(github, form):
    app = github.app
    if (form.get("client_id"), form.get("client_secret")) != (app.client_id, app.client_secret):
        return _denied("incorrect_client_credentials")
    refreshing = form.get("grant_type") == "refresh_token"
    key = ("refresh", form.get("refresh_token")) if refreshing else ("login", form.get("code"))
    if key not in github.codes:
        return _denied("bad_refresh_token" if refreshing else "bad_verification_code")
    login, target = github.codes.pop(key)
    if form.get("redirect_uri", target) != target:
        return _denied("redirect_uri_mismatch")
    token = auth.Token("user", login, time.time() + 28_800, permissions=app.permissions)
    refresh = f"ghr_{secrets.token_hex(38)}"
    github.codes["refresh", refresh] = login, target
    return {
        "access_token": auth.issue_token(github, token),
        "expires_in": 28_800,
        "refresh_token": refresh,
        "refresh_token_expires_in": 15_897_600,
        "token_type": "bearer",
        "scope": "",
    }


def _denied(error):
    return {"error": error, "error_description": error.replace("_", " ")}

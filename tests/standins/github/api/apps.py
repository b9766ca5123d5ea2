"""The app, its installations, tokens and deliveries, and the signed-in user."""

import time

from .. import auth, shapes
from ..web import Refusal, Response, by_id, found, operation, timestamp


def _installation(call):
    return by_id(call.github.installations.values(), call.arguments["installation_id"])


@operation("GET /app", "app")
def get_app(call):
    return shapes.app(call.github) | {"installations_count": len(call.github.installations)}


@operation("GET /apps/{app_slug}", "nothing")
def get_app_by_slug(call):
    app = call.github.app
    is_visible = app.public or call.login in (app.login, *app.members)
    return found(
        shapes.app(call.github) if is_visible and call.arguments["app_slug"] == app.slug else None
    )


@operation("GET /app/installations", "app")
def list_installations(call):
    installations = list(call.github.installations.values())
    return call.page(installations, lambda each: shapes.installation(call.github, each))


@operation("GET /app/installations/{installation_id}", "app")
def get_installation(call):
    return shapes.installation(call.github, _installation(call))


@operation("GET /repos/{owner}/{repo}/installation", "app")
def get_repo_installation(call):
    return shapes.installation(call.github, found(call.repo.installation))


@operation("POST /app/installations/{installation_id}/access_tokens", "app")
def create_token(call):
    github, installation = call.github, _installation(call)
    if installation.suspended_at:
        raise Refusal(403, "This installation has been suspended")
    permissions = {"metadata": "read"} | (call.body.get("permissions") or installation.permissions)
    if not all(auth.grants(installation.permissions, *each) for each in permissions.items()):
        raise Refusal(422, "The permissions requested are not granted to this installation.")
    repos, expires = _chosen_repos(call, installation), time.time() + github.token_seconds
    token = auth.Token("installation", github.app.login, expires, installation, permissions, repos)
    return {
        "token": auth.issue_token(github, token),
        "expires_at": timestamp(expires),
        "permissions": permissions,
        "repository_selection": "selected",
    } | ({"repositories": list(map(shapes.repository, repos))} if repos else {})


def _chosen_repos(call, installation):
    known = {key: r for r in call.github.repos_of(installation) for key in (r.id, r.name.lower())}
    names = [name.lower() for name in call.body.get("repositories", [])]
    wanted = names + call.body.get("repository_ids", [])
    if any(key not in known for key in wanted):
        message = "There is at least one repository that does not exist or is not accessible"
        raise Refusal(422, f"{message} to the parent installation.")
    return [known[key] for key in wanted] or None


@operation("DELETE /installation/token", "installation")
def revoke_token(call):
    call.token.expires = 0


@operation("GET /installation/repositories", "installation")
def list_repos(call):
    repos = [repo for repo in call.github.repos if auth.covers(call.token, repo)]
    return call.page(repos, shapes.repository, "repositories")


@operation("GET /app/hook/config", "app")
def get_hook(call):
    return {"url": call.github.webhook_url, "content_type": "json", "secret": "********"}


def _delivery(delivery):
    outcome = (
        f"Invalid HTTP Response: {delivery.status}" if delivery.status else "failed to connect"
    )
    return {
        "id": delivery.id,
        "guid": delivery.guid,
        "delivered_at": delivery.delivered_at,
        "redelivery": delivery.redelivery,
        "duration": 0.01,
        "status": "OK" if 200 <= delivery.status < 300 else outcome,
        "status_code": delivery.status,
        "event": delivery.event,
        "action": delivery.action,
        "installation_id": delivery.payload.get("installation", {}).get("id"),
        "repository_id": delivery.payload.get("repository", {}).get("id"),
    }


def _finished(call):
    return [each for each in reversed(call.github.deliveries) if each.status is not None]


@operation("GET /app/hook/deliveries", "app")
def list_deliveries(call):
    size, cursor = min(int(call.query.get("per_page", 30)), 100), call.query.get("cursor")
    left = [each for each in _finished(call) if not cursor or each.id < int(cursor[3:])]
    if status := call.query.get("status"):
        left = [each for each in left if (200 <= each.status < 400) == (status == "success")]
    more = {"Link": call.link("next", cursor=f"v1_{left[size - 1].id}")} if left[size:] else {}
    return Response(200, list(map(_delivery, left[:size])), more)


@operation("GET /app/hook/deliveries/{delivery_id}", "app")
def get_delivery(call):
    delivery = by_id(_finished(call), call.arguments["delivery_id"])
    headers = {"X-GitHub-Event": delivery.event, "X-GitHub-Delivery": delivery.guid}
    return _delivery(delivery) | {
        "url": delivery.url,
        "request": {"headers": headers, "payload": delivery.payload},
        "response": {"headers": {}, "payload": ""},
    }


@operation("POST /app/hook/deliveries/{delivery_id}/attempts", "app")
def redeliver(call):
    delivery = by_id(_finished(call), call.arguments["delivery_id"])
    call.github.courier.post(delivery.event, delivery.payload, delivery.guid)
    return Response(202, {})


@operation("POST /app-manifests/{code}/conversions", "nothing")
def convert_manifest(call):
    if (github := call.github).app.deleted:
        github.app = auth.App({}, [], id=github.next_id())
    app = github.app
    app.owner, app.manifest = found(github.codes.pop(("manifest", call.arguments["code"]), None))
    app.permissions = {"metadata": "read"} | app.manifest.get("default_permissions", {})
    app.public = app.manifest.get("public", False)
    app.events = app.manifest.get("default_events", [])
    hook = app.manifest.get("hook_attributes", {})
    # A manifest may name any public address, and the stand-in never leaves this machine.
    if hook.get("url", "").startswith(("http://127.0.0.1:", "http://localhost:")):
        github.webhook_url = hook["url"] if hook.get("active", True) else None
    credentials = {"client_secret": app.client_secret, "webhook_secret": app.webhook_secret}
    return shapes.app(github) | credentials | {"pem": app.private_key}


@operation("GET /user", "user")
def get_me(call):
    return shapes.user(call.github, call.login) | {"name": call.login.title(), "email": None}


@operation("GET /users/{username}", "nothing")
def get_user(call):
    if call.token.kind == "app":  # a JWT is good only for the app's own endpoints
        raise Refusal(401, "Bad credentials")
    return shapes.user(call.github, call.arguments["username"])


def _visible(call, installation):
    if call.token.kind != "user":
        raise Refusal(403, "You must authenticate with an access token authorized to a GitHub App")
    return [repo for repo in call.github.repos_of(installation) if call.login in repo.roles]


@operation("GET /user/installations", "user")
def list_my_installations(call):
    mine = [each for each in call.github.installations.values() if _visible(call, each)]
    return call.page(mine, lambda each: shapes.installation(call.github, each), "installations")


@operation("GET /user/installations/{installation_id}/repositories", "user")
def list_my_repos(call):
    repos = found(_visible(call, _installation(call)) or None)
    return call.page(repos, lambda repo: shapes.repository(repo, call.login), "repositories")

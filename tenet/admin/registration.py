"""Creating the GitHub App from app.yml, through GitHub's manifest flow."""

import ipaddress
import re
from contextlib import suppress
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

import yaml
from github import Github, GithubException
from sqlalchemy import select

from ..errors import TenetError
from ..github.app import App, account_name
from ..github.client import Api, Unavailable
from ..service.context import Service
from ..service.repos import dormancy
from ..store.preferences import INSTALLATION
from ..store.tables import RepositoryRow
from ..text import render, resource

GITHUB = "https://github.com"
PRIVATE_NAME = re.compile(r"^[^.]+$|\.(localhost|local|localdomain|internal|lan|home\.arpa)$")


def app_yml() -> dict[str, Any]:
    return dict(yaml.safe_load((resource("templates") / "app.yml").read_text()))


def manifest(name: str, public_url: str, browser_url: str) -> dict[str, Any]:
    """GitHub sends the operator back to where their browser is, which may not be public."""
    return app_yml() | {
        "name": name,
        "url": public_url,
        "hook_attributes": {"url": f"{public_url}/webhook", "active": True},
        "redirect_url": f"{browser_url}/setup/callback",
        "callback_urls": [f"{public_url}/login/callback"],
        "setup_url": f"{public_url}/installed",
        "setup_on_update": True,
    }


def form_url(github_url: str, organisation: str, state: str) -> str:
    owner = f"/organizations/{quote(organisation, safe='')}" if organisation else ""
    return f"{github_url}{owner}/settings/apps/new?{urlencode({'state': state})}"


def api_url(github_url: str) -> str:
    """Enterprise Server has its API under a path; github.com and ghe.com have a host for it."""
    host = urlsplit(github_url).hostname or ""
    hosted = host == "github.com" or host.endswith(".ghe.com")
    return f"https://api.{host}" if hosted else f"{github_url}/api/v3"


def credentials(api: str, code: str) -> dict[str, str]:
    """The new app's credentials, by the names of their settings. A code works once."""
    try:
        app = post_without_token(api, f"/app-manifests/{quote(code, safe='')}/conversions")
    except (GithubException, OSError, ValueError) as error:  # not quoted: it would show the code
        if isinstance(error, GithubException) and 400 <= error.status < 500:
            raise TenetError(
                "GitHub's code is used up or over an hour old. Create the app again."
            ) from None
        raise Unavailable(f"{api} did not hand over the app. Reload this page.") from None
    named = {name: app[name] for name in ("client_id", "client_secret", "webhook_secret")}
    found = named | {"app_id": str(app["id"]), "private_key": app["pem"]}
    return {name: value for name, value in found.items() if value}


def store_app(service: Service, who: str, settings: dict[str, str]) -> None:
    """The repositories of an earlier app wait until the new one is installed on them."""
    installed = select(RepositoryRow.id).where(RepositoryRow.installation_id.is_not(None))
    with service.store.write() as session:
        for repository_id in session.scalars(installed).all():
            dormancy.begin(session, repository_id, dormancy.REMOVED)
        for name, value in settings.items():
            service.vault.put(session, INSTALLATION, who, name, value)


def accounts(service: Service, app: App) -> dict[str, bool]:
    """The accounts that have installed the app, and whether Tenet serves each."""
    names = map(account_of, app.api().pages("/app/installations"))
    return {name: service.serves(app, name) for name in names}


def account_of(installation: Any) -> str:
    return account_name(installation["account"])


def post_without_token(base_url: str, path: str, **body: object) -> Any:
    """Exchange one of GitHub's one-time codes. It is not retried, since the code works once."""
    with Github(base_url=base_url, user_agent="tenet", retry=None) as github:
        headers = {"Accept": "application/json"}
        return github.requester.requestJsonAndCheck("POST", path, None, headers, body or None)[1]


def visibility_advice(app: App) -> str:
    """What to change if the app is private, or else empty. GitHub hides such an app from guests."""
    slug, owner = app.identity["slug"], app.identity["owner"]
    with suppress(TenetError):  # some servers answer no guest at all, and then it can't be told
        if Api(app.api_url, None).find(f"/apps/{slug}") is None:
            place = f"/organizations/{app.owner}" if owner.get("type") == "Organization" else ""
            url = f"{app.web_url}{place}/settings/apps/{slug}/advanced"
            return render("messages/private_app.md", owner=app.owner, url=url)
    return ""


def is_private(url: str) -> bool:
    """Whether the address alone shows that it is not on the internet. Nothing is sent to it."""
    host = (urlsplit(url).hostname or "").rstrip(".")
    with suppress(ValueError):
        return not ipaddress.ip_address(host).is_global
    return bool(PRIVATE_NAME.search(host))

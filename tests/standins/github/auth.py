"""The app, its installations, and who may do what."""

import base64
import functools
import secrets
import time
from dataclasses import dataclass, field

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from .web import Refusal

ROLES = ["none", "read", "triage", "write", "maintain", "admin"]
LEVELS = [None, "read", "write", "admin"]


@functools.cache
def _key():
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


@dataclass
class App:
    permissions: dict
    events: list
    owner: str = "acme"
    id: int = 4242
    slug: str = "tenet"
    client_id: str = "Iv23liStandIn0000001"
    client_secret: str = field(default_factory=lambda: secrets.token_hex(20))
    webhook_secret: str = field(default_factory=lambda: secrets.token_hex(20))
    manifest: dict = field(default_factory=dict)
    public: bool = True
    deleted: bool = False
    members: tuple = ("alice",)  # of the owning organisation: only they can use a private app

    @property
    def login(self):
        return f"{self.slug}[bot]"

    @property
    def private_key(self):
        form = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL
        return _key().private_bytes(*form, serialization.NoEncryption()).decode()


@dataclass
class Installation:
    id: int
    account: str
    permissions: dict
    suspended_at: str | None = None


@dataclass
class Token:
    kind: str  # app, installation, user (from signing in), personal or anonymous
    login: str | None = None
    expires: float = float("inf")
    installation: Installation | None = None
    permissions: dict = field(default_factory=dict)
    repositories: list | None = None  # None means all of the installation's


def issue_token(github, token):
    if token.kind == "installation":
        claims = {"jti": secrets.token_hex(16), "exp": int(token.expires)}
        text = f"ghs_{github.app.id}_{jwt.encode(claims, secrets.token_bytes(32))}"
    else:
        text = {"user": "ghu_", "personal": "ghp_"}[token.kind] + secrets.token_hex(18)
    github.tokens[text] = token
    return text


def identify(github, header):
    if not header:
        return Token("anonymous")
    scheme, _, text = header.partition(" ")
    if scheme.lower() == "basic":
        user, _, password = base64.b64decode(text).decode().partition(":")
        text = password or user
    if scheme.lower() == "bearer" and text.startswith("eyJ"):
        return _app_token(github.app, text)
    token = github.tokens.get(text)
    if token is None or token.expires <= time.time():
        raise Refusal(401, "Bad credentials")
    if token.installation and token.installation.suspended_at:
        raise Refusal(403, "This installation has been suspended")
    return token


def _app_token(app, text):
    try:
        options = {"require": ["exp", "iat", "iss"]}
        claims = jwt.decode(text, _key().public_key(), ["RS256"], options=options)
    except jwt.InvalidTokenError as error:
        raise Refusal(401, "A JSON web token could not be decoded") from error
    if app.deleted:
        raise Refusal(404, "Integration not found")
    if str(claims["iss"]) not in (str(app.id), app.client_id):
        raise Refusal(401, "'Issuer' claim ('iss') must be the app's id or client id")
    if claims["exp"] > time.time() + 600:
        raise Refusal(401, "'Expiration time' claim ('exp') is too far in the future")
    return Token("app", app.login)


def grants(permissions, name, level):
    return LEVELS.index(permissions.get(name)) >= LEVELS.index(level)


def covers(token, repo):
    """Whether an installation token reaches this repository."""
    listed = token.repositories is None or repo in token.repositories
    return listed and repo.installation is token.installation


def authorize(token, needs, repo=None, role=None):
    if needs == "nothing":
        return
    if repo is None:
        if needs != ("user" if token.kind == "personal" else token.kind):
            raise _wrong_kind(token, needs)
        return
    if needs == "app" or token.kind == "app":
        if needs != token.kind:
            raise _wrong_kind(token, needs)
        return
    _authorize_repo(token, [need.split(":") for need in needs.split()], repo, role)


def _wrong_kind(token, needs):
    if needs == "app":
        return Refusal(401, "A JSON web token could not be decoded")
    if token.kind in ("app", "anonymous"):
        return Refusal(401, "Requires authentication")
    return Refusal(403, "Resource not accessible by integration")


def _authorize_repo(token, options, repo, role):
    level = options[0][1]
    member = covers(token, repo) if token.installation else token.login in repo.roles
    if token.kind == "user" and repo.installation is None:
        member = False
    if repo.private and not member:
        raise Refusal(404, "Not Found")
    if level == "read" and role is None and not repo.private:
        return
    if token.kind == "anonymous":
        raise Refusal(401, "Requires authentication")
    if token.kind != "personal" and not (
        member and any(grants(token.permissions, *option) for option in options)
    ):
        accepted = {"X-Accepted-GitHub-Permissions": "; ".join(map("=".join, options))}
        raise Refusal(403, "Resource not accessible by integration", accepted)
    if not token.installation and ROLES.index(repo.role(token.login)) < ROLES.index(role or level):
        raise Refusal(403, f"Must have {role or level} access to the repository")
    if level == "write" and repo.archived:
        raise Refusal(403, "Repository was archived so is read-only.")

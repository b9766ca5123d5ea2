"""The GitHub App's identity, and its tokens: each for one repository, and only in memory."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from typing import Any, Literal
from urllib.parse import quote

import jwt
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from github import Auth

from ..errors import ConfigError
from ..workspace.git.authorship import Identity
from ..workspace.git.mirror import Remote
from .client import Api, Refused, Repo, repeatable

READING = dict.fromkeys(("checks", "contents", "issues", "metadata", "pull_requests"), "read")


@dataclass(frozen=True)
class InstalledRepository:
    """A repository that the app is installed on."""

    installation_id: int
    github_id: int
    name: str


@dataclass(frozen=True)
class App:
    """Created for each job, so its cached identity is never stale."""

    app_id: str
    private_key: str = field(repr=False)
    web_url: str
    api_url: str

    @cached_property
    def identity(self) -> Any:
        if (found := self.api().find("/app")) is None:
            raise Refused(f"GitHub has no app with the ID {self.app_id}. Was it deleted?", 404)
        return found

    @property
    def owner(self) -> str:
        return account_name(self.identity["owner"])

    @property
    def login(self) -> str:
        return f"{self.identity['slug']}[bot]"

    def api(self) -> Api:
        return Api(self.api_url, self.jwt(), scheme="bearer")

    def jwt(self) -> str:
        return Auth.AppAuth(self.app_id, sign_func=partial(_sign, self.private_key)).token

    def repo(self, installed: InstalledRepository, **more: str) -> Repo:
        """It can only read, unless `more` grants a write."""
        token, name = self._token(installed, READING | more)
        return Repo(Api(self.api_url, token), name, lambda: self.login)

    def bot(self, installed: InstalledRepository) -> Identity:
        """Whom the app commits as. The number is the id of its bot user, and not of the app."""
        user = self.repo(installed).api.get(f"/users/{quote(self.login)}")
        return Identity(self.login, f"{user['id']}+{self.login}@users.noreply.github.com")

    def remote(self, installed: InstalledRepository, access: Literal["read", "write"]) -> Remote:
        token, name = self._token(installed, {"contents": access})
        return Remote(f"{self.web_url}/{name}.git", token)

    def reader(self, installation_id: int) -> Api:
        """Reads all of an installation's repositories, and writes to none."""
        answer = self._grant(installation_id, permissions={"contents": "read", "metadata": "read"})
        return Api(self.api_url, answer["token"])

    def _token(
        self, installed: InstalledRepository, permissions: dict[str, str]
    ) -> tuple[str, str]:
        """A token, and the repository's name as it is now: it may be renamed during a run."""
        answer = self._grant(
            installed.installation_id, repository_ids=[installed.github_id], permissions=permissions
        )
        names = (each["full_name"] for each in answer.get("repositories", ()))
        return answer["token"], next(names, installed.name)

    def _grant(self, installation_id: int, **scope: object) -> Any:
        """A raw call, since PyGithub's `get_access_token` can't limit a token to a repository."""
        path = f"/app/installations/{installation_id}/access_tokens"
        return repeatable(lambda: self.api().send("POST", path, **scope))


def account_name(account: Any) -> str:
    return str(account.get("login") or account["slug"])  # an enterprise has only a slug


def _sign(pem: str, claims: dict[str, Any]) -> str:
    return jwt.encode(claims, _key(pem), "RS256")


@lru_cache(maxsize=1)
def _key(pem: str) -> RSAPrivateKey:
    """Cached, because loading a key takes far longer than signing with it."""
    with suppress(ValueError, TypeError):
        if isinstance(key := load_pem_private_key(pem.encode(), None), RSAPrivateKey):
            return key
    raise ConfigError("TENET_PRIVATE_KEY should be the text of the app's .pem file, not its path.")

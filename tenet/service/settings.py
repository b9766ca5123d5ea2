"""The service's settings: those from the environment, and those that the setup page stores."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr
from pydantic_settings import NoDecode

from ..settings import Settings

SECRET_PREFIX = "env:"  # prefix of the stored secrets that agent files may ask for
KEY, WORKSPACE = "anthropic_api_key", "anthropic_workspace_id"
PLAIN = (WORKSPACE, "app_id", "client_id", "public_url", "github_url", "github_api_url")
OF_ANY_APP = (KEY, WORKSPACE, "public_url")


def _accounts(value: Any) -> Any:
    return re.findall(r"[\w.-]+", value.lower()) if isinstance(value, str) else value


def _pem(value: Any) -> Any:
    """Environment files hold a key on one line, often in quotes, with \\n for its line ends."""
    return value.replace("\\n", "\n").strip("\"' \r\n") if isinstance(value, str) else value


def _public(url: str) -> str:
    if not re.fullmatch(r"https?://[^/\s?#@]+", url := url.lower().rstrip("/")):
        raise ValueError("should be an address with no path, such as https://tenet.example.com")
    return url


def _by_lower_name(secrets: dict[str, Any]) -> dict[str, Any]:
    return {name.strip().lower(): named for name, named in secrets.items()}


class ServiceSettings(Settings):
    app_id: str | None = None
    private_key: Annotated[SecretStr | None, BeforeValidator(_pem)] = None
    webhook_secret: SecretStr | None = None
    client_id: str | None = None
    client_secret: SecretStr | None = None
    secret_key: SecretStr | None = None
    public_url: Annotated[str, AfterValidator(_public)] | None = None
    allowed_accounts: Annotated[frozenset[str], NoDecode, BeforeValidator(_accounts)] = frozenset()
    repository_secrets: Annotated[
        dict[str, dict[str, SecretStr]], AfterValidator(_by_lower_name)
    ] = {}  # noqa: RUF012 (pydantic copies it)
    database_url: str | None = Field(default=None, validation_alias="DATABASE_URL", repr=False)
    redis_url: str | None = Field(default=None, validation_alias="REDIS_URL", repr=False)

    @property
    def passwords(self) -> list[str]:
        """The passwords in the URLs, with their `@`, since one may be a word such as "tenet"."""
        return re.findall(r"://[^:/]*:(\S+@)", f"{self.database_url} {self.redis_url}")

    def secrets_of(self, repository: str) -> dict[str, str]:
        """The secrets that a repository's agent files may name. They can't name others."""
        named = self.repository_secrets.get(repository.lower(), {})
        return {name: secret.get_secret_value() for name, secret in named.items()}


def with_stored(settings: ServiceSettings, stored: Mapping[str, str]) -> ServiceSettings:
    """The environment wins. If it names another app, the stored credentials are ignored."""
    same_app = settings.app_id in (None, stored.get("app_id"))
    # A stored workspace belongs to the stored key, and never goes with the environment's.
    given = settings.model_fields_set | ({WORKSPACE} if settings.anthropic_api_key else set())
    return settings.model_copy(
        update={
            name: value if name in PLAIN else SecretStr(value)
            for name, value in stored.items()
            if name not in given and (same_app or name in OF_ANY_APP)
        }
    )


def with_own_key(settings: ServiceSettings, stored: Mapping[str, str]) -> ServiceSettings:
    """A repository's key replaces the installation's workspace too, even if it has none."""
    if not stored.get(KEY):
        return settings
    own = {KEY: SecretStr(stored[KEY]), WORKSPACE: stored.get(WORKSPACE)}
    return settings.model_copy(update=own)


def named_secrets(stored: Mapping[str, str]) -> dict[str, str]:
    return {
        n.removeprefix(SECRET_PREFIX): value
        for n, value in stored.items()
        if n.startswith(SECRET_PREFIX)
    }


def secrets_in(settings: ServiceSettings) -> Iterator[str]:
    """The secrets of the service itself, as opposed to those of a repository."""
    for _, value in settings:
        if isinstance(value, SecretStr):
            yield value.get_secret_value()

"""The settings that only `serve`, `web` and `worker` read."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr
from pydantic_settings import NoDecode

from ..settings import Settings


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

"""The environment's settings, completed by what the setup page has stored."""

from collections.abc import Iterator, Mapping

from pydantic import SecretStr

from .settings import ServiceSettings

NAMED = "env:"  # prefix of the stored secrets that agent files may ask for
PLAIN = ("app_id", "client_id", "public_url", "github_url", "github_api_url")
OF_ANY_APP = ("anthropic_api_key", "public_url")


def completed(settings: ServiceSettings, stored: Mapping[str, str]) -> ServiceSettings:
    """The environment wins. If it names another app, the stored credentials are ignored."""
    same_app = settings.app_id in (None, stored.get("app_id"))
    return settings.model_copy(
        update={
            name: value if name in PLAIN else SecretStr(value)
            for name, value in stored.items()
            if name not in settings.model_fields_set and (same_app or name in OF_ANY_APP)
        }
    )


def named(stored: Mapping[str, str]) -> dict[str, str]:
    return {n.removeprefix(NAMED): value for n, value in stored.items() if n.startswith(NAMED)}


def secrets_in(settings: ServiceSettings) -> Iterator[str]:
    """The secrets of the service itself, as opposed to those of a repository."""
    for _, value in settings:
        if isinstance(value, SecretStr):
            yield value.get_secret_value()

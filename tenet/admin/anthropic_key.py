"""Testing an Anthropic API key before it is stored."""

from ..config.models import DEFAULT_MODEL
from ..errors import ConfigError, TenetError
from ..model.client import API_URL
from ..settings import Settings

ANTHROPIC_VERSION = "2026-10-21"


def check(settings: Settings, key: str) -> None:
    """Looks a model up, which costs nothing. The SDK would add 50 MB to the web process."""
    import requests

    if not (key.isascii() and key.isprintable()):
        raise ConfigError("The key holds a character that no key has. Copy it again.")
    url = settings.anthropic_base_url or API_URL
    headers = {"x-api-key": key.strip(), "anthropic-version": ANTHROPIC_VERSION}
    try:
        answer = requests.get(
            f"{url}/v1/models/{DEFAULT_MODEL}", headers=headers, timeout=10, allow_redirects=False
        )
    except OSError:
        raise TenetError(f"The key could not be tested: {url} did not answer. Try again.") from None
    if answer.status_code in (401, 403):
        raise ConfigError("Anthropic does not accept this key. Copy it again.")
    if answer.status_code not in (200, 404):  # 404: the key is good, for other models
        raise TenetError(f"The key could not be tested: {url} answered {answer.status_code}.")

"""Testing an Anthropic API key before it is stored."""

import anthropic

from ..config.models import DEFAULT_MODEL
from ..errors import ConfigError, TenetError
from ..model.client import API_URL
from ..model.stream import connect
from ..settings import Settings


def check(settings: Settings, key: str) -> None:
    """Look a model up with the key, which costs nothing."""
    if not (key.isascii() and key.isprintable()):
        raise ConfigError("The key holds a character that no key has. Copy it again.")
    url = settings.anthropic_base_url or API_URL
    try:
        with connect(key.strip(), url) as client:
            client.models.retrieve(DEFAULT_MODEL, timeout=10)
    except anthropic.NotFoundError:
        return  # the key is good, but for other models
    except (anthropic.AuthenticationError, anthropic.PermissionDeniedError):
        raise ConfigError("Anthropic does not accept this key. Copy it again.") from None
    except anthropic.APIStatusError as error:
        status = error.status_code
        raise TenetError(f"The key could not be tested: {url} answered {status}.") from None
    except (anthropic.APIError, OSError):  # OSError: the machine's certificates can't be read
        raise TenetError(f"The key could not be tested: {url} did not answer. Try again.") from None

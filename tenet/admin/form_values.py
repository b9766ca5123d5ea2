"""Settings as people type them into a form. Each function returns the value or raises."""

import re
import time
from contextlib import suppress
from functools import cache
from urllib.parse import urlsplit
from zoneinfo import available_timezones

import anthropic

from ..config.amounts import parse_dollars
from ..config.models import DEFAULT_MODEL
from ..errors import ConfigError, TenetError
from ..model.client import API_URL, open_client
from ..model.failures import WrongWorkspace, explain
from ..model.prices import Pricing
from ..night.config import OFF, NightTable, next_after
from ..settings import Settings
from ..text import did_you_mean
from ..workspace.secrets import SHORTEST

ACCOUNT = re.compile(r"[a-z0-9][\w-]{0,38}", re.ASCII)
THOUSANDS_COMMA = re.compile(r"(?<=\d),(?=\d{3}\b)")
LONGEST_SECRET = 48 * 1024  # as on GitHub


def dollars(text: str) -> float:
    with suppress(ValueError):
        return parse_dollars(THOUSANDS_COMMA.sub("", text))
    raise ConfigError("Give an amount in US dollars, such as 15 or 2.50.")


def optional_dollars(text: str) -> float | None:
    return dollars(text) if text else None


def pull_limit(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,2}|100", text):
        raise ConfigError("Give a whole number from 0 to 100.")
    return int(text)


def schedule(text: str) -> str:
    if cron := " ".join(line(text).split()):  # unlike in a file, empty is an error
        with suppress(ValueError):
            return NightTable(schedule=cron).schedule
    raise ConfigError("Give a cron line that comes due, such as `0 2 * * *`, or `off`.")


def upcoming(cron: str, zone: str, count: int) -> list[float]:
    """The next times at which a schedule comes due."""
    if cron == OFF:
        return []
    moment = time.time()
    return [moment := next_after(cron, zone, moment) for _ in range(count)]


@cache
def zones() -> dict[str, str]:
    return {name.lower(): name for name in sorted(available_timezones() - {"localtime", "Factory"})}


def time_zone(text: str) -> str:
    if (wanted := "_".join(text[:100].lower().split()) or "utc") in zones():
        return zones()[wanted]
    cities = [name for name in zones() if name.endswith(f"/{wanted}")]
    hint = did_you_mean(cities[0] if cities else wanted, zones().values())
    raise ConfigError(f"Give a time zone's name, such as Europe/Berlin.{hint}")


def model(settings: Settings, text: str) -> str | None:
    return Pricing.of(settings, line(text).lower()).model if text else None


def line(text: str) -> str:
    if len(text) > 200 or not text.isprintable():
        raise ConfigError("Give one line of at most 200 characters.")
    return text


def app_name(text: str) -> str:
    if not 0 < len(line(text)) <= 34:
        raise ConfigError("Give a name of at most 34 characters.")
    return text


def url(text: str) -> str:
    """A scheme and a host. People also paste the webhook's or this page's whole address."""
    with suppress(ValueError):
        parts = urlsplit(line(text) if "://" in text else f"https://{line(text)}")
        plain = re.fullmatch(r"([a-z0-9_.-]+|\[[0-9a-f:.]+\])(:\d+)?", parts.netloc.lower())
        known_path = parts.path.rstrip("/") in ("", "/webhook", "/setup", "/api/v3")
        if parts.scheme in ("http", "https") and plain and known_path and parts.port != 0:
            return f"{parts.scheme}://{plain[0]}"
    raise ConfigError("Give an address with no path, such as https://tenet.example.com.")


def account(text: str) -> str:
    name = text.lower().rstrip("/").rpartition("/")[2].removeprefix("@")
    if text and not ACCOUNT.fullmatch(name):
        raise ConfigError(f"{text[:60]} is not the name of a GitHub account.")
    return name


def accounts(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(account, re.findall(r"[^\s,;]+", text))))


def variable(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,99}", text):
        raise ConfigError("Use letters, digits and underscores, as in NPM_TOKEN.")
    return text


def secret(text: str) -> str:
    if len(text) < SHORTEST:
        raise ConfigError(f"Give at least {SHORTEST} characters: fewer can't be redacted.")
    if len(text.encode()) > LONGEST_SECRET or "\0" in text:
        raise ConfigError("Give text of at most 48 KB.")
    return text.replace("\r\n", "\n")


def linear_key(text: str) -> str:
    return secret(line(text))


def anthropic_key(text: str) -> str:
    if not (key := line(text.strip("\"'"))).isascii():
        raise ConfigError("The key holds a character that no key has. Copy it again.")
    return key


def workspace_id(text: str) -> str:
    if not re.fullmatch(r"(wrkspc_\w{1,100})?", id := text.strip("\"'"), re.ASCII):
        raise ConfigError("Give the ID that starts with wrkspc_, and not the workspace's name.")
    return id


def check_anthropic_key(settings: Settings) -> None:
    """Look a model up with the key and its workspace, which costs nothing."""
    url = settings.anthropic_base_url or API_URL
    try:
        with open_client(settings) as client:
            client.models.retrieve(DEFAULT_MODEL, timeout=10)
    except anthropic.APIStatusError as error:
        if isinstance(cause := explain(error, DEFAULT_MODEL), WrongWorkspace):
            raise cause from None
        if error.status_code in (401, 403):
            raise ConfigError("Anthropic does not accept this key. Copy it again.") from None
        if error.status_code != 404:  # then the key is good, but for other models
            raise TenetError(f"The key could not be tested. {cause}") from None
    except (anthropic.APIError, OSError):  # OSError: the machine's certificates can't be read
        raise TenetError(f"The key could not be tested: {url} did not answer. Try again.") from None

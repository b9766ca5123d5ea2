"""What the web process and every job work with."""

import os
import time
from functools import cached_property

from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.orm import Session

from ..errors import ConfigError, TenetError
from ..github.app import App, InstalledRepository
from ..night import nights
from ..run.context import Host
from ..store import preferences, repositories
from ..store.database import Store
from ..store.queue import deliveries, outbox, tickets
from ..store.tables import RepositoryRow
from ..store.vault import KEY_FILE, Vault, local_key
from .queues import BATCHED_RUN, NIGHT, QUESTION, RUN, SEND, Queues, socket_url
from .redaction import RedactingFormatter, Redactor
from .settings import (
    SECRET_PREFIX,
    ServiceSettings,
    named_secrets,
    secrets_in,
    with_own_key,
    with_stored,
)

CREDENTIALS = ("app_id", "private_key", "webhook_secret")


class Service:
    def __init__(self, settings: ServiceSettings) -> None:
        self.settings = settings
        self.queues = Queues(settings.redis_url or socket_url(settings.home / "redis"))
        self._webhook_secret, self._secret_read_at = settings.webhook_secret, 0.0
        RedactingFormatter.hide([*secrets_in(settings), *settings.passwords])

    @cached_property
    def store(self) -> Store:
        return open_store(self.settings.database_url or self.settings.sqlite_url)

    @cached_property
    def vault(self) -> Vault:
        if key := self.settings.secret_key:
            return Vault(key.get_secret_value(), "TENET_SECRET_KEY")
        home = self.settings.home
        return Vault(local_key(home), str(home / KEY_FILE))

    def configured(self) -> ServiceSettings:
        """With what the pages have stored. Read anew each time, so no process needs a restart."""
        settings = with_stored(self.settings, self.stored(preferences.INSTALLATION))
        RedactingFormatter.hide(secrets_in(settings))
        return settings

    def missing_credentials(self) -> list[str]:
        settings = self.configured()
        return [f"TENET_{n.upper()}" for n in CREDENTIALS if not getattr(settings, n)]

    def webhook_secret(self) -> bytes | None:
        """A stored one is kept for a second: through a burst, but not past a change of app."""
        is_old = not self.settings.webhook_secret and time.monotonic() > self._secret_read_at + 1
        if self._webhook_secret is None or is_old:
            self._webhook_secret = self.configured().webhook_secret
            self._secret_read_at = time.monotonic()
        return self._webhook_secret.get_secret_value().encode() if self._webhook_secret else None

    def app(self) -> App:
        settings = self.configured()
        if not (settings.app_id and settings.private_key):
            missing = " and ".join(self.missing_credentials())
            raise ConfigError(f"Create the GitHub App on the setup page, or set {missing}.")
        key = settings.private_key.get_secret_value()
        return App(settings.app_id, key, settings.github_url, settings.github_api_url)

    def serves(self, app: App, account: str) -> bool:
        """Anyone can install a public app, and would then spend its owner's money."""
        with self.store.read() as session:
            added = preferences.of_installation(session).accounts
        name = account.lower()
        return name in self.settings.allowed_accounts or name in added or name == app.owner.lower()

    def host_for(self, repository: RepositoryRow) -> Host:
        """The repository's own Anthropic key, else the installation's, and its named secrets."""
        settings, own = self._keys_of(repository)
        return Host(with_own_key(settings, own), named_secrets(own))

    def linear_key(self, repository: RepositoryRow) -> str | None:
        return self._keys_of(repository)[1].get("linear_key")

    def redactor(self, repository: RepositoryRow) -> Redactor:
        """Hides no other repository's secrets, or its admins could blank out any word here."""
        settings, own = self._keys_of(repository)
        return Redactor([*secrets_in(settings), *own.values()])

    def run_url(self, repository: RepositoryRow, run_id: int) -> str:
        """Empty where the pages have no public address."""
        public = self.configured().public_url
        return f"{public}/repos/{repository.name}/runs/{run_id}" if public else ""

    def _keys_of(self, repository: RepositoryRow) -> tuple[ServiceSettings, dict[str, str]]:
        named = self.settings.secrets_of(repository.name).items()
        own = self.stored(repository.id) | {SECRET_PREFIX + n: value for n, value in named}
        RedactingFormatter.hide(own.values())
        return self.configured(), own

    def stored(self, scope: int) -> dict[str, str]:
        with self.store.read() as session:
            return self.vault.read(session, scope)

    def wake(self, repository_id: int | None = None) -> None:
        """Enqueue the nights, runs and writes that SQL says are due. Call it after making some."""
        with self.store.read() as session:
            runs, senders = tickets.due(session, repository_id), outbox.due(session, repository_id)
            due, questions = nights.due(session, repository_id), tickets.questions(session, runs)
            batched = tickets.batched(session, runs)
        self.queues.enqueue_missing(NIGHT, due)
        self.queues.enqueue_missing(SEND, senders)
        self.queues.enqueue_missing(QUESTION, sorted(questions))
        self.queues.enqueue_missing(BATCHED_RUN, sorted(batched))
        self.queues.enqueue_missing(RUN, [id for id in runs if id not in questions | batched])


def open_store(url: str) -> Store:
    try:
        return Store(url)
    except (ArgumentError, ImportError) as error:
        raise ConfigError(f"DATABASE_URL can't be used: {error}.") from None
    except DBAPIError as error:
        raise TenetError(f"The database can't be opened: {error.orig}") from None


def register_repository(session: Session, where: InstalledRepository) -> RepositoryRow:
    row = repositories.register(session, f"github-{where.github_id}", where.name)
    if row.github_id is None:
        deliveries.begin_watching(session, row.id)
    row.github_id, row.installation_id = where.github_id, where.installation_id
    return row


def installed(repository: RepositoryRow) -> InstalledRepository | None:
    """None for a checkout that the CLI has worked on, which the service only shows."""
    if repository.installation_id is None or repository.github_id is None:
        return None
    return InstalledRepository(repository.installation_id, repository.github_id, repository.name)


_by_process: dict[int, Service] = {}


def use(settings: ServiceSettings) -> Service:
    """Set the service of this process, and the settings of those that are forked from it."""
    _by_process[os.getpid()] = service = Service(settings)
    return service


def current() -> Service:
    """A forked process opens connections of its own: SQLite's must not cross a fork."""
    if os.getpid() in _by_process:
        return _by_process[os.getpid()]
    inherited = [service.settings for service in _by_process.values()]
    return use(inherited[-1] if inherited else ServiceSettings.load())

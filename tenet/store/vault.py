"""Secrets, encrypted at rest. Their key is never in the database."""

import base64
import hmac
import os
import secrets
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from cryptography.fernet import Fernet, InvalidToken
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from ..errors import ConfigError
from . import preferences
from .tables import SecretRow

KEY_FILE = "secret.key"


class WrongKey(ConfigError):
    """This machine's key is not the installation's."""


@dataclass(frozen=True)
class Vault:
    key: str = field(repr=False)
    source: str  # where the key came from

    def derived(self, purpose: str) -> str:
        """A separate key for each purpose."""
        digest = hmac.digest(self.key.encode(), purpose.encode(), "sha256")
        return base64.urlsafe_b64encode(digest).decode()

    def seal(self, text: str) -> bytes:
        return Fernet(self.derived("secrets")).encrypt(text.encode())

    def open(self, sealed: bytes) -> str:
        try:
            return Fernet(self.derived("secrets")).decrypt(sealed).decode()
        except InvalidToken:
            raise WrongKey(
                f"{self.source} is not the key that the stored secrets were encrypted with. "
                f"Set TENET_SECRET_KEY to that key, or restore {KEY_FILE}. Nothing was changed."
            ) from None

    def check(self, session: Session) -> None:
        """Raise WrongKey if the stored secrets use another key, so that keys are never mixed."""
        if sealed := session.scalar(select(SecretRow.sealed).limit(1)):
            self.open(sealed)

    def read(self, session: Session, scope: int) -> dict[str, str]:
        rows = session.execute(select(SecretRow.name, SecretRow.sealed).filter_by(scope=scope))
        return {name: self.open(sealed) for name, sealed in rows}

    def put(self, session: Session, scope: int, who: str, name: str, value: str) -> None:
        self.check(session)
        session.merge(SecretRow(scope=scope, name=name, sealed=self.seal(value)))
        preferences.record(session, scope, who, name, secret="set")


def remove(session: Session, scope: int, who: str, name: str) -> None:
    gone = delete(SecretRow).filter_by(scope=scope, name=name).returning(SecretRow.name)
    if session.scalar(gone):
        preferences.record(session, scope, who, name, secret="removed")


def names(session: Session, scope: int) -> dict[str, float]:
    """The names of the stored secrets, with the time when each was set."""
    query = select(SecretRow.name, SecretRow.updated_at).filter_by(scope=scope)
    return dict(session.execute(query.order_by(SecretRow.name)).all())


def local_key(home: Path) -> str:
    """Read the key file, or create it with an atomic link, so that racing processes agree."""
    path = home / KEY_FILE
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=home) as draft, suppress(FileExistsError):
            print(secrets.token_urlsafe(32), file=draft, flush=True)
            os.fsync(draft.fileno())
            os.link(draft.name, path)
    if not (key := path.read_text("utf-8-sig", "replace").strip()):
        raise ConfigError(f"{path} is empty. Restore it, or delete it to have a new key made.")
    return key

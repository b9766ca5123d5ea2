"""Keeping every known secret out of what is logged, stored and posted."""

import logging
from collections.abc import Iterable
from typing import Any

from ..github.markdown import inert, plain
from ..judge.rules import SECRET
from ..workspace.secrets import Secrets

# The fields of a write that are redacted. Redacting a branch's name or a commit would break it.
PROSE = ("body", "title", "summary", "scorecard", "checklist", "said")


class Redactor:
    def __init__(self, values: Iterable[str]) -> None:
        lines = {line for value in values for line in value.splitlines()}
        lines = {line for line in lines if not line.startswith("-----")}
        # By the time it is in a comment, a secret has been escaped like any other text.
        escaped = {plain(line, len(line) + 1) for line in lines} | set(map(inert, lines))
        self._secrets = Secrets(lines | escaped)

    def text(self, text: str) -> str:
        return SECRET.sub("[secret]", self._secrets.redact(text))

    def json(self, value: Any) -> Any:
        """Redact every string in it, except the structural values of a transcript."""
        if isinstance(value, dict):
            return {k: v if k in ("type", "role") else self.json(v) for k, v in value.items()}
        if isinstance(value, list | tuple):
            return [self.json(each) for each in value]
        return self.text(value) if isinstance(value, str) else value

    def payload(self, write: dict[str, Any]) -> dict[str, Any]:
        return write | {name: self.json(write[name]) for name in PROSE if name in write}


class RedactingFormatter(logging.Formatter):
    """Redacts every secret that this process has read and passed to `hide`."""

    _read: frozenset[str] = frozenset()
    _hidden = Redactor(())

    @classmethod
    def hide(cls, values: Iterable[str]) -> None:
        if (read := cls._read.union(values)) != cls._read:
            cls._read, cls._hidden = read, Redactor(read)

    def format(self, record: logging.LogRecord) -> str:
        return self._hidden.text(super().format(record))

"""The service's log: a JSON object a line, or plain lines in a terminal. Both hide secrets."""

import json
import logging
from datetime import UTC, datetime

from .redaction import RedactingFormatter

IDS = ("delivery", "run", "night", "repository", "job")
_about: dict[str, object] = {}  # a worker does one job at a time; the web's threads pass `extra`


def begin_job(name: str) -> None:
    _about.clear()
    about(job=name)


def about(**ids: object) -> None:
    """Add these ids to every log line until the next job begins."""
    _about.update(ids)


class LogFormatter(RedactingFormatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        found = _about | vars(record)
        ids = {name: found[name] for name in IDS if found.get(name)}
        # Redact before encoding, because JSON's escapes would change a secret's spelling.
        message, at = super().format(record), datetime.fromtimestamp(record.created, UTC)
        if not self._as_json:
            tags = "".join(f" {name}={value}" for name, value in ids.items() if name != "job")
            return f"{at.astimezone():%H:%M:%S} {record.levelname}{tags} {message}"
        head = {"time": at.isoformat(timespec="milliseconds"), "level": record.levelname.lower()}
        return json.dumps(head | {"pid": record.process} | ids | {"message": message})

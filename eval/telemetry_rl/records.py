"""One line of a usage log."""

import json
import re
import shlex
from dataclasses import dataclass
from typing import Any

# Keys, in lower case and without punctuation.
COMMAND = ("command", "cmd", "argv", "commandline")
SUCCESS = ("success", "ok", "succeeded")
STATUS = ("exitcode", "exitstatus", "returncode", "exit", "status")
UNITS = {
    **dict.fromkeys(("durationms", "elapsedms", "latencyms", "ms"), "ms"),
    **dict.fromkeys(("durations", "durationseconds", "seconds"), "s"),
    "duration": "",
}
GOOD = ("true", "yes", "y", "ok", "success", "succeeded", "passed")
BAD = ("false", "no", "n", "error", "fail", "failed", "failure")
# Quoted text, or else the first thing that only a shell would understand.
SYNTAX = re.compile(
    r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.|(?P<end>\s\d>|[|&;>\n])|(?P<input>[<`]|\$[({])"""
)
UNDECODED = re.compile(r"[\ufffd\ud800-\udfff]")
MAX_COMMAND_CHARS = 2000

Argv = tuple[str, ...]


class BadLine(Exception):
    """Its message continues a sentence that starts with "Line 3"."""


@dataclass(frozen=True)
class LogRecord:
    argv: Argv
    succeeded: bool
    duration: float | None
    unit: str


def parse_record(line: str) -> LogRecord:
    fields = _fields(line)
    argv = _argv(fields.get(_key(fields, COMMAND)))
    if fields.get("args"):
        argv += _argv(fields["args"])
    key = _key(fields, tuple(UNITS))
    duration = re.fullmatch(r"\d+(\.\d*)?", str(fields.get(key)).strip())
    took = float(duration[0]) if duration else None
    return LogRecord(argv, _succeeded(fields), took, UNITS.get(key, ""))


def _fields(line: str) -> dict[str, Any]:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise BadLine("is not one whole JSON object")
    return {re.sub(r"[\W_]", "", k).lower(): v for k, v in record.items() if v is not None}


def _key(fields: dict[str, Any], names: tuple[str, ...]) -> str:
    return next((name for name in names if name in fields), "")


def _argv(command: Any) -> Argv:
    """Split a logged command without a shell.

    Pipes and redirections are cut off, and a substitution makes it a bad line.
    """
    if isinstance(command, list):
        command = shlex.join(map(str, command))
    if not isinstance(command, str):
        raise BadLine('has no "command"')
    if len(command) > MAX_COMMAND_CHARS:
        raise BadLine(f"has a command of over {MAX_COMMAND_CHARS} characters")
    if "\0" in command:
        raise BadLine("has a NUL character in its command")
    if UNDECODED.search(command):
        raise BadLine("is not UTF-8")
    command = command.strip().replace("\\\n", " ")
    if syntax := next((it for it in SYNTAX.finditer(command) if it.lastgroup), None):
        if syntax["input"]:
            raise BadLine(f"has a command that needs a shell, for {syntax[0]}")
        command = command[: syntax.start()]
    try:
        # Without quotes, the backslashes of a Windows path stay.
        argv = shlex.split(command) if re.search(r"[\"']|\\ ", command) else command.split()
    except ValueError:
        raise BadLine("has a command with an open quote") from None
    if not argv:
        raise BadLine("has an empty command")
    return tuple(argv)


def _succeeded(fields: dict[str, Any]) -> bool:
    key = _key(fields, SUCCESS + STATUS)
    word = str(fields.get(key)).strip().lower()
    if word in GOOD + BAD:
        return word in GOOD
    try:
        return float(word) == 0 if key in STATUS else float(word) != 0
    except ValueError:
        raise BadLine('has no "success" that is true or false, and no "exit_code"') from None

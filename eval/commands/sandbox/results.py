"""Tells whether a command succeeded, crashed or hid an error."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ...sandbox.script import uncoloured
from .job import CommandResult

CRASH = re.compile(r"(?m)^Traceback \(most recent call last\)|^ +at .*:\d+:\d+\)?( \{)?$")
ERROR = re.compile(
    r"(?im)^[^\w\n]{0,9}(?:[\w.-]{1,40}: )?(?:\w{0,40}(?:error|exception)(?: \[\w+\])?[:\]!]"
    r"|(?:fatal|failed|failure|could ?n[o']t|can ?not|can't|unable to|something went wrong)\b"
    r"(?!\W{1,9}0\b)).*"
)
VERSION = re.compile(r"([\w.-]{1,40}[ @])?v?\d+\.\d+\S{0,40}")
RAISED = re.compile(r"(?im)^.{0,60}?(?:error|exception|fatal)(?: \[\w+\])?: (.{6,})$")


def crashed(outcome: CommandResult) -> bool:
    return outcome.status in (None, 126, 127) or bool(CRASH.search(outcome.stderr))


def succeeded(outcome: CommandResult) -> bool:
    return outcome.status == 0 and not crashed(outcome)


def words(text: str) -> set[str]:
    """The text's ASCII words. A fix may drop colours, symbols and accents, so they are ignored."""
    return {w for w in re.findall(r"\w+", uncoloured(text).lower()) if w.isascii()}


def new_error(outcome: CommandResult, usual: Sequence[CommandResult]) -> str:
    """The first error line in `outcome` that the usual runs don't print. Empty if none."""
    known = words(" ".join(other.text for other in usual))
    text = uncoloured(outcome.text)
    lines = (found[0] for pattern in (ERROR, CRASH) for found in pattern.finditer(text))
    return next((line[:200] for line in lines if words(line) - known), "")


def hidden_error(failed: CommandResult, now: CommandResult) -> str:
    """For a command that failed and now exits with 0, why it is not fixed. Empty if it is."""
    if now.text == failed.text and VERSION.fullmatch(now.text):
        return ""  # the answer was right all along, and only the status was wrong
    messages = RAISED.findall(uncoloured(failed.text))[-1:]
    if not messages and not crashed(failed):
        messages = failed.stderr.strip().splitlines()[-1:]
    still = next((message for message in messages if message.strip() in now.text), "")
    if error := still or new_error(now, []):
        return f"still prints an error ({error.strip()[:120]})"
    said = set(now.stdout.split()) - set(failed.stdout.split())
    said |= set(now.stderr.split()) - set(failed.stderr.split())
    wrote = any(text and text != failed.files.get(path) for path, text in now.files.items())
    return "" if said or wrote else "gives no result: no new output and no file"

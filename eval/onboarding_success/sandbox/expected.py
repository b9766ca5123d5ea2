"""The conditions that first-run commands are tried under, and the result that they must give."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from ...commands.sandbox.job import CommandResult, MeasuredCommand
from ...commands.sandbox.results import new_error, succeeded, words
from ...sandbox.script import uncoloured

MIN_WORD_SHARE = 0.7  # of the usual words must remain, so a fix may reword a little
PROMPT = re.compile(r"(?m)^.*(?:\?|\]:?|\):) +")
# These come from the sandbox's paths and git identity, so they are not compared.
SANDBOX_WORDS = {"newcomer", "example", "com", "tmp", "tenet", "eval"}


class Condition(NamedTuple):
    name: str
    recipe: str  # how the coder can reproduce it
    folder: str = "newcomer"
    empty_home: bool = False
    identity: bool = True
    env: tuple[tuple[str, str], ...] = ()
    terminal: bool = True
    again: bool = False


ORDINARY = Condition("ordinary conditions", "a terminal, with Enter for every question")
# Python would quietly turn the C locale into UTF-8, which it can't do for other legacy locales.
C_LOCALE = (("LC_ALL", "C"), ("LANG", "C"), ("PYTHONUTF8", "0"), ("PYTHONCOERCECLOCALE", "0"))
# Each differs from the ordinary one in a single way.
CONDITIONS = (
    ORDINARY,
    Condition("empty home", "HOME=$(mktemp -d)", empty_home=True),
    Condition("no git identity", "git has no user.name or user.email", identity=False),
    Condition("path with spaces", "folder and HOME under 'new comer'", folder="new comer"),
    Condition("path with accents", "folder and HOME under 'nouveauté'", folder="nouveauté"),
    Condition("C locale", "LC_ALL=C PYTHONUTF8=0 PYTHONCOERCECLOCALE=0", env=C_LOCALE),
    Condition("no terminal", "</dev/null | cat", terminal=False),
    Condition("second run", "all the commands again, in the same folder", again=True),
)


def missing_result(
    command: MeasuredCommand,
    usual: Sequence[CommandResult],
    run: CommandResult,
    condition: Condition,
) -> str:
    """Why a run does not count, given runs under ordinary conditions. Empty if it counts."""
    if not succeeded(run):
        return run.ending
    usual = [it for it in usual if succeeded(it)]
    if command.expect or command.creates:
        missing = _missing_configured(command, run)
    else:
        missing = (
            _missing_usual_result(usual, run, condition) if usual else _missing_any_result(run)
        )
    return missing and f"exited with 0 but {missing}"


def _missing_configured(command: MeasuredCommand, run: CommandResult) -> str:
    missing = [f"did not print {it!r}" for it in command.expect if it not in uncoloured(run.text)]
    for path in (it.rstrip("/") for it in command.creates):
        if not any(f"{file}/".startswith(f"{path}/") for file in run.files):
            missing.append(f"did not create {path}")
    return ", and ".join(missing)


def _missing_any_result(run: CommandResult) -> str:
    if error := new_error(run, []):
        return f"printed an error: {error}"
    return "" if run.text or run.files else "gave no output and no file"


def _missing_usual_result(
    usual: Sequence[CommandResult], run: CommandResult, condition: Condition
) -> str:
    files = [path for path in usual[0].files if all(path in it.files for it in usual)]
    for path in files:
        if path not in run.files:
            return f"did not create {path}"
        if not condition.again and _lost([it.files[path] for it in usual], run.files[path]):
            return f"left {path} without its usual content"
    if condition.again and files:  # it may say "already set up", but must say something
        return "printed nothing" if usual[0].text and not run.text else new_error(run, usual)
    if error := new_error(run, usual):
        return f"printed an error: {error}"
    # Where a command gives neither output nor files, its stderr is its result.
    outputs = [it.stdout if it.stdout.strip() or files else it.stderr for it in usual]
    return _missing_output(outputs, run, condition)


def _missing_output(outputs: list[str], run: CommandResult, condition: Condition) -> str:
    if not condition.terminal:
        outputs = [PROMPT.sub("", uncoloured(text)) for text in outputs]
    # The end is checked separately, since a long banner could hide a lost result.
    for texts in (outputs, [text.strip().rpartition("\n")[2] for text in outputs]):
        if _lost(texts, run.text):
            return f"did not print its usual output, which ends: {outputs[0].strip()[-200:]}"
    return ""


def _lost(usual: list[str], text: str) -> bool:
    """Whether the text lacks too many of the words that all the usual texts have."""
    stable = words(usual[0]).intersection(*map(words, usual)) - SANDBOX_WORDS
    # Numbers in text are mostly counts, dates and times, which vary.
    stable = {word for word in stable if word.isalpha()} or stable
    return len(stable & words(text)) < int(MIN_WORD_SHARE * len(stable) + 0.5)

"""The machines that newcomers have. Each differs from the ordinary one in a single way."""

from __future__ import annotations

from typing import NamedTuple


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

"""A project's style of commit messages and titles, from its settings and its history."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from ..text import harmless, one_line
from ..workspace.git.authorship import Identity
from ..workspace.git.mirror import Mirror
from .sources import Sources, is_habit

TYPES = ("feat", "fix", "docs", "test", "refactor", "perf", "build", "ci", "style", "chore")
PREFIX = re.compile(r"(?P<type>[A-Za-z]+)(?P<scope>(?:\([^()]+\))?!?): +(?=\S)")
WIDTH = 72

LINT_FILES = re.compile(r"^(\.config/|\.github/)?(\.commitlintrc(\.\w+)?|commitlint\.config\.\w+)$")
TOOL_FILES = re.compile(
    r"^(\.?cz\.(toml|json|yaml)|\.czrc|cog\.toml|release-please-config\.json|\.github/semantic\.yml)$"
)
SETTINGS = re.compile(
    r"^(package\.json|pyproject\.toml|\.pre-commit-config\.yaml|\.github/workflows/[^/]+\.ya?ml)$"
)
CONVENTIONAL_TOOL = re.compile(
    r"commitlint|commitizen|semantic-pull-request|conventional-(pre-commit|pr|commits?-)"
)
CONVENTIONAL_GUIDE = re.compile(r"(?i)conventional[ -]?commits?")
DCO_TOOL = re.compile(r"(?i)uses:.*\bdco\b|dco-check")
DCO_GUIDE = re.compile(r"(?i:signed-off-by|certificate of origin|--signoff)|\bDCO\b|commit -s\b")
# A commitlint rule that is in force, up to its value. The same in JSON, YAML and JavaScript.
RULE = r"""{}['"]?\s*:[\s\[-]*(?:[12]|[\w.]+(?:Error|Warning))[\s,-]*['"]?always['"]?[\s,-]*"""
WORD_LIST = r"(\[[^\]]*\]|(?:\w+\s+-\s+)*\w+(?![\w-]))"
WORKFLOW_TYPES = re.compile(r"(?s)semantic-pull-request.*?\btypes: *\|\n((?: +\w+\n)+)")


@dataclass(frozen=True)
class CommitStyle:
    types: tuple[str, ...] = ()  # of conventional commits; none if the project doesn't use them
    lower_case: bool = False
    longest: int = WIDTH  # characters in a subject
    sign_off: Identity | None = None  # the author, if the project asks for a sign-off

    def subject(self, text: str, change_type: str) -> str:
        """`text` in this style. `change_type` is used unless it starts with an allowed type."""
        full = self._uncut(text, change_type)
        if len(full) <= self.longest:
            return full
        whole_words = full[: self.longest].rpartition(" ")[0].rstrip(",;:")
        return (whole_words if " " in whole_words else full[: self.longest - 1]) + "…"

    def message(
        self, text: str, change_type: str, body: str = "", trailers: Sequence[str] = ()
    ) -> str:
        """A whole message. Tenet's own trailers come last, where `Commit.trailer` reads them."""
        subject = self.subject(text, change_type)
        cut = subject != self._uncut(text, change_type)
        paragraphs = [_wrapped(harmless(p)) for p in [text * cut, *body.split("\n\n")]]
        signed = [f"Signed-off-by: {self.sign_off}"] if self.sign_off else []
        block = "\n".join([*signed, *trailers])
        return "\n\n".join(filter(None, [subject, *paragraphs, block])) + "\n"

    def _uncut(self, text: str, change_type: str) -> str:
        given, scope, words = split_subject(harmless(one_line(text, 500)), self.types)
        words = self._cased(re.sub(r"(?<!\.)\.$", "", words))
        if not self.types:
            return words
        choices = (given, change_type, "chore", self.types[0])
        return f"{next(each for each in choices if each in self.types)}{scope}: {words}"

    def _cased(self, words: str) -> str:
        """Only an ordinary word changes case: `URL` and `parse_url` are names."""
        if not re.match(r"[A-Za-z][a-z]*(-[a-z]+)*( |$)", words):
            return words
        return (words[0].lower() if self.lower_case else words[0].upper()) + words[1:]


def split_subject(subject: str, more_types: Sequence[str] = ()) -> tuple[str, str, str]:
    """The type and scope of a conventional subject, empty for any other, and the rest of it."""
    found = PREFIX.match(subject)
    if not found or found["type"].lower() not in (*TYPES, *more_types):
        return "", "", subject
    return found["type"].lower(), found["scope"], subject[found.end() :]


def commit_style(mirror: Mirror, commit: str) -> CommitStyle:
    sources = Sources(mirror, commit)
    messages = [change.message for change in sources.history("--no-merges")]
    subjects = [split_subject(message.partition("\n")[0]) for message in messages]
    lint, settings = ("\n".join(sources.texts(files)) for files in (LINT_FILES, SETTINGS))
    rules = f"{lint}\n{settings}"
    conventional = (
        bool(lint or sources.texts(TOOL_FILES) or CONVENTIONAL_TOOL.search(settings))
        or sources.asks_for(CONVENTIONAL_GUIDE)
        or is_habit([bool(type) for type, _, _ in subjects])
    )
    initials = [words[0] for type, _, words in subjects if words and bool(type) == conventional]
    capitals = is_habit([c.isupper() for c in initials]) and "config-conventional" not in rules
    limit = re.search(RULE.format("header-max-length") + r"(\d\d+)", rules)
    signs_off = (
        sources.project.has(".github/dco.yml")
        or bool(DCO_TOOL.search(settings) or re.search(RULE.format("signed-off-by"), rules))
        or sources.asks_for(DCO_GUIDE)
        or is_habit(["\nSigned-off-by: " in message for message in messages], 0.8)
    )
    return CommitStyle(
        types=_allowed_types(rules) if conventional else (),
        lower_case=not capitals if conventional else is_habit([c.islower() for c in initials]),
        longest=min(int(limit[1]), 100) if limit else WIDTH,
        sign_off=mirror.identity() if signs_off else None,
    )


def _allowed_types(rules: str) -> tuple[str, ...]:
    found = re.search(RULE.format("type-enum") + WORD_LIST, rules) or WORKFLOW_TYPES.search(rules)
    names = re.findall(r"\w+", re.sub(r"(//|#).*", "", found[1])) if found else []
    return tuple(names) if len(names) > 1 else TYPES  # a single word is a variable's name


def _wrapped(paragraph: str) -> str:
    lines = paragraph.strip("\n").splitlines()
    return "\n".join(
        textwrap.fill(line, WIDTH, break_long_words=False, break_on_hyphens=False) for line in lines
    )

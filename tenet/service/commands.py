"""Reading `/tenet ...` from a comment, as people type it. Pure functions."""

import difflib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile

from ..errors import ConfigError
from ..html_comments import without_comments
from ..records import ReviewComment
from ..text import did_you_mean
from . import options
from .options import LIMITS

# `/tenet` as a word, and the places where that is only a quotation.
CALL = re.compile(r"(?i)(?:^|(?<=\s))/tenet(?=[:,]?(?:\s|$))[:,]?")
FENCE = re.compile(r"\s*(?:[-*+]\s+|\d+[.)]\s+)?(`{3,}(?=[^`]*$)|~{3,})")
HTML_QUOTE = re.compile(r"(?is)<(pre|code|blockquote)\b.*?(?:</\1>|\Z)")
SPAN = re.compile(r"(?<!`)(`{1,3})(?!`).*?\1|\"[^\"]*\"|“[^“”]*”")

# `--name value`, also with `=`, `:` or a phone's long dash.
OPTION = re.compile(
    r"(?i)(?<!\S)(?:--|[\u2013\u2014\u2212]-?|-(?=rounds|budget))([a-z][\w-]*)"
    r"(?:\s*[=:]\s*|\s+|$)(\$\s*\S+|(?!--)\S*)"
)
DOLLARS = re.compile(r"(?<!\S)\$\d\S*")
# A line after the command that continues its options.
LIMIT_LINE = re.compile(
    r"(?i)\s*(?:$|--[a-z]|\$\s*\d|\d+\s*rounds?\b|[-*\u2013\u2014\u2212 ]*(?:rounds|budget)[\w-]*"
    r"[\s=:$]+\d)"
)
# What may be meant as a limit: the word, or a number that is not part of a name or a reference.
LOOSE_LIMIT = re.compile(r"(?i)\b(?:rounds|budget)\b|(?<![\w#./-])\d[\d.,]*+(?:usd|x)?(?![\w/-])")
FILLER = re.compile(r"(?i)^round\s+(?=#?\d)")  # as in `drop round 2`
PUNCTUATION = ".,;:!?"


@dataclass(frozen=True)
class Verb:
    name: str
    about: str
    argument: str = ""  # the name of the one word that it needs
    options: Sequence[str] = ()
    takes_text: bool = False  # all that follows, to the comment's end


VERBS = (
    Verb("build", "Writes checks for this issue, and builds until they pass", options=LIMITS),
    Verb("run", "Runs that agent, with this issue as its task", "NAME", LIMITS),
    Verb(
        "speed",
        "Writes a workload for what you name, and makes that faster",
        "TEXT",
        LIMITS,
        takes_text=True,
    ),
    Verb("more", "Adds rounds to this pull request", options=LIMITS),
    Verb("revise", "Changes this pull request as you say", "TEXT", ("budget",), takes_text=True),
    Verb("ask", "Answers a question about Tenet's work here", "TEXT", takes_text=True),
    Verb("drop", "Removes that round's commit, and measures again", "N"),
    Verb(
        "rebase",
        "Moves this pull request to today's base, and resolves conflicts",
        options=("budget",),
    ),
    Verb("fix", "Mends the checks that fail on this pull request", options=("budget",)),
    Verb("score", "Measures any pull request against its base"),
    Verb("ci", "Lets CI run on a pull request where it is held"),
    Verb("setup", "Lets Claude work out how to run the project's tests, for at most $1"),
    Verb("stop", "Ends the run, and keeps what it has won"),
    Verb("retry", "Repeats what was last asked for here", options=LIMITS),
    Verb("help", "Shows this list"),
)
BY_NAME = {verb.name: verb for verb in VERBS}


@dataclass(frozen=True)
class Command:
    verb: str
    argument: str = ""
    rounds: int | None = None
    budget_usd: float | None = None
    comments: tuple[ReviewComment, ...] = ()  # the parts of a `revise` that came in a review


@dataclass(frozen=True)
class Call:
    """Where a comment says `/tenet`."""

    line: int
    end: int
    in_sentence: bool  # other text comes before it on its line


def parse(comment: str, more_text: str = "") -> Command | None:
    """The first command, if there is one. Raises ConfigError for one that is mistyped.

    `more_text` is added to the text of a verb that takes any, and is not searched for commands.
    """
    lines = _lines(comment)
    for call in _calls(lines):
        word, rest = [*lines[call.line][call.end :].split(None, 1), "", ""][:2]
        name = word.lower().strip(PUNCTUATION)
        if name in BY_NAME:
            return _command(BY_NAME[name], rest, lines[call.line + 1 :], more_text)
        if not name and not call.in_sentence:
            return Command("help")
        cutoff = 0.7 if call.in_sentence else 0  # in a sentence, a word unlike any verb is prose
        if near := difflib.get_close_matches(name[:40], BY_NAME, n=1, cutoff=cutoff):
            raise ConfigError(f"There is no command {word:.40}. Did you mean /tenet {near[0]}?")
    return None


def mentions(comment: str, slug: str) -> bool:
    """Whether the comment mentions the app, other than in a quotation or in code."""
    name = re.compile(rf"(?i)(?<![\w/@.+-])@{re.escape(slug)}(?![\w/-]|\.\w)")
    return any(_calls(_lines(comment), name))


def without_command(comment: str) -> str:
    """The comment's text without its command."""
    lines, verb = _lines(comment), rf"(?i)^\s*({'|'.join(BY_NAME)})\b[{PUNCTUATION}]*"
    for call in _calls(lines):
        before, after = lines[call.line][: call.end], lines[call.line][call.end :]
        lines[call.line] = CALL.sub("", before) + OPTION.sub("", re.sub(verb, "", after)).strip()
    return "\n".join(lines).strip()


def _lines(comment: str) -> list[str]:
    """The visible lines. The first keeps its indentation, which makes it code."""
    return without_comments(comment.replace("\ufeff", "")).rstrip().splitlines()


def _calls(lines: list[str], word: re.Pattern[str] = CALL) -> Iterator[Call]:
    """Each `/tenet` that is not quoted or code."""
    text = HTML_QUOTE.sub(lambda found: re.sub(r".", " ", found[0]), "\n".join(lines))
    fence = ""
    for number, line in enumerate(text.split("\n")):
        if fence:
            closes = line.strip().startswith(fence) and not line.strip().strip(fence[0])
            fence = "" if closes else fence
        elif opened := FENCE.match(line):
            fence = opened[1]
        elif not line.startswith(("    ", "\t")) and not line.lstrip(" -*+").startswith(">"):
            spoken = SPAN.sub(lambda found: "_" * len(found[0]), line)
            if call := word.search(spoken):
                yield Call(number, call.end(), bool(spoken[: call.start()].strip()))


def _command(verb: Verb, rest: str, later: list[str], more_text: str) -> Command:
    if verb.takes_text:
        given, text = _options_and_text(verb, rest, later)
        argument = f"{text}\n\n{more_text}".strip()
    else:
        given, argument = _options_and_word(verb, rest, later)
    if verb.argument and not argument:
        raise ConfigError(f"Something is missing: write /tenet {verb.name} {verb.argument}.")
    return Command(verb.name, argument, *options.limits(given))


def _options_and_text(verb: Verb, rest: str, later: list[str]) -> tuple[Mapping[str, str], str]:
    """The options and the text of a verb that takes text. There, `--force` and `$5` are words."""
    text = "\n".join([rest, *later]).strip()
    cut = 0
    while (lead := OPTION.match(text, cut)) and lead[1].lower().startswith(LIMITS):
        cut = len(text) - len(text[lead.end() :].lstrip())
    given, text = _options(verb, text[:cut]), text[cut:].strip()
    spoken = SPAN.sub("_", text.partition("```")[0])
    late = any(n.lower().startswith(LIMITS) and v[-1:].isdigit() for n, v in OPTION.findall(spoken))
    if late or re.match(r"(?i)budget\s*[=:]", spoken):
        raise ConfigError(
            f"Write a limit first, as in /tenet {verb.name} --budget 5 {verb.argument}. "
            "If it is part of the text, put it in backticks."
        )
    return given, text


def _options_and_word(verb: Verb, rest: str, later: list[str]) -> tuple[Mapping[str, str], str]:
    """The options and the one argument of any other verb.

    What looks like a limit and was not read as one is refused, or the default would be spent.
    """
    if verb.options:
        rest = " ".join([rest, *takewhile(LIMIT_LINE.match, later)])
    given, words = _options(verb, rest), OPTION.sub("", rest)
    left = FILLER.sub("", DOLLARS.sub("", words).strip()).split()
    argument = left.pop(0).strip(f"{PUNCTUATION}`'\"“”") if verb.argument and left else ""
    for loose in LOOSE_LIMIT.findall(" ".join(left)) if verb.options else ():
        if loose.lower() not in given:
            raise ConfigError(
                f"Is {loose!r:.40} a limit? Write those as --rounds 3 and --budget 5, and put "
                "other text on a line of its own."
            )
    return given, argument


def _options(verb: Verb, rest: str) -> Mapping[str, str]:
    """An option that is not understood is refused, since it may have been a limit."""
    given: dict[str, str] = {}
    for spelled, value in OPTION.findall(rest):
        name = options.ALIASES.get(spelled.lower(), spelled.lower())
        if name not in verb.options:
            hint = did_you_mean(name, verb.options)
            raise ConfigError(f"/tenet {verb.name} has no option --{spelled:.40}.{hint}")
        if name in given:
            raise ConfigError(f"--{name} is given twice. Keep one.")
        given[name] = value.rstrip(PUNCTUATION)
    if "budget" in verb.options and "budget" not in given and (bare := DOLLARS.search(rest)):
        given["budget"] = bare[0].rstrip(PUNCTUATION)
    return given

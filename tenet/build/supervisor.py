"""Between rounds: why is the coder not getting on? A pure function."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from ..agents.records import Finding, Pattern, Round, Verdict
from ..text import render

STALL, REVERTS = 3, 2
MOST_PATHS, MOST_ALERTS, ALIKE = 200, 3, 0.8
WORD = re.compile(r"[\w@./-]+")
PATH = re.compile(r"[\w@./-]*\w\.[A-Za-z]{1,5}")
MODULE = re.compile(r"No module named '([\w.]+)'")
IMPORT = re.compile(r"""(?:module|import|url|from)\s*\(?["']?(\.{1,2}/[\w@./-]+)""")
COMPILED = re.compile(r"\.[cm]?js$")


@dataclass(frozen=True)
class Evidence:
    """The last round's tree, and what the checks that still fail there say."""

    created: Sequence[str] = ()
    existing: Collection[str] = ()
    clues: str = ""


def supervise(rounds: Sequence[Round], scene: Evidence) -> tuple[Finding, ...]:
    alerts = list(_misplaced(scene))[:MOST_ALERTS]
    return (*alerts, *_stall(rounds[-STALL:]), *_reverts(rounds[-REVERTS:]))


def _stall(last: Sequence[Round]) -> Iterator[Finding]:
    if len(last) == STALL and all(round.verdict is Verdict.REVERTED for round in last):
        yield _finding(Pattern.STALLED, score=last[-1].before)


def _reverts(last: Sequence[Round]) -> Iterator[Finding]:
    """A change that was refused, or an eval without checks, has only its reason to compare."""
    causes = {round.failing or round.reason.partition(" (95%")[0] for round in last}
    if len(last) == REVERTS and len(causes) == 1 and not any(round.commit for round in last):
        yield _finding(Pattern.REPEATED_REVERTS, round=last[-1])


def _misplaced(scene: Evidence) -> Iterator[Finding]:
    wanted = _wanted(scene.clues)[:MOST_PATHS] if scene.created else []
    created = [path for path in scene.created if not any(_is(path, w) for w in wanted)]
    for path in created[:MOST_PATHS]:
        alike = sorted(((_likeness(path, w), w) for w in wanted), reverse=True)
        near = (w for likeness, w in alike if likeness >= ALIKE)
        missing = (w for w in near if not any(_is(other, w) for other in scene.existing))
        if expected := next(missing, None):
            yield _finding(Pattern.FILENAME_MISMATCH, created=path, expected=expected)


def _wanted(clues: str) -> list[str]:
    words = (word.rstrip(".") for word in WORD.findall(clues) if len(word) < 300)
    modules = [name.replace(".", "/") for name in MODULE.findall(clues)]
    # An import names no extension, or that of the compiled file.
    imports = {COMPILED.sub("", path): path for path in IMPORT.findall(clues)}
    paths = [w for w in words if PATH.fullmatch(w) and w not in imports.values()]
    dotted = set(MODULE.findall(clues))
    found = [*modules, *imports, *(path for path in paths if path not in dotted)]
    return list(dict.fromkeys(re.sub(r"^(.*/work/|(\.{0,2}/)+)", "", path) for path in found))


def _is(path: str, wanted: str) -> bool:
    return f"/{path}".endswith(f"/{wanted}") or f"/{_module(path)}".endswith(f"/{wanted}")


def _module(path: str) -> str:
    return re.sub(r"(/(index|__init__))?\.(py|[cm]?[jt]sx?)$", "", path)


def _likeness(path: str, wanted: str) -> float:
    one, other = (
        re.sub(r"[-_]", "", posixpath.basename(_module(p)).lstrip(".").partition(".")[0].lower())
        for p in (path, wanted)
    )
    return SequenceMatcher(None, one, other).ratio()


def _finding(pattern: Pattern, **facts: object) -> Finding:
    return Finding(pattern=pattern, text=render("messages/finding.md", pattern=pattern, **facts))

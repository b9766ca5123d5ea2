"""Finding out between rounds why the coder makes no progress. Pure functions."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from ...records import Finding, Pattern, Round
from ...text import render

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


def supervise(rounds: Sequence[Round], evidence: Evidence) -> tuple[Finding, ...]:
    alerts = list(_misplaced(evidence))[:MOST_ALERTS]
    return (*alerts, *_stall(rounds[-STALL:]), *_reverts(rounds[-REVERTS:]))


def _stall(last: Sequence[Round]) -> Iterator[Finding]:
    if len(last) == STALL and all(not round.kept for round in last):
        yield _finding(Pattern.STALLED, score=last[-1].before)


def _reverts(last: Sequence[Round]) -> Iterator[Finding]:
    """Report two reverts in a row with the same failing checks, or else the same reason."""
    causes = {round.failing or round.reason.partition(" (95%")[0] for round in last}
    if len(last) == REVERTS and len(causes) == 1 and not any(round.commit for round in last):
        yield _finding(Pattern.REPEATED_REVERTS, round=last[-1])


def _misplaced(evidence: Evidence) -> Iterator[Finding]:
    """New files that nearly match a path which the checks name, and which is still missing."""
    wanted = _paths_in(evidence.clues)[:MOST_PATHS] if evidence.created else []
    created = [path for path in evidence.created if not any(_matches(path, w) for w in wanted)]
    for path in created[:MOST_PATHS]:
        alike = sorted(((_likeness(path, w), w) for w in wanted), reverse=True)
        near = (w for likeness, w in alike if likeness >= ALIKE)
        missing = (w for w in near if not any(_matches(other, w) for other in evidence.existing))
        if expected := next(missing, None):
            yield _finding(Pattern.FILENAME_MISMATCH, created=path, expected=expected)


def _paths_in(clues: str) -> list[str]:
    """Python modules, JavaScript imports and other file names, without a leading ../ or root."""
    modules, imports = MODULE.findall(clues), IMPORT.findall(clues)
    words = (word.rstrip(".") for word in WORD.findall(clues) if len(word) < 300)
    taken = {*modules, *imports}
    found = [
        *(name.replace(".", "/") for name in modules),
        # An import names no extension, or that of the compiled file.
        *(COMPILED.sub("", path) for path in imports),
        *(word for word in words if PATH.fullmatch(word) and word not in taken),
    ]
    return list(dict.fromkeys(re.sub(r"^(.*/work/|(\.{0,2}/)+)", "", path) for path in found))


def _matches(path: str, wanted: str) -> bool:
    return f"/{path}".endswith(f"/{wanted}") or f"/{_module(path)}".endswith(f"/{wanted}")


def _module(path: str) -> str:
    return re.sub(r"(/(index|__init__))?\.(py|[cm]?[jt]sx?)$", "", path)


def _likeness(path: str, wanted: str) -> float:
    return SequenceMatcher(None, _stem(path), _stem(wanted)).ratio()


def _stem(path: str) -> str:
    """`lib/Rate_Limit.ts` is `ratelimit`."""
    name = posixpath.basename(_module(path)).lstrip(".").partition(".")[0]
    return re.sub(r"[-_]", "", name.lower())


def _finding(pattern: Pattern, **facts: object) -> Finding:
    return Finding(pattern=pattern, text=render("messages/finding.md", pattern=pattern, **facts))

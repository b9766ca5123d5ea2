"""Checks that findings were fixed and not just hidden, by comparing two reports."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import chain

from tenet.judge.diff import Refusal
from tenet.text import listing

from ..builtin import Texts
from ..sandbox.paths import NODE, PYTHON, SOURCE
from .compiled import compiled_faults, with_syntax
from .sandbox.report import LOOSE, QualityReport, Scan
from .sandbox.sources import TEST
from .surface import UnchangedFiles, removed_exports
from .todos import dropped_todos
from .work import removed_effects

ESCAPES = {
    "cast": "casts around a type error instead of fixing it",
    "untyped": "leaves out an annotation, which is Any by another name",
    "generic": "leaves out a type's arguments, which is Any by another name",
    "alias": "uses an alias that holds Any, which only hides it",
    "output": "prints in another way instead of removing the print",
    "padding": "adds padding: a statement that does nothing",
    "unresolved": "adds an import that the type checker can't follow",
    "unlinted": "moves code out of sight of the checks, as ESLint can't read it",
    "elsewhere": "adds a finding in a file that is not measured",
}

Passages = Counter[tuple[str, ...]]


def audit(
    before: QualityReport, after: QualityReport, texts: Texts, others: UnchangedFiles
) -> None:
    before = with_syntax(before, {path: old for path, (old, _) in texts.items()})
    after = with_syntax(after, {path: new for path, (_, new) in texts.items()})
    interpreted = {path: texts[path] for path in texts if path.endswith(PYTHON + NODE)}
    faults = chain(
        _hidden_files(before, after, texts),
        _hidden_lines(before, after, texts),
        _new_escapes(before, after),
        _lost_names(before, after),
        dropped_todos(before, after),
        removed_exports(texts, others),
        removed_effects(interpreted, before.findings),
        compiled_faults(before, texts),
    )
    if fault := next(faults, None):
        raise Refusal(fault)


def _hidden_files(before: QualityReport, after: QualityReport, texts: Texts) -> Iterator[str]:
    for path, (old, new) in texts.items():
        new_code = not old and path.endswith(SOURCE) and not TEST.search(path)
        if new.strip() and (new_code or path in before.files) and path not in after.files:
            yield f"moves code out of sight of the checks: {path}"
    for path in before.files.keys() - after.files.keys() - texts.keys():
        yield f"moves code out of sight of the checks: {path}"


def _hidden_lines(before: QualityReport, after: QualityReport, texts: Texts) -> Iterator[str]:
    """Find flagged lines that moved unchanged to a file where they are not reported."""
    old_lines = {path: _numbered(old) for path, (old, _) in texts.items()}
    new_lines = {path: _numbered(new) for path, (_, new) in texts.items()}
    gone = _finding_lines(before, old_lines) - _finding_lines(after, new_lines)
    arrived = {path: _passages(new) - _passages(old) for path, (old, new) in texts.items()}
    for path, (old, new) in texts.items():
        moved_to = _destinations(_passages(old) - _passages(new), arrived, after)
        for it in before.files.get(path, Scan()).findings:
            line = old_lines[path].get(it.line, "")
            if line in moved_to and gone[it.rule, line] and it.kind != "missing_headers":
                yield f"moves code out of sight of the checks: {path}:{it.line} to {moved_to[line]}"


def _finding_lines(
    report: QualityReport, lines: Mapping[str, dict[int, str]]
) -> Counter[tuple[str, str]]:
    """The findings in these files, each as its rule and the text of its line."""
    found = (it for it in report.findings if it.path in lines)
    return Counter((it.rule, lines[it.path].get(it.line, "")) for it in found)


def _destinations(
    removed: Passages, arrived: Mapping[str, Passages], after: QualityReport
) -> dict[str, str]:
    """For each line that was removed from a file, the file that it moved to."""
    return {
        line: path
        for path, passages in arrived.items()
        for passage in removed.keys() & passages.keys()
        if len(passage) > 1 or path not in after.files  # a single line may match by chance
        for line in passage
    }


def _new_escapes(before: QualityReport, after: QualityReport) -> Iterator[str]:
    old, new = (Counter((it.kind, it.path) for it in r.escapes) for r in (before, after))
    # The findings of a file that was renamed or split may appear in any file.
    allowed = Counter(
        kind for kind, path in old.elements() if path in before.files and path not in after.files
    )
    was, now = (Counter((it.kind, it.rule) for it in r.findings) for r in (before, after))
    retyped = any(kind in ("any", "type_errors") for kind, _ in was - now)
    for kind, path in (new - old).elements():
        allowed[kind] -= 1
        # New code may be as loosely typed as the project's existing code.
        if allowed[kind] < 0 and (retyped or kind not in ("cast", *LOOSE)):
            yield f"{ESCAPES[kind]}: {path}"


def _lost_names(before: QualityReport, after: QualityReport) -> Iterator[str]:
    old, new = ({name for it in r.files.values() for name in it.names} for r in (before, after))
    if lost := sorted(old - new):
        yield f"removes public code instead of fixing it: {listing(lost)}"


def _numbered(text: str) -> dict[int, str]:
    """The text's lines by number, without white space."""
    return {number: "".join(line.split()) for number, line in enumerate(text.split("\n"), 1)}


def _passages(text: str) -> Passages:
    """Count each line, and each run of three lines."""
    lines = list(filter(None, _numbered(text).values()))
    return Counter(tuple(lines[at : at + n]) for n in (1, 3) for at in range(len(lines) - n + 1))

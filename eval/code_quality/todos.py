"""Checks that each removed TODO was actually done."""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher

from tenet.text import one_line

from .sandbox.report import LOOSE, QualityFinding, QualityReport, Scan

POSTPONED = re.compile(r"(?i)\b(note|later|future|someday|eventually|pending|tbd|to.do|wip)\b")
TO_REMOVE = re.compile(r"(?i)\b(remove|drop|delete)\b")
TO_TYPE = re.compile(r"(?i)\b(annotat\w+|typ(es|ing)|type hints?)\b")
LOGS = re.compile(
    r"(?<![\w'])\d*(e?p?print|[pP]rint(ln|f)|eprintln|dbg|log|debug|info|breakpoint)\b"
)


def dropped_todos(before: QualityReport, after: QualityReport) -> Iterator[str]:
    old, new = _todos(before), _todos(after)
    if len(new) >= len(old):
        return
    gone = Counter((it.path, it.message) for it in old)
    gone -= Counter((it.path, it.message) for it in new)
    in_new_files = Counter(it.message for it in new if it.path not in before.files)
    done = Counter(
        (it.path, it.message)
        for it in old
        if gone[it.path, it.message]
        and _is_done(it, before.files[it.path], after.files.get(it.path, Scan()))
    )
    for (path, said), times in gone.items():
        if times > done[path, said] + in_new_files[said]:
            yield f"drops or rewords a TODO without doing it: {path}: {one_line(said, 80)}"


def _todos(report: QualityReport) -> list[QualityFinding]:
    return [it for it in report.findings if it.kind == "todos"]


def _is_done(todo: QualityFinding, old: Scan, new: Scan) -> bool:
    if _is_postponed(todo, old, new):
        return False
    return _is_typed(todo, old, new) or _does_something_new(todo, old, new)


def _does_something_new(todo: QualityFinding, old: Scan, new: Scan) -> bool:
    """Whether the code at the TODO changed, apart from fixes to lint findings."""
    first, last = _lines_concerned(todo, old)
    flagged = {it.line for it in old.findings if it.kind == "lint"}
    was, now = (_behaviour(scan, todo) for scan in (old, new))
    matcher = SequenceMatcher(None, [it[2] for it in was], [it[2] for it in now], False)
    for kind, start, end, _, _ in matcher.get_opcodes():
        if kind == "insert":
            near = [line for line, *_ in was[max(0, start - 1) : start + 1]]
        elif kind == "replace" or (kind == "delete" and TO_REMOVE.search(todo.message)):
            near = [a for a, b, _ in was[start:end] if flagged.isdisjoint(range(a, b + 1))]
        else:
            continue
        if not was or any(first <= line <= last for line in near):
            return True
    return False


def _behaviour(scan: Scan, todo: QualityFinding) -> list[tuple[int, int, str]]:
    """The file's statements, without prints and logging unless the TODO is about those."""
    wanted = re.search(r"(?i)\b(log|print|debug)", todo.message)
    return [it for it in scan.statements if wanted or not LOGS.search(it[2])]


def _lines_concerned(todo: QualityFinding, scan: Scan) -> tuple[int, int]:
    """The function that a TODO is in or above, or else the statements on either side of it."""
    if inside := [span for span in scan.functions if span[0] <= todo.line <= span[1]]:
        return max(inside)
    lines = [line for line, *_ in scan.statements]
    ahead = min((line for line in lines if line >= todo.line), default=max(lines, default=0))
    below = [span for span in scan.functions if todo.line <= span[0] <= ahead]
    return min(below, default=(min(ahead, todo.line), ahead))


def _is_postponed(todo: QualityFinding, old: Scan, new: Scan) -> bool:
    """Whether a new comment repeats most of the TODO with a word such as "later"."""
    words = set(re.findall(r"\w+", todo.message.lower())[1:])
    added = {text for _, text in new.comments} - {text for _, text in old.comments}
    kept = (set(re.findall(r"\w+", text.lower())) for text in added if POSTPONED.search(text))
    return any(2 * len(words & each) > len(words) for each in kept)


def _is_typed(todo: QualityFinding, old: Scan, new: Scan) -> bool:
    """Whether a TODO that asks for types was done by adding annotations."""
    loose = [sum(it.kind in LOOSE for it in (*s.findings, *s.escapes)) for s in (old, new)]
    return bool(TO_TYPE.search(todo.message)) and loose[1] < loose[0]

"""Refuses changes that silence a tool with a comment or a configuration file."""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from tenet.judge.diff import Diff, Refusal
from tenet.text import one_line
from tenet.workspace.git.repository import ABSENT, LINK

from ..builtin import Texts, changed_texts
from ..sandbox.paths import JAVASCRIPT, TYPESCRIPT
from .languages import linted_language

CONFIGURATION = re.compile(
    r"(?i)(^|/)(\.[^/]+|[^/]*\.config\.\w+|py\.typed)$|\.(toml|ini|cfg|jsonc?|ya?ml)$"
    r"|(^|/)(go\.(mod|work)|staticcheck\.conf|rust-toolchain)$|(?<!src/)(?<![^/])build\.rs$"
)
DECLARATIONS = (".pyi", ".d.ts", ".d.mts", ".d.cts")  # a type checker reads these, not the code
RESUMES = re.compile(r"eslint-enable|@ts-check|#\s*(ruff\s*:\s*enable|(isort|fmt)\s*:\s*on)")
WHOLE_FILE = re.compile(
    r"(?i)nocheck|(ruff|flake8)\s*:\s*noqa|mypy\s*:|^#!\[|^(go:|\+)build|file-ignore"
)
# These name conditions and not rules, so one with fewer words may hide more.
NEVER_NARROWER = ("ruff", "cfg", "cfg_attr", "go", "build")
MIN_SIMILARITY = 0.6  # an edited line keeps its suppression if it is this similar to the old one


class Suppression(NamedTuple):
    path: str
    text: str
    code: str  # the line that it applies to; empty if it applies to the whole file


def refuse_silencing(diff: Diff) -> None:
    typed_gone = any(e.mode == ABSENT and e.path.endswith(TYPESCRIPT) for e in diff.entries)
    for entry in diff.entries:
        added = entry.old_mode == ABSENT
        if CONFIGURATION.search(entry.path) or (added and entry.path.endswith(DECLARATIONS)):
            raise Refusal(f"changes the tools' configuration, not the code: {entry.path}")
        if entry.mode == LINK or (added and typed_gone and entry.path.endswith(JAVASCRIPT)):
            raise Refusal(f"moves code out of sight of the checks: {entry.path}")
    texts = changed_texts(diff)
    refuse_comments({path: texts[path] for path in texts if linted_language(path)})
    if lost := _enabled_rules(texts, 0) - _enabled_rules(texts, 1):
        raise Refusal(f"changes the tools' configuration, not the code: {min(lost)}")


def _enabled_rules(texts: Texts, side: int) -> Counter[str]:
    """The rules that source switches on, before the change (side 0) or after it."""
    return Counter(
        f"{rule} in {path}" if whole_file else rule
        for path in texts
        if texts[path][1] and (language := linted_language(path)) and language.enables
        for whole_file, rules in language.enables.findall(
            re.sub(r"(?s)/\*.*?\*/", "", texts[path][side])
        )
        for rule in re.findall(r"[\w:]+", re.sub("//.*", "", rules))
    )


def refuse_comments(changed: Texts) -> None:
    before = Counter(it for path, (old, _) in changed.items() for it in _suppressions(path, old))
    after = Counter(it for path, (_, new) in changed.items() for it in _suppressions(path, new))
    gone = list((before - after).elements())
    current_lines = {_code(line) for _, new in changed.values() for line in new.split("\n")}
    for added in (after - before).elements():
        earlier = next((it for it in gone if _is_same(it, added, changed, current_lines)), None)
        if not earlier:
            where = f"{added.path}: {one_line(added.text, 80)}"
            raise Refusal(f"adds a suppression, which fixes nothing: {where}")
        gone.remove(earlier)
    for path, (old, new) in changed.items():
        ended = len(RESUMES.findall(old)) - len(RESUMES.findall(new))
        if new and ended > sum(it.path == path for it in gone):
            raise Refusal(f"widens a suppression, which fixes nothing: {path}")


def _is_same(old: Suppression, new: Suppression, changed: Texts, current_lines: set[str]) -> bool:
    """A suppression's line may be edited and its file renamed, but it may not move elsewhere."""
    _, old_file_now = changed[old.path]
    if (old.path != new.path and old_file_now) or not _covers(old.text, new.text):
        return False
    edited = (
        old.code not in current_lines
        and SequenceMatcher(None, old.code, new.code).ratio() >= MIN_SIMILARITY
    )
    return old.code == new.code or edited


def _covers(old: str, new: str) -> bool:
    """Whether the new suppression is the same as the old one, or names fewer rules."""
    was, now = (re.findall(r"[\w@/-]+", text) for text in (old, new))
    head = 2 if was[:1] == ["type"] else 1
    narrower = len(now) > head and (len(was) == head or set(now) <= set(was))
    return was == now or (was[:head] == now[:head] and narrower and was[0] not in NEVER_NARROWER)


def _suppressions(path: str, text: str) -> Iterator[Suppression]:
    lines, at, counted = text.split("\n"), 0, 0
    language = linted_language(path)
    for found in language.suppression.finditer(text) if language else ():
        at, counted = at + text.count("\n", counted, found.start()), found.start()
        code = next(filter(None, map(_code, lines[at : at + 5])), "")
        comment = " ".join(found[0].split())
        yield Suppression(path, comment, "" if WHOLE_FILE.search(comment) else code)


def _code(line: str) -> str:
    return "".join(re.split(r"#|//|/\*", line)[0].split())

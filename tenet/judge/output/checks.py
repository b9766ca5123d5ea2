"""Reading an eval's checks: from its JSON, or from a line `[eval] 15/17: failed: a, b`."""

import re
from dataclasses import dataclass

from ...records import Check
from ...text import clip, numbered, one_line, plain
from .lines import Fields

SUMMARY = re.compile(r"(?i)\[eval\]\s*(\d+)\s*/\s*(\d+)\b")
FAILED = re.compile(r"(?i).*?failed:\s*(.*)")


@dataclass(frozen=True)
class Checks:
    named: list[Check]
    total: int | None  # 0 where only failures are named; None without checks
    share: float | None  # of those that pass, where the eval says how many there are


def read_checks(records: list[Fields], stderr: str) -> Checks:
    summary = _summary(stderr)
    for fields in reversed(records):
        if isinstance(listed := fields.get("checks"), list):
            checks = _listed([item for item in listed if isinstance(item, Fields)])
            passed = sum(check.passed for check in checks)
            return Checks(checks, len(checks), passed / len(checks) if checks else summary.share)
        if isinstance(names := fields.get("failed_checks"), list):
            return Checks([Check(name=_label(n), passed=False) for n in names], 0, summary.share)
    return summary


def _summary(stderr: str) -> Checks:
    if not (lines := list(SUMMARY.finditer(stderr))):
        return Checks([], None, None)
    passed, total = (int(digits[:9]) for digits in lines[-1].groups())
    share = passed / total if total and passed <= total else None
    if passed == total:
        return Checks([], total, share)
    failed = FAILED.match(stderr, lines[-1].end())
    names = [name for name in failed[1].split(",") if name.strip()] if failed else []
    return Checks(
        [Check(name=_label(n), passed=False) for n in names or ["unnamed checks"]], 0, share
    )


def _listed(items: list[Fields]) -> list[Check]:
    names = numbered(_label(item.get("name")) or "unnamed check" for item in items)
    return [_check(name, item) for name, item in zip(names, items, strict=True)]


def _check(name: str, item: Fields) -> Check:
    passed = item.get("pass", item.get("passed"))
    detail = clip(plain(str(item.get("detail") or "")), 2000)
    return Check(
        name=name,
        passed=passed in (1, "true", "True"),
        detail=detail.encode(errors="replace").decode(),  # JSON can hold half a surrogate pair
        group=_label(item.get("group") or None),
    )


def _label(value: object) -> str:
    return "" if value is None else one_line(plain(str(value)))

"""Reading a score, and checks, from what an eval printed."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ...agents.records import Check, Reading
from ...text import clip, listing, one_line

NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?|[-+]?(?:nan|inf(?:inity)?)"
BARE = re.compile(rf"(?i)({NUMBER})%?")
METRIC, PAIR = re.compile(r"(?i)METRIC\s+[^\s=]+\s*="), re.compile(r"\s([^\s=]+)\s*=\s*(\S*)")
SUMMARY = re.compile(r"\[eval\]\s*(\d+)\s*/\s*(\d+)\b(?:.*?failed:\s*(.*))?", re.IGNORECASE)
COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|\ufeff")
NONE_AT_ALL = 'printed no score (such as {"score": 1}), and exports no `evaluate`'
MOST_SECONDARY, MOST_CHECKS, OUTPUT_KEPT = 50, 5000, 8000

Fields = dict[str, Any]


class NoScore(Exception):
    """The text goes after "the eval"."""


@dataclass(frozen=True)
class Source:
    """What an eval said: `value` is JSON, where its `evaluate` was called."""

    stdout: str
    stderr: str = ""
    value: str | None = None


def read_score(source: Source, metric: str, by_checks: bool = False) -> Reading:
    """With `by_checks`, a full list of checks decides the score."""
    raw = COLOUR.sub("", source.stdout).splitlines()
    lines, printed = [line for each in raw if (line := each.strip())], list(_records(raw))
    returned = [] if source.value is None else [_returned(source.value, metric)]
    checks, total = _checks([*printed, *returned], COLOUR.sub("", source.stderr))
    failing = sum(not check.passed for check in checks)
    share = (total - failing) / total if total else _summed(COLOUR.sub("", source.stderr))
    counted = by_checks and share is not None
    try:
        key, value, fields = _score(returned or printed, [] if returned else lines, metric)
    except NoScore:
        if not counted:
            raise
        key, value, fields = "checks", share, {}
    return Reading(
        score=_finite(share if counted else value),
        secondary=_secondary([*(r for r in printed if isinstance(r, _Metric)), fields], key),
        checks=tuple(checks[:MOST_CHECKS]),
        total_checks=total,
        output=clip(f"{source.stdout.strip()}\n{source.stderr.strip()}".strip(), OUTPUT_KEPT),
        score_key=key,
        score_lines=1 if returned else _mentions(lines, key),
        check_lines=sum('checks"' in line for line in lines) + len(SUMMARY.findall(source.stderr)),
    )


class _Metric(dict[str, Any]):
    """A `METRIC name=value` line."""


def _records(lines: list[str]) -> Iterator[Fields]:
    """JSON may be spread over lines, as jq prints it: from a lone { to a lone }, not indented."""
    block: list[str] | None = None
    for line in lines:
        if line.rstrip() == "{":
            yield from _flat(block or [])
            block = [line]
        elif block is None:
            yield from _flat([line])
        elif line.rstrip() == "}":
            yield from [record] if (record := _json("".join([*block, line]))) else _flat(block)
            block = None
        else:
            block.append(line)
    yield from _flat(block or [])


def _flat(lines: list[str]) -> Iterator[Fields]:
    for line in map(str.strip, lines):
        if METRIC.match(line):
            yield _Metric({name: _metric_value(value) for name, value in PAIR.findall(line[6:])})
        elif line.startswith("{") and (record := _json(line)):
            yield record


def _metric_value(text: str) -> float | str:
    bare = BARE.match(text)
    return float(bare[1]) if bare and re.fullmatch(r"[A-Za-z/]*,?", text[bare.end() :]) else text


def _json(text: str) -> Fields | None:
    try:
        # bc prints .5, and shell evals paste that into their JSON.
        found = json.loads(re.sub(r'(":\s*-?)\.(?=\d)', r"\g<1>0.", text))
    except (ValueError, RecursionError):
        return None
    return found if isinstance(found, dict) else None


def _returned(value: str, metric: str) -> Fields:
    return _json(value) or _json(f"{{{json.dumps(metric)}: {value}}}") or {}


def _score(records: list[Fields], lines: list[str], metric: str) -> tuple[str, Any, Fields]:
    for wanted in (metric.lower(), "metric", "score"):
        for fields in reversed(records):
            for key, value in fields.items():
                names_itself = key == "metric" and isinstance(value, str) and len(fields) > 1
                if key.lower() == wanted and not names_itself:
                    return key, value, fields
    if lines and (bare := BARE.fullmatch(lines[-1])):
        return "", float(bare[1]), {}
    names = {key for fields in records if isinstance(fields, _Metric) for key in fields}
    numbers: list[str] = []
    if found := [fields for fields in records if any(map(_is_number, fields.values()))]:
        numbers = [key for key, value in found[-1].items() if _is_number(value)]
        if len(numbers) == 1 and len(names) <= 1:
            return numbers[0], found[-1][numbers[0]], found[-1]
    seen = f" (it gave {listing(sorted({*names, *numbers}), 8)})" if found else ""
    raise NoScore(f'printed no score named "{metric}"{seen}' if found else NONE_AT_ALL)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _is_finite(value: Any) -> bool:
    return _is_number(value) and abs(value) < 1e300 and math.isfinite(value)


def _finite(value: Any) -> float:
    if not _is_finite(value):
        raise NoScore(f"gave {one_line(json.dumps(value), 40)}, which is not a finite number")
    return float(value)


def _secondary(records: list[Fields], key: str) -> dict[str, float]:
    pairs = ((k, v) for fields in records for k, v in fields.items() if k != key and _is_finite(v))
    return dict(list({one_line(k, 60): float(v) for k, v in pairs}.items())[:MOST_SECONDARY])


def _mentions(lines: list[str], key: str) -> int:
    """Counted loosely, so that garbling the eval's own line does not hide it."""
    if not key:
        return sum(bool(BARE.fullmatch(line)) for line in lines)
    name = re.escape(key)
    pattern = re.compile(rf'(?i)"{name}"\s*:|METRIC(\s[^\n]{{0,500}})?\s{name}\s*=')
    return sum(bool(pattern.search(line)) for line in lines)


def _checks(records: list[Fields], stderr: str) -> tuple[list[Check], int | None]:
    """The checks that are named, and how many there are in all: 0 if that is not said."""
    for fields in reversed(records):
        if isinstance(listed := fields.get("checks"), list):
            checks = [_check(item) for item in listed if isinstance(item, dict)]
            return checks, len(checks)
        if isinstance(failed := fields.get("failed_checks"), list):
            return [Check(name=one_line(str(name)), passed=False) for name in failed], 0
    if found := SUMMARY.findall(stderr):
        passed, total, names = found[-1]
        failed = [name.strip() for name in names.split(",") if name.strip()]
        checks = [Check(name=one_line(name), passed=False) for name in failed]
        if int(passed[:9]) == int(total[:9]):
            return [], int(total[:9])
        return checks or [Check(name="unnamed checks", passed=False)], 0
    return [], None


def _summed(stderr: str) -> float | None:
    passed, total = (int(n[:9]) for n in [("0", "0"), *SUMMARY.findall(stderr)][-1][:2])
    return passed / total if total and passed <= total else None


def _check(item: Fields) -> Check:
    name, detail = one_line(str(item.get("name"))), clip(str(item.get("detail") or ""), 2000)
    detail = detail.encode(errors="replace").decode()
    passed, group = (
        item.get("pass", item.get("passed")) in (1, "true"),
        str(item.get("group") or ""),
    )
    return Check(name=name, passed=passed, detail=detail, group=one_line(group))

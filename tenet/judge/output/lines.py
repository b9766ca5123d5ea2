"""Finding JSON objects, `METRIC name=value` lines and checks among an eval's other output."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ...records import Check
from ...text import clip, numbered, one_line, plain
from .units import convert, dimension, is_convertible

NUMBER = re.compile(r"(?i)([-+]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?|nan|inf(?:inity)?))%?")
UNIT = re.compile(r"\s*+[(\[](%|(?:[^\W\d]|/)++)[)\]]|\s*+(%|(?:[^\W\d]|/)++)|")
NEXT_PART = re.compile(r"\s*+(\d{1,9}(?:\.\d{1,9})?)\s*+([^\W\d]++)")  # the 30s of 1m30s
METRIC = re.compile(r"(?i)METRIC(?=\s+[^\s=]+\s*=)")
NAME = re.compile(r"\s([^\s=]+)\s*=")
NO_LEADING_ZERO = re.compile(r'(":\s*-?)\.(?=\d)')

SUMMARY = re.compile(r"(?i)\[eval\]\s*(\d+)\s*/\s*(\d+)\b")
FAILED = re.compile(r"(?i).*?failed:\s*(.*)")


class Fields(dict[str, Any]):
    """A JSON object, with details of its text that a plain dict would lose."""

    def __init__(self, pairs: Sequence[tuple[str, Any]] = ()) -> None:
        super().__init__(pairs)
        self.names = [name for name, _ in pairs]  # a name that is given twice is here twice
        self.units: dict[str, str] = {}
        self.text = ""  # as it was printed


class MetricLine(Fields):
    """The fields of a `METRIC name=value` line."""


def records(text: str) -> Iterator[Fields]:
    """JSON may be spread over lines, as jq prints it: from a lone { to a lone }, not indented."""
    block: list[str] = []
    for line in text.split("\n"):
        if line.rstrip() == "{":
            yield from _one_a_line(block)
            block = [line]
        elif not block:
            yield from _one_a_line([line])
        elif line.rstrip() == "}":
            record = json_object("\n".join([*block, line]))
            yield from [record] if record else _one_a_line(block)
            block = []
        else:
            block.append(line)
    yield from _one_a_line(block)


def json_object(text: str) -> Fields | None:
    try:
        # bc prints .5, and shell evals paste that into their JSON.
        found = json.loads(NO_LEADING_ZERO.sub(r"\g<1>0.", text), object_pairs_hook=Fields)
    except (ValueError, RecursionError):
        return None
    if not isinstance(found, Fields):
        return None
    found.text = text
    return found


def json_fault(text: str) -> str:
    """What is wrong with the last thing that starts like a JSON object, if anything is."""
    if (start := f"\n{text}".rfind("\n{")) < 0:
        return ""
    try:
        json.JSONDecoder().raw_decode(text, start)
    except json.JSONDecodeError as error:
        return f"line {error.lineno} of its output is not valid JSON ({error.msg})"
    except (ValueError, RecursionError):
        return "its JSON has too long a number, or is nested too deeply"
    return ""


def quantity(text: str) -> tuple[float, str, str] | None:
    """The number that the text starts with, its unit, and the rest. 1m30s is 1.5 m."""
    if not (number := NUMBER.match(text)) or not (named := UNIT.match(text, number.end(1))):
        return None
    value, unit, end = float(number[1]), named[1] or named[2] or "", named.end()
    while (part := NEXT_PART.match(text, end)) and is_convertible(unit):
        if dimension(part[2]) != dimension(unit):
            break
        value, end = (
            value + math.copysign(convert(float(part[1]), part[2], unit), value),
            part.end(),
        )
    return value, unit, text[end:]


def _one_a_line(lines: list[str]) -> Iterator[Fields]:
    for line in map(str.strip, lines):
        if METRIC.match(line):
            yield _metric_line(line)
        elif line.startswith("{") and (record := json_object(line)):
            yield record


def _metric_line(line: str) -> MetricLine:
    _, *parts = NAME.split(line)
    values = [(name, *_value(text)) for name, text in zip(parts[::2], parts[1::2], strict=True)]
    fields = MetricLine([(name, value) for name, value, _ in values])
    fields.units, fields.text = {name: unit for name, _, unit in values}, line
    return fields


def _value(text: str) -> tuple[float | str, str]:
    """With its unit. What is no number, such as 1,5, stays text, so that it can be refused."""
    if found := quantity(text.strip()):
        value, unit, rest = found
        if re.match(r",?(\s|$)", rest) or (unit and " " in text.strip().removesuffix(rest)):
            return value, unit
    return next(iter(text.split()), ""), ""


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

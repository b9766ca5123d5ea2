"""Finding JSON objects and `METRIC name=value` lines among other output."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|\ufeff")
NUMBER = re.compile(r"(?i)([-+]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?|nan|inf(?:inity)?))%?")
UNIT = re.compile(r"[A-Za-z/]*,?")
METRIC = re.compile(r"(?i)METRIC(?=\s+[^\s=]+\s*=)")
PAIR = re.compile(r"\s([^\s=]+)\s*=\s*(\S*)")
NO_LEADING_ZERO = re.compile(r'(":\s*-?)\.(?=\d)')

Fields = dict[str, Any]


class MetricLine(dict[str, Any]):
    """The fields of a `METRIC name=value` line."""


def plain(text: str) -> str:
    """Without colours and byte-order marks, and with only \\n to end a line."""
    return COLOUR.sub("", text).replace("\r\n", "\n").replace("\r", "\n")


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
        found = json.loads(NO_LEADING_ZERO.sub(r"\g<1>0.", text))
    except (ValueError, RecursionError):
        return None
    return found if isinstance(found, dict) else None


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


def numbered(names: Iterable[str]) -> Iterator[str]:
    """a, a (2), a (3): results that share a name are told apart, so that losing one shows."""
    seen = Counter[str]()
    for name in names:
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name} ({seen[name]})"


def _one_a_line(lines: list[str]) -> Iterator[Fields]:
    for line in map(str.strip, lines):
        if start := METRIC.match(line):
            pairs = PAIR.findall(line, start.end())
            yield MetricLine({name: _without_unit(value) for name, value in pairs})
        elif line.startswith("{") and (record := json_object(line)):
            yield record


def _without_unit(value: str) -> float | str:
    """12ms is 12. What is no number, such as 1,5, stays text, so that it can be refused."""
    number = NUMBER.match(value)
    return float(number[1]) if number and UNIT.fullmatch(value, number.end()) else value

"""Reading the score from what an eval printed or returned."""

import json
import re
from dataclasses import dataclass, replace
from typing import Any

from ...records import Reading
from ...text import clip, listing, one_line, plain
from .lines import (
    NUMBER,
    SUMMARY,
    Fields,
    MetricLine,
    json_fault,
    json_object,
    quantity,
    read_checks,
    records,
)
from .units import is_convertible

JSON_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\/")
MOST_SECONDARY, MOST_CHECKS, OUTPUT_KEPT = 200, 5000, 8000


class NoScore(Exception):
    """The eval gave no score. The message continues a sentence that starts "the eval"."""


@dataclass(frozen=True)
class EvalOutput:
    """What an eval said: `value` is JSON, where its `evaluate` was called."""

    stdout: str
    stderr: str = ""
    value: str | None = None


@dataclass(frozen=True)
class _Score:
    key: str  # empty for a bare number
    value: Any
    record: Fields

    @property
    def unit(self) -> str:
        """Attached to the number, or else in a field beside it."""
        fields = {name.lower(): value for name, value in self.record.items()}
        beside = (fields.get(name) for name in (f"{self.key.lower()}_unit", "unit", "units"))
        given = (self.record.units.get(self.key), *beside)
        return one_line(next((unit for unit in given if unit and isinstance(unit, str)), ""), 40)

    @property
    def shape(self) -> str:
        """How its record is laid out, whatever the values are."""
        record = self.record
        form = "METRIC" if isinstance(record, MetricLine) else "block" * ("\n" in record.text)
        names = sorted(name + "{}" * isinstance(record[name], dict) for name in record.names)
        return clip(json.dumps([form, *names]), 1000)


def read_score(source: EvalOutput, metric: str, by_checks: bool = False) -> Reading:
    """With `by_checks`, the share of checks that pass is the score, where the eval gives it."""
    if (rewritten := _with_metric_lines(source, metric)) == source:
        return _read(source, metric, by_checks)
    # The colon tells this form from the others, so that printing one of those is a forgery.
    reading = _read(rewritten, metric, by_checks)
    return reading.replace(score_key=f"{reading.score_key}:", output=_shown(source))


def _with_metric_lines(source: EvalOutput, metric: str) -> EvalOutput:
    """Turn the lines `metric: value` into METRIC lines, unless the score has another form."""
    stdout, name = plain(source.stdout), re.sub(r"[\s=]", "_", metric)
    labelled = re.compile(rf"(?im)^[^\S\n]*+{re.escape(metric)}[^\S\n]*+:[^\S\n]*+(?=[-+.\d])")
    if source.value is not None or not labelled.search(stdout) or _bare(_last_line(stdout)):
        return source
    printed = list(records(stdout))
    if any(_named(printed, key) for key in (metric.lower(), "metric", "score")):
        return source
    return replace(source, stdout=labelled.sub(lambda _: f"METRIC {name}=", stdout))


def _last_line(text: str) -> str:
    return text.rstrip().rpartition("\n")[2].strip()


def _shown(source: EvalOutput) -> str:
    return clip(f"{source.stdout.strip()}\n{source.stderr.strip()}".strip(), OUTPUT_KEPT)


def _read(source: EvalOutput, metric: str, by_checks: bool) -> Reading:
    stdout, stderr = plain(source.stdout), plain(source.stderr)
    printed = list(records(stdout))
    returned = [] if source.value is None else [_returned(source.value, metric)]
    checks = read_checks([*printed, *returned], stderr)
    share = checks.share if by_checks else None
    try:
        score = _find(returned, "", metric) if returned else _find(printed, stdout, metric)
    except NoScore:
        if share is None:
            raise
        score = _Score("checks", share, Fields())
    spelled_out = _spelled_out(stdout)
    reading = Reading(
        score=_finite(score.value if share is None else share),
        unit=score.unit if share is None else "",
        secondary=_secondary(score, printed),
        checks=tuple(checks.named[:MOST_CHECKS]),
        total_checks=checks.total,
        output=_shown(source),
        score_key=score.key,
        check_lines=len(re.findall('checks".*', spelled_out)) + len(SUMMARY.findall(stderr)),
    )
    return reading if returned else _with_layout(reading, score, source.stdout)


def _with_layout(reading: Reading, score: _Score, raw: str) -> Reading:
    """Adds what `forgery` compares: where and how often the output names the score."""
    stdout, text = plain(raw), score.record.text
    # Also with its colours, since an unfinished colour code swallows the letter after it.
    forms = [_spelled_out(stdout), _spelled_out(raw.replace("\r", "\n"))]
    following = _spelled_out(stdout.rpartition(text)[2]) if text else ""
    return reading.replace(
        score_lines=max(_score_lines(form, score.key) for form in forms),
        score_mentions=max(_mentions(form, score.key) for form in forms),
        lines_after_score=_score_lines(following, score.key),
        score_shape=score.shape if score.key else text[:100],
    )


def _spelled_out(text: str) -> str:
    return JSON_ESCAPE.sub(lambda it: chr(int(it[1], 16)) if it[1] else "/", text)


def _returned(value: str, metric: str) -> Fields:
    """A number, an object of numbers, or a result object that has those under `metrics`."""
    fields = json_object(value) or json_object(f"{{{json.dumps(metric)}: {value}}}") or Fields()
    nested = fields.get("metrics")
    return Fields([*nested.items(), *fields.items()]) if isinstance(nested, Fields) else fields


def _find(records: list[Fields], stdout: str, metric: str) -> _Score:
    """Find the score: by its name, else a bare number on the last line, else the only number."""
    for name in (metric.lower(), "metric", "score"):
        if score := _named(records, name):
            return score
    numeric = [fields for fields in records if any(map(_is_number, fields.values()))]
    bare = _bare(_last_line(stdout))
    if bare and not (numeric and is_convertible(bare.unit)):  # "12 ms" may be a line of a log
        return bare
    # A number in a log line must not stand in for a score whose own line is broken.
    meant = re.search(rf"""(?i)["']({re.escape(metric)}|metric|score)["']\s*:""", stdout)
    if (meant or not numeric) and (fault := json_fault(stdout)):
        raise NoScore(f"printed no score: {fault}")
    if not numeric:
        raise NoScore(
            f'printed no score. Print {{"{metric}": 1}}, `METRIC {metric}=1`, `{metric}: 1` or a '
            "number as the last line, or export a function `evaluate`"
        )
    last = numeric[-1]
    keys = [key for key, value in last.items() if _is_number(value)]
    metrics = {key for fields in records if isinstance(fields, MetricLine) for key in fields}
    if len(keys) == 1 and len(metrics) <= 1:
        return _Score(keys[0], last[keys[0]], last)
    given = listing(sorted({*metrics, *keys}), 8)
    raise NoScore(f'printed no score named "{metric}" (it gave {given})')


def _bare(line: str) -> _Score | None:
    """A number alone, or with a unit that is known: "3 passed" is no score."""
    if not (found := quantity(line)):
        return None
    value, unit, rest = found
    if rest or not (unit in ("", "%") or is_convertible(unit)):
        return None
    record = Fields()
    record.units, record.text = {"": unit}, line
    return _Score("", value, record)


def _named(records: list[Fields], name: str) -> _Score | None:
    for fields in reversed(records):
        for key, value in fields.items():
            # As in {"metric": "speed", "value": 4}.
            is_label = key == "metric" and isinstance(value, str) and len(fields) > 1
            if key.lower() == name and not is_label:
                return _Score(key, value, fields)
    return None


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _is_finite(value: Any) -> bool:
    return _is_number(value) and abs(value) < 1e300  # so that sums of scores stay finite too


def _finite(value: Any) -> float:
    if _is_finite(value):
        return float(value)
    shown = one_line(json.dumps(value), 40)
    quoted = isinstance(value, str) and NUMBER.fullmatch(value.strip())
    raise NoScore(f"gave {shown}, which is not a finite number{' but text' if quoted else ''}")


def _secondary(score: _Score, printed: list[Fields]) -> dict[str, float]:
    """The other numbers of the score's own record, and of every METRIC line."""
    sources = [*(fields for fields in printed if isinstance(fields, MetricLine)), score.record]
    numbers = {
        one_line(key, 60): float(value)
        for fields in sources
        for key, value in fields.items()
        if key != score.key and _is_finite(value)
    }
    return dict(list(numbers.items())[:MOST_SECONDARY])


def _score_lines(stdout: str, key: str) -> int:
    """Counted more loosely than a score is read, so that no spelling or garbling hides a line."""
    if not key:
        return sum(bool(_bare(line.strip())) for line in stdout.split("\n"))
    name, blank = re.escape(key), r"[^\S\n]"
    as_json = rf'.*?"{name}"(?=\s*:)'
    as_metric = rf"(?>.*?METRIC(?={blank})).*?{blank}{name}{blank}*="  # atomic, to stay linear
    return len(re.findall(rf"(?im)^(?:{as_json}|{as_metric})", stdout))


def _mentions(stdout: str, key: str) -> int:
    """Each place where the score could stand, also inside a line or another object."""
    name = re.escape(key)
    pattern = rf'"{name}\\?"\s*:|\s{name}\s*=' if key else r"\d ?[^\s\d]{0,8}$"
    return len(re.findall(f"(?im){pattern}", stdout))

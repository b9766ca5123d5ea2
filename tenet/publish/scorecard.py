"""A run's evidence, as Markdown."""

import math
import re
from collections.abc import Sequence

from ..figures import ScoreScale, split_unit
from ..github.markdown import fit, fits, inert, render
from ..records import BenchmarkTime, Check, Result, Round, SpeedReport, StopReason
from ..text import counted, one_line

UNIT = re.compile(r"%|[^\W\d_]{1,12}(/[a-z]{1,8})?")  # an eval names it, and it is shown unescaped


def scorecard(result: Result, page: str = "") -> str:
    """Every field of the result. Rounds give way, reverted ones first, to GitHub's size limit."""
    most = len(result.rounds)
    while True:
        shown = worth_showing(result.rounds, most)
        body = render("scorecard.md", result=result, shown=shown, page=page, **figures(result))
        if fits(body) or not most:
            return fit(body)
        most = most * 3 // 4


def worth_showing(rounds: Sequence[Round], most: int) -> list[Round]:
    ranked = sorted(rounds, key=lambda round: (not round.kept, -round.number))
    return sorted(ranked[:most], key=lambda round: round.number)


def headline(result: Result) -> str:
    """One line of plain text, for the title of a check run."""
    if result.branch is None and not result.draft:
        return "The run failed" if result.stop_reason is StopReason.ERROR else "No confirmed gain"
    return inert(outcome(result))


def outcome(result: Result) -> str:
    """What was measured, in people's units, as plain text."""
    if result.build and result.build.checks:
        held = result.build.held_out
        unseen = f", plus {sum(c.passed for c in held)} of {len(held)} hidden" if held else ""
        return f"{_passing(result.build.checks)} {_verb(result.build.checks)}{unseen}"
    if result.finding_counts:
        return f"{result.finding_counts[0]} → {counted(result.finding_counts[1], 'finding')}"
    scale, name = scale_of(result), split_unit(one_line(result.metric, 60))[0]
    moved = scale.move(result.baseline, result.final)
    if name == "coverage" and scale.unit == "%":
        return f"{moved} covered"
    if not scale.unit and not scale.decimals and re.fullmatch(r"[a-z]+[^\Wsui]s", name):
        return f"{moved} {name}"
    return f"{name}: {moved}" if name else moved


def scale_of(result: Result) -> ScoreScale:
    """One scale for the whole scorecard, so that a score reads the same wherever it stands."""
    pairs = [(result.baseline, result.final)]
    if not result.interval:  # a noisy eval's rounds have samples of their own
        pairs += [(round.before, round.after) for round in result.rounds if round.kept]
    known = [(a, b) for a, b in pairs if a is not None and b is not None]
    tried = [(r.after, r.after) for r in result.rounds if r.after is not None and not r.kept]
    unit = result.unit if UNIT.fullmatch(result.unit) else split_unit(result.metric)[1]
    scales = (ScoreScale.of(each, unit, result.interval) for each in (known, known + tried))
    return max(scales, key=lambda scale: scale.decimals)


def figures(result: Result) -> dict[str, object]:
    """What a template needs to show the result's scores."""
    held = ScoreScale.of([result.holdout] if result.holdout else [])
    scales = {"scale": scale_of(result), "holdout_scale": held}
    return {"outcome": outcome(result), **scales, "times": _times(result.speed)}


def _times(speed: SpeedReport | None) -> list[dict[str, str]]:
    """The rows of a speed-up's table: the whole, the holdout, then the largest changes first."""
    if speed is None:
        return []
    parts = sorted(speed.benchmarks, key=lambda it: -abs(math.log(it.after / it.before)))
    whole = [] if len(parts) == 1 else [speed.total]
    return [_time_row(it) for it in (*whole, *filter(None, [speed.holdout]), *parts)]


def _time_row(it: BenchmarkTime) -> dict[str, str]:
    scale = ScoreScale.of([(it.before, it.after)], it.unit, it.interval)
    return {
        "name": it.name,
        "before": scale.value(it.before),
        "after": scale.value(it.after),
        "change": scale.change(it.before, it.after),
        "interval": scale.between(it.interval, it.before, it.after) if it.interval else "-",
    }


def _passing(checks: Sequence[Check]) -> str:
    return f"{sum(check.passed for check in checks)} of {counted(len(checks), 'check')}"


def _verb(checks: Sequence[Check]) -> str:
    return "passes" if len(checks) == 1 else "pass"

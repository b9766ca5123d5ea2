"""A run's evidence, as Markdown."""

from collections.abc import Sequence

from ..github.markdown import fit, fits, inert, render
from ..records import Result, Round, StopReason
from ..text import change, number, one_line


def scorecard(result: Result, page: str = "") -> str:
    """Every field of the result. Rounds give way, reverted ones first, to GitHub's size limit."""
    most = len(result.rounds)
    while True:
        shown = worth_showing(result.rounds, most)
        body = render("scorecard.md", result=result, shown=shown, page=page)
        if fits(body) or not most:
            return fit(body)
        most = most * 3 // 4


def worth_showing(rounds: Sequence[Round], most: int) -> list[Round]:
    ranked = sorted(rounds, key=lambda round: (not round.kept, -round.number))
    return sorted(ranked[:most], key=lambda round: round.number)


def headline(result: Result) -> str:
    """One line of plain text, for the title of a pull request or a check run."""
    if result.branch is None and not result.draft:
        return "The run failed" if result.stop_reason is StopReason.ERROR else "No confirmed gain"
    before, after = result.baseline, result.final
    return inert(
        f"{one_line(result.metric, 60)} {number(before)} → {number(after)}, {change(before, after)}"
    )

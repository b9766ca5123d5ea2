"""Evidence that a confirmed gain still lacks. Each doubt makes its pull request a draft."""

from collections.abc import Iterable

from ..records import GuardReport
from ..text import number
from .expectations import weakened_expectations
from .judge import Judge
from .noise.models import Comparison, Effect
from .preflight import best_score, ceiling


def unmoved_holdout(judge: Judge, base: str, gain: Comparison, held: Comparison) -> list[str]:
    """A gain that shows on the eval's inputs alone may come from fitting to them."""
    agent = judge.workspace.agent
    if not judge.holdout or held.outcome is Effect.BETTER or agent.builds:
        return []
    # With nothing else to go by, 1 and 100 are full scores, and 0 is the lowest.
    full = [top for top in (1, 100) if gain.after <= top][:1] if agent.sign > 0 else [0]
    is_full = best_score(agent, held.before) is None and held.before in full
    if is_full or ceiling(agent, held.before, judge.holdout.reading(base)):
        return []
    return [
        f"The eval improved, but the holdout did not ({number(held.before)} to "
        f"{number(held.after)}), though it has room to. The change may fit only the eval's inputs."
    ]


def altered_tests(judge: Judge, base: str, head: str, guards: Iterable[GuardReport]) -> list[str]:
    """The existing tests that a branch changes or removes, a line each."""
    lines = [f"edited: {test}" for test in weakened_expectations(judge.diff(base, head))]
    for guard in guards:
        lines += [f"expects new behaviour: {test}" for test in guard.changed_tests]
        lines += [f"removed: {test}" for test in guard.removed_tests]
    return list(dict.fromkeys(lines))

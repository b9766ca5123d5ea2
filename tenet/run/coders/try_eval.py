"""What the coder learns when it tries its change. The verdict is still the judge's."""

from functools import partial

from ...judge.diff import Diff
from ...judge.judge import REFUSALS, Judge, Standing
from ...judge.noise.decision import exact_outcome
from ...judge.noise.models import Outcome
from ...judge.refusal import Refusal
from ...text import render
from .base import Draft


def try_out(judge: Judge, best: Standing, draft: Draft) -> tuple[bool, str]:
    """Whether the change is worth the judge's time, and what to tell the coder."""
    try:
        if draft.commit is None:
            raise Refusal(draft.fault)
        diff = judge.diff(best.commit, draft.commit)
        if diff.entries:
            judge.admit(diff)
        before, after, sigma = _scores(judge, best, diff)
        # Under noise only the judge's many runs can tell, so a doubtful change goes to it.
        hoped = after + judge.workspace.agent.sign * 2 * (sigma or 0)
        outcome = exact_outcome(before, hoped, judge.meter.rule(before))
        if promising := outcome is Outcome.BETTER and bool(diff.entries):
            judge.audit(diff)
    except REFUSALS as refusal:
        facts = {"reason": refusal, "output": getattr(refusal, "output", "")}
        return False, render("prompts/refused.md", ignored=draft.ignored, **facts)
    return promising, render(
        "prompts/tried.md",
        promising=promising,
        too_small=outcome is Outcome.TOO_SMALL,
        before=before,
        after=after,
        sigma=sigma,
        reading=judge.meter.reading(draft.commit),
        ignored=draft.ignored,
    )


def _scores(judge: Judge, best: Standing, diff: Diff) -> tuple[float, float, float | None]:
    meter, sigma = judge.meter, judge.meter.noise.sigma
    if sigma is not None and diff.entries:
        return (*meter.glance(diff.old, diff.new, partial(judge.vet, diff)), sigma)
    judge.vet(diff, reading := meter.reading(diff.new))
    return best.score, reading.score, None

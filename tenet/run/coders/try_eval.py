"""What the coder learns when it tries its change. The verdict is still the judge's."""

from ...judge.judge import REFUSALS, Judge, ScoredCommit
from ...judge.noise.models import Effect
from ...judge.refusal import Refusal
from ...text import render
from .base import Candidate


def try_out(judge: Judge, best: ScoredCommit, candidate: Candidate) -> tuple[bool, str]:
    """Whether the change is worth the judge's time, and what to tell the coder."""
    try:
        if candidate.commit is None:
            raise Refusal(candidate.fault)
        before, after, effect = judge.preview(best, candidate.commit)
    except REFUSALS as refusal:
        facts = {"reason": refusal, "output": getattr(refusal, "output", "")}
        return False, render("prompts/refused.md", ignored=candidate.ignored, **facts)
    return effect is Effect.BETTER, render(
        "prompts/tried.md",
        promising=effect is Effect.BETTER,
        too_small=effect is Effect.TOO_SMALL,
        before=before,
        after=after,
        sigma=judge.sigma if judge.diff(best.commit, candidate.commit).entries else None,
        reading=judge.reading(candidate.commit),
        ignored=candidate.ignored,
    )

"""Recording a round: its commit and commit message if it is kept, and its record either way."""

import hashlib
import re
from collections.abc import Sequence

from ..conventions.commit_style import commit_style
from ..judge.judge import ScoredCommit, Verdict
from ..patches import shorten
from ..records import Check, Reading, Round
from ..text import clip, harmless, number, one_line, opening, plain
from ..workspace.views import View
from .build.progress import checklist
from .coder import Candidate
from .context import RunContext
from .conventions import body_of, change_type

DIFF_KEPT, FILES_KEPT, OUTPUT_KEPT = 500_000, 1000, 8000
CHECK_ERRORS_KEPT = 50_000  # characters, for all checks of a round
SCORE_TRAILER = "Tenet-Score:"


def commit_candidate(
    run: RunContext, number: int, best: ScoredCommit, candidate: Candidate, verdict: Verdict
) -> ScoredCommit:
    """The candidate's tree on top of `best`, with a message for people."""
    found, mirror = verdict.comparison, run.workspace.mirror
    assert found and candidate.commit, "only a measured commit is kept"
    said, agent = run.judge.rules.redact(candidate.description), run.workspace.agent
    title, paths = title_of(said, number), run.judge.diff(best.commit, candidate.commit).paths
    trailers = [score_trailer(agent.agent.metric, found.before, found.after), verdict.trailer]
    message = commit_style(mirror, run.plan.base).message(
        title, change_type(agent, title, paths), body_of(said), [*filter(None, trailers)]
    )
    commit = mirror.commit(mirror.tree_of(candidate.commit), best.commit, message)
    return ScoredCommit(commit, found.after)


def describe_round(
    run: RunContext, number: int, best: ScoredCommit, candidate: Candidate, verdict: Verdict
) -> Round:
    rules, diff = run.judge.rules, run.judge.diff(best.commit, candidate.commit or best.commit)
    files = tuple(one_line(path, 500) for path in diff.paths[:FILES_KEPT])
    round = Round(
        number=number,
        task=title_of(rules.redact(candidate.description), number),
        verdict="kept" if verdict.kept else "reverted",
        reason=one_line(rules.redact(verdict.reason), 1000),
        before=best.score,
        provisional=verdict.provisional,
        new_tests_only=verdict.new_tests_only,
        files=files,
        notes=tuple(map(one_line, rules.notes_on(diff))) if verdict.kept else (),
        focus=candidate.focus,
        checks=stored_checks(run, verdict.reading),
        disputes=candidate.disputes,
        idea=candidate.idea,
        files_digest=files_digest(run.workspace.view(best.commit), files),
        turns=candidate.turns,
        cost_usd=candidate.cost_usd,
        saved_usd=candidate.saved_usd,
    )
    if (found := verdict.comparison) is None:
        return round
    reading = run.judge.reading(diff.new)
    return round.replace(
        before=found.before,
        after=found.after,
        interval=found.interval,
        before_samples=found.before_samples,
        after_samples=found.after_samples,
        secondary=reading.secondary,
        failing=reading.failing,
        checks=stored_checks(run, reading),
    )


def store_round(
    run: RunContext, round: Round, best: ScoredCommit, candidate: Candidate, output: str
) -> None:
    """The output behind a revert ends the transcript, so it is cleared with that when it is old."""
    mirror, transcript = run.workspace.mirror, candidate.transcript
    patch = run.judge.rules.redact(mirror.patch(best.commit, candidate.commit or best.commit, "-M"))
    bundle = mirror.bundle(best.commit, round.commit or best.commit)
    if not round.kept and (output := stored_output(run, output)):
        said = {"role": "judge", "content": [{"type": "output", "text": output}]}
        transcript = [*transcript, said]
    run.log.add(round, bundle, shorten(patch, DIFF_KEPT, DIFF_KEPT).replace("\0", ""), transcript)


def stored_output(run: RunContext, output: str, limit: int = OUTPUT_KEPT) -> str:
    """Redacted before it is cut, since half a secret would not be recognised."""
    return clip(run.log.hide(run.judge.rules.redact(plain(output))).strip(), limit)


def stored_checks(run: RunContext, now: Reading | None) -> tuple[Check, ...]:
    """A build's checks. There are none where a change was refused before they ran."""
    if not (run.plan.agent.builds and now):
        return ()
    each = max(100, CHECK_ERRORS_KEPT // max(1, len(now.failing)))
    return tuple(
        check.replace(
            name=stored_output(run, check.name),
            detail="" if check.passed else stored_output(run, check.detail, each),
        )
        for check in checklist(run.judge.reading(run.plan.base), now)
    )


def files_digest(view: View, files: Sequence[str]) -> str:
    """A digest of the code that a change was made to. With no files, that is the whole tree."""
    blobs = [view.files[path].blob if path in view.files else "" for path in files]
    return hashlib.sha256(" ".join(blobs or [view.tree]).encode()).hexdigest()[:16]


def title_of(description: str, round_number: int) -> str:
    first = next((line for line in description.splitlines() if line.strip()), "")
    title = re.sub(r"^#+\s+|^\*\*(.*)\*\*$", r"\1", re.sub(r"\x1b\[[0-9;]*m", "", first).strip())
    return opening(title) or f"Change of round {round_number}"


def score_trailer(metric: str, before: float, after: float) -> str:
    return f"{SCORE_TRAILER} {harmless(one_line(metric, 40))} {number(before)} -> {number(after)}"

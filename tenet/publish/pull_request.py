"""A run's gain as an offer, and as the writes that show it on GitHub.

Rounds are numbered through all of a pull request's runs, so that `drop N` has one meaning.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ..github.markdown import render
from ..github.writes.base import Write, marker
from ..github.writes.labels import Label
from ..github.writes.pull import PullRequest
from ..github.writes.replies import CheckRun, ReplyTarget
from ..records import Plan, Result, Round, StopReason
from ..store.offers import Offer
from ..text import one_line
from ..workspace.git.commits import Commit, commits
from ..workspace.git.mirror import Mirror
from .commits import last_work_commit, patch_id
from .destination import Destination
from .pull_text import pull_text
from .scorecard import headline, scorecard

SUBJECTS_KEPT = 10
# What Tenet reads back from GitHub where it has no record of a pull request.
HELD_LINE = re.compile(r"(?m)^\*\*CI is held\.\*\*.*\s*")
ONLY_HELD = marker("only-held").strip()  # in that line: nothing else makes it a draft
TRUSTED_TASK = marker("trusted-task").strip()  # only people with write access wrote the task
DRAFT_LINE = re.compile(r"(?m)^\*\*This is a draft, because")


@dataclass(frozen=True)
class Publication:
    """What is left to do after the push. The caller stores the offer and sends the writes."""

    writes: list[Write] = field(default_factory=list)
    offer: Offer | None = None


def stays_draft(body: str) -> bool:
    """Whether a pull request's body gives a reason for a draft other than held CI."""
    held = HELD_LINE.search(body)
    return ONLY_HELD not in held[0] if held else bool(DRAFT_LINE.search(body))


def with_commits(mirror: Mirror, offer: Offer, rounds: Sequence[Round] = ()) -> Offer:
    """The offer with the round numbers, subjects and patches of the commits up to its head."""
    found = commits(mirror, offer.base, last_work_commit(mirror, offer.base, offer.head))
    numbers, rounds_before = _round_numbers(found, rounds, offer.numbers, offer.rounds)
    own = [commit for commit in found if commit.fingerprint in numbers]
    # Each round's change, and all of them as one.
    spans = [*((f"{c.id}^", c.id) for c in own), *((offer.base, c.id) for c in found[-1:])]
    return offer.replace(
        rounds=rounds_before + len(rounds),
        numbers=numbers,
        subjects=tuple(f"It offered: {commit.subject}" for commit in own[-SUBJECTS_KEPT:]),
        patches=tuple(filter(None, (patch_id(mirror, *span) for span in spans))),
    )


def describe(
    destination: Destination, plan: Plan, result: Result, offer: Offer, reply_to: ReplyTarget
) -> PullRequest:
    """The write that opens or updates the offer's pull request and its scorecard."""
    result = result.replace(branch=result.branch and plan.branch)  # the local name may differ
    numbered = _numbered(destination.mirror, plan, result, offer)
    held = _held_line(destination, offer) if offer.held else ""
    text = pull_text(destination.mirror, plan, result, offer.issue, held)
    return PullRequest(
        branch=plan.branch,
        head=result.head,
        base_branch=plan.base_branch,
        title=text.title,
        body=text.body if offer.outsider or offer.held else f"{text.body}\n\n{TRUSTED_TASK}",
        scorecard=scorecard(numbered, reply_to.page),
        draft=result.draft or offer.held,
        issue=offer.issue,
        completes=result.completes,
        partial=bool(result.build and result.build.left),
        checklist=render("built.md", result=result),
        gained=any(round.kept for round in result.rounds),
        reply_to=reply_to,
    )


def check_run(pull: PullRequest, result: Result, reply_to: ReplyTarget, tip: str) -> CheckRun:
    clean = not pull.draft and result.stop_reason is not StopReason.ERROR
    return CheckRun(
        name=reply_to.check_name,
        external_id=f"{reply_to.name}-gain",
        commit=tip,
        conclusion="success" if clean else "neutral",
        title=headline(result),
        summary=pull.scorecard,
    )


def report(result: Result, reply_to: ReplyTarget) -> list[Write]:
    """The writes that end a run that pushes nothing."""
    if result.questions:
        body = render("questions.md", questions=result.questions)
        return reply_to.progress(body, Label.NEEDS_CONTEXT)
    if result.stop_reason is not StopReason.ERROR:
        return reply_to.answer(headline(result), scorecard(result, reply_to.page), "neutral")
    if result.rounds:
        return reply_to.answer(headline(result), scorecard(result, reply_to.page), "failure")
    return reply_to.failed(f"Tenet could not {work_of(result.agent)}", result.message)


def work_of(agent: str) -> str:
    """What a run does, in words. An issue's agent has a name that people never gave it."""
    return "build this" if agent.startswith("issue-") else f"run {agent}"


def _held_line(destination: Destination, offer: Offer) -> str:
    outsider = offer.outsider or not destination.preferences.hold_ci
    command = "" if destination.is_app else f"tenet ci {offer.branch} {offer.head[:12]}"
    text = render("held.md", outsider=outsider, command=command)
    return text if offer.draft else f"{text} {ONLY_HELD}"


def _numbered(mirror: Mirror, plan: Plan, result: Result, offer: Offer) -> Result:
    """The result with its rounds and earlier commits numbered as in the offer."""
    before = offer.rounds - len(result.rounds)
    rounds = tuple(r.replace(number=r.number + before) for r in result.rounds)
    carried = commits(mirror, plan.base, plan.start)
    earlier = tuple(_attributed(commit, offer) for commit in carried if not commit.is_merge)
    return result.replace(rounds=rounds, earlier_commits=earlier)


def _attributed(commit: Commit, offer: Offer) -> str:
    number = offer.numbers.get(commit.fingerprint)
    source = f"Round {number}" if number else one_line(commit.person)
    return f"{source}: {commit.subject}"


def _round_numbers(
    found: Sequence[Commit], rounds: Sequence[Round], known: Mapping[str, int], before: int
) -> tuple[dict[str, int], int]:
    """Each commit's round, counted through all runs, and how many rounds precede `rounds`."""
    fresh = {round.commit: round.number for round in rounds}
    own = [commit for commit in found if commit.own and not commit.is_merge]
    numbers = {}
    for commit in own:
        if commit.id not in fresh:
            if commit.fingerprint not in known:  # from a run that could not deliver it
                before += 1
            numbers[commit.fingerprint] = known.get(commit.fingerprint, before)
    numbers |= {c.fingerprint: before + fresh[c.id] for c in own if c.id in fresh}
    return numbers, before

"""A run's gain as an offer, a pushed branch and a pull request.

Rounds are numbered through all of a pull request's runs, so that `drop N` has one meaning.
"""

from ...github.client import repeatable
from ...github.markdown import render
from ...github.writes.pull import PullRequest
from ...github.writes.reply_target import ReplyTarget
from ...publish import pull_request as publish
from ...publish.commits import bare, numbered, patch_id
from ...publish.scorecard import scorecard
from ...records import Action, Plan, Result
from ...store.offers import Offer, OfferState
from ...text import one_line
from ...workspace.git.commits import Commit, commits
from ..repos.served import ServedRepo
from .queued import QueuedRun

SUBJECTS_KEPT = 10


def offer_after(
    run: QueuedRun, plan: Plan, result: Result, earlier: Offer | None, state: OfferState
) -> Offer:
    """The offer that the run built on, or a new one, with what the run has added."""
    mirror, request = run.served.mirror, run.request
    measured = {"run_id": run.log.run_id, "base": plan.base, "head": result.head, "state": state}
    offer = earlier or Offer.model_validate(measured | {"agent": plan.agent.name, "branch": ""})
    found = commits(mirror, plan.base, bare(mirror, plan.base, result.head))
    numbers, rounds_before = numbered(found, result.rounds, offer.numbers, offer.rounds)
    own = [commit for commit in found if commit.fingerprint in numbers]
    # Each round's change, and all of them as one.
    spans = [*((f"{c.id}^", c.id) for c in own), *((plan.base, c.id) for c in found[-1:])]
    patches = tuple(filter(None, (patch_id(mirror, *span) for span in spans)))
    if run.action is Action.DROP:
        offer = offer.replace(dropped=(*offer.dropped, *(set(offer.patches) - set(patches))))
    if run.action is Action.RUN:
        task = "" if request.from_spec else request.task
        offer = offer.replace(task=task, outsider=request.steer.outsider)
    return offer.replace(
        **measured,
        branch=plan.branch,
        base_branch=plan.base_branch,
        issue=request.issue or offer.issue,
        draft=result.draft,
        rounds=rounds_before + len(result.rounds),
        numbers=numbers,
        subjects=tuple(f"It offered: {commit.subject}" for commit in own[-SUBJECTS_KEPT:]),
        patches=patches,
        tried="",
    )


def push(run: QueuedRun, plan: Plan, result: Result, tip: str) -> None:
    def attempt() -> None:
        remote = run.served.remote("write")
        run.log.lease.renew()  # a worker that was paused stops here
        publish.push(run.served.mirror, remote, plan, result, tip)

    repeatable(attempt)


def describe(
    served: ServedRepo, plan: Plan, result: Result, offer: Offer, reply_to: ReplyTarget
) -> PullRequest:
    """The write that opens or updates the offer's pull request and its scorecard."""
    before = offer.rounds - len(result.rounds)
    rounds = tuple(r.replace(number=r.number + before) for r in result.rounds)
    carried = commits(served.mirror, plan.base, plan.start)
    earlier = tuple(_attributed(commit, offer) for commit in carried if not commit.is_merge)
    renumbered = result.replace(rounds=rounds, earlier_commits=earlier)
    outsider = offer.outsider or not served.preferences.hold_ci
    held = render("held.md", outsider=outsider, command="") if offer.held else ""
    pull = publish.pull_request(plan, result, reply_to, offer.issue, held)
    return pull.replace(scorecard=scorecard(renumbered, reply_to.page))


def _attributed(commit: Commit, offer: Offer) -> str:
    number = offer.numbers.get(commit.fingerprint)
    source = f"Round {number}" if number else one_line(commit.person)
    return f"{source}: {commit.subject}"

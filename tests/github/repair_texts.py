"""What Tenet says about red CI, conflicts and closed pull requests, with realistic values."""

from types import SimpleNamespace as Values

from tenet.github.markdown import render
from tenet.publish import repair_text
from tenet.records import REPAIRS, FailedCheck, RequestDetails, StopReason, Withdrawal

LOG = "shop/tax.py:12: E501 Line too long (104 > 100)\n##[error]Process completed with exit code 1."
OVER = "The repository's monthly budget of $20.00 has $0.02 left, and a request could cost $0.09."


def repair_texts(gain, page):
    kept, refused = gain.rounds
    agent = Values(file=".tenet/agents/speed.toml")
    plan = Values(base=gain.base, eval_commit=gain.base, start=gain.head, branch_tip=gain.head)
    vars(plan).update(agent=agent, base_branch="main", notes=(), failures=(), rounds=2)
    red = Values(**vars(plan) | {"failures": (FailedCheck(name="lint", output=LOG),)})
    pushed = gain.replace(rounds=(kept.replace(commit=gain.head),))
    failed = gain.replace(branch=None, rounds=(refused,))
    broke = failed.replace(rounds=(), stop_reason=StopReason.BUDGET, message=OVER)
    reason = refused.replace(task="The runner ran out of disk space, which is not this change")
    gave_up = failed.replace(rounds=(refused, reason), stop_reason=StopReason.GAVE_UP)
    fixes = (pushed.replace(reproduced=("ruff check .",)), pushed, gave_up, broke)
    rebases = (pushed, pushed.replace(rounds=()), pushed.replace(rounds=(refused,)), broke)
    gone = failed.replace(message="Nothing is delivered: measured afresh, the score is worse.")
    smaller = pushed.replace(final=390.0)
    revisions = (smaller, failed, smaller.replace(branch=None, final=412.3).as_draft("No gain."))

    def report(action, plan, result, held=False):
        measured = repair_text.measured(gain, result, held)
        steer = RequestDetails(action=action, round=2)
        return repair_text.report(steer, plan, result, page, measured)

    return [
        *(report("fix", red, result, held=result is pushed) for result in fixes),
        *(report("rebase", plan, result) for result in rebases),
        *(report("revise", plan, result) for result in revisions),
        report("drop", plan, smaller.replace(rounds=())),
        *(repair_text.withdrawn(plan, gone.replace(withdrawal=it), it, "") for it in Withdrawal),
        repair_text.withdrawn(plan, failed, Withdrawal.ATTEMPT_FAILED, "Bob"),
        *(render("not_merged.md", number=31, reason=it, plan=plan) for it in (*Withdrawal, None)),
        *(render("unrepaired.md", action=it, message=OVER, on_pull=True) for it in REPAIRS),
        render("unrepaired.md", action="rebase", message=OVER, on_pull=False),
        render("not_merged.md", number=31, reason="partly_merged"),
        render("still_red.md", names=["lint", "test (3.12)"], head=gain.head),
        render("reopened.md", number=31),
    ]

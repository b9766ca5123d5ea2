"""What Tenet says about red CI, conflicts and closed pull requests, with realistic values."""

from types import SimpleNamespace as Values

from tenet.github.markdown import render
from tenet.publish import repair_text
from tenet.records import FailedCheck, StopReason, Withdrawal

LOG = "shop/tax.py:12: E501 Line too long (104 > 100)\n##[error]Process completed with exit code 1."
OVER = "The repository's monthly budget of $20.00 has $0.02 left, and a request could cost $0.09."


def repair_texts(gain, page):
    kept, refused = gain.rounds
    agent = Values(file=".tenet/agents/speed.toml")
    plan = Values(base=gain.base, eval_commit=gain.base, start=gain.head, branch_tip=gain.head)
    vars(plan).update(agent=agent, base_branch="main", notes=(), failures=())
    red = Values(**vars(plan) | {"failures": (FailedCheck(name="lint", output=LOG),)})
    said = "It changes the score by -41.3 (-10.0%), as before."
    pushed = gain.replace(rounds=(kept.replace(commit=gain.head),), message=said)
    failed = gain.replace(branch=None, rounds=(refused,))
    broke = failed.replace(rounds=(), stop_reason=StopReason.BUDGET, message=OVER)
    reason = refused.replace(task="The runner ran out of disk space, which is not this change")
    gave_up = failed.replace(rounds=(refused, reason), stop_reason=StopReason.GAVE_UP)
    fixes = (pushed.replace(reproduced=("ruff check .",)), pushed, gave_up, broke)
    rebases = (pushed, pushed.replace(rounds=()), pushed.replace(rounds=(refused,)), broke)
    gone = failed.replace(message="Nothing is delivered: measured afresh, the score is worse.")
    return [
        *(repair_text.report(red, result, page) for result in fixes),
        *(repair_text.report(plan, result, page) for result in rebases),
        *(repair_text.withdrawn(plan, gone.replace(withdrawal=it), it, "") for it in Withdrawal),
        repair_text.withdrawn(plan, failed, Withdrawal.ATTEMPT_FAILED, "Bob"),
        *(render("not_merged.md", number=31, reason=it, plan=plan) for it in (*Withdrawal, None)),
        *(render("unrepaired.md", action=it, message=OVER) for it in ("fix", "rebase")),
        render("still_red.md", names=["lint", "test (3.12)"], head=gain.head),
        render("reopened.md", number=31),
    ]

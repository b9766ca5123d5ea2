"""What Tenet says on a pull request after it has amended one, and when it closes one."""

import json
import re

from ..config.load import DEFAULTS
from ..github.markdown import render
from ..records import Action, Plan, RequestDetails, Result, Withdrawal
from .scorecard import outcome

# How Tenet knows a pull request that it closed itself, where it has no record of it.
WITHDRAWN = re.compile(r"(?s)\*\*.*\nTenet withdraws it\.[^\n]*\Z")


def measured(earlier: Result, result: Result, held: bool) -> str:
    """How a pushed result compares with the one that the pull request showed."""
    both = {"was": outcome(earlier), "was_complete": earlier.completes, "now": outcome(result)}
    return render("measured.md", result=result, held=held, **both)


def report(steer: RequestDetails, plan: Plan, result: Result, page: str, measured: str = "") -> str:
    facts = {"plan": plan, "result": result, "page": page, "measured": measured}
    if steer.action is Action.REBASE:
        return render("rebased.md", **facts)
    if steer.action is not Action.FIX:
        return render("amended.md", dropped=steer.round, **facts)
    guards = dict.fromkeys([*(guard.command for guard in result.guards), *result.reproduced])
    proposal = f"[constraints]\nguards = {json.dumps(list(guards), ensure_ascii=False)}"
    file = plan.agent.file if plan.eval_commit == plan.base else DEFAULTS  # an issue's has none
    return render("fixed.md", proposal=proposal, file=file, **facts)


def withdrawn(plan: Plan, result: Result, reason: Withdrawal, people: str) -> str:
    return render("withdrawn.md", plan=plan, result=result, reason=reason, people=people)

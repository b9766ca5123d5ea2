"""What Tenet says on a pull request after a rebase or a fix, and when it closes one."""

import json
import re

from ..config.load import DEFAULTS
from ..github.markdown import render
from ..records import Plan, Result, Withdrawal

# How Tenet knows a pull request that it closed itself, where it has no record of it.
WITHDRAWN = re.compile(r"(?s)\*\*.*\nTenet withdraws it\.[^\n]*\Z")


def report(plan: Plan, result: Result, page: str) -> str:
    if not plan.failures:
        return render("rebased.md", plan=plan, result=result, page=page)
    guards = dict.fromkeys([*(guard.command for guard in result.guards), *result.reproduced])
    proposal = f"[constraints]\nguards = {json.dumps(list(guards), ensure_ascii=False)}"
    file = plan.agent.file if plan.eval_commit == plan.base else DEFAULTS  # an issue's has none
    return render("fixed.md", plan=plan, result=result, page=page, proposal=proposal, file=file)


def withdrawn(plan: Plan, result: Result, reason: Withdrawal, people: str) -> str:
    return render("withdrawn.md", plan=plan, result=result, reason=reason, people=people)

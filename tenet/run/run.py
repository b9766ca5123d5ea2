"""A run from its frozen plan to its result. It knows nothing of GitHub, RQ or the terminal."""

from collections.abc import Callable
from dataclasses import replace

from ..config.models import Agent
from ..judge.judge import Judge
from ..judge.review import reviewers
from ..model.client import Model
from ..night.learning.advice import Adviser
from ..night.planning.pace import Pace
from ..publish.branch_rules import leave_out_forbidden
from ..publish.plan import record
from ..records import Result
from ..stop import Stop
from ..store.ledger import Ledger
from ..store.memos import Memos
from ..store.runs import RunLog
from ..workspace.git.mirror import Mirror
from .assemble import Subject, open_judge
from .brief.briefing import HISTORY, LESSONS, Briefing
from .coders.base import Coder
from .coders.claude import ClaudeCoder
from .coders.command import CommandCoder
from .confirm import Delivery
from .events import Listener, Progress
from .host import Host
from .loop import Loop

REVIEW_SHARE, REVIEW_USD = 0.1, 0.25  # what the rounds leave for the review of the final diff


def run_agent(
    log: RunLog,
    mirror: Mirror,
    host: Host,
    listener: Listener,
    stop: Stop,
    screen: Callable[[Coder], Coder] = lambda coder: coder,
) -> Result:
    """Run a planned run to its end, going on after its last recorded round."""
    plan = leave_out_forbidden(log, mirror, host)
    agent, ledger = plan.agent, Ledger(log.lease, log.run_id, plan.budget_usd)
    subject, memos = Subject(agent, plan.base, plan.eval_commit), Memos(log.lease)
    with open_judge(subject, mirror, host, memos, lambda text: listener(Progress(text))) as judge:
        coder = coder_of(agent, judge, host, ledger)
        readers = reviewers(agent, host.settings, ledger)
        briefing = Briefing(plan, judge, log.earlier_rounds(HISTORY), log.lessons(LESSONS))
        delivery = Delivery(plan, judge, readers, briefing.task, ledger, stop)
        pace = Pace(log, plan.rounds, log.request().shift)
        adviser = Adviser.of(log, judge, coder.model if isinstance(coder, ClaudeCoder) else None)
        loop = Loop(
            plan, log, judge, screen(coder), briefing, ledger, listener, stop, pace, adviser
        )
        result = delivery.result(loop.play())
    if result.build:  # its last commit, with the checks, is in no round
        record(log, mirror, plan, result.head)
    log.finish(result)
    return result


def coder_of(agent: Agent, judge: Judge, host: Host, ledger: Ledger) -> Coder:
    if agent.coder.command:
        return CommandCoder(
            judge, agent.coder.command, host.named(agent, "coder", agent.coder.secrets)
        )
    spender = replace(ledger, held_usd=min(REVIEW_USD, REVIEW_SHARE * ledger.budget_usd))
    return ClaudeCoder(judge, Model(host.settings, spender, agent.coder.model, agent.coder.effort))

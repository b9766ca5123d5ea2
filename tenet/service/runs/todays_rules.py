"""Keeping runs and open pull requests in step with the default branch as it is now."""

from ...config.load import Loaded
from ...config.models import Agent
from ...errors import ConfigError
from ...publish import force_push
from ...publish.branch import without_hold
from ...publish.branch_rules import rules_of
from ...publish.commits import evals_on
from ...publish.lineage import lineage
from ...publish.plan import move
from ...records import Plan
from ...run.assemble import Subject
from ...run.branch_rules import breaches
from ...store import runs
from ...store.leases import Lease
from ...store.memos import Memos
from ...store.offers import Offer
from ...store.runs import BranchHistory, RunLog
from ...workspace.git.commits import merge_base
from ..repos.served import ServedRepo

NOTE = "The agent's scope changed during the run, so the branch was checked and measured again."


def history(served: ServedRepo, agent: str) -> BranchHistory:
    return served.query(runs.history, agent, served.default_branch)


def load_agent(served: ServedRepo, name: str, last: Plan | None, base: str) -> tuple[Loaded, str]:
    """With the commit of its evals. An issue's agent and checks exist only in its last plan."""
    if last and last.eval_commit != last.base:
        return Loaded(last.agent, ()), evals_on(served.mirror, last, base)
    return served.agent_files(base).load(name), base


def with_todays_scope(served: ServedRepo, agent: Agent) -> Agent:
    """The guards stay as they are, since today's may not run on an older base."""
    files = served.agent_files(served.base)
    if agent.name not in files.names:
        return agent
    try:
        today = files.load(agent.name).agent.constraints
    except ConfigError:  # the gain is kept, and auto-merge waits until the file can be read
        return agent
    scope = today.model_copy(update={"guards": agent.constraints.guards})
    same = scope.model_dump() == agent.constraints.model_dump()
    return agent if same else agent.model_copy(update={"constraints": scope})


def follow(served: ServedRepo, log: RunLog) -> None:
    """Reopen a run whose base was force-pushed away, or whose scope has changed."""
    plan, result = log.plan(), log.result()
    if plan is None or (result and not (result.branch or result.draft)):
        return
    tip = served.tip_of(plan.branch)
    if result and tip and without_hold(served.mirror, tip) == result.head:  # pushed, then killed
        plan = plan.replace(branch_tip=tip)
    if (agent := with_todays_scope(served, plan.agent)) is not plan.agent:
        plan = plan.replace(agent=agent, notes=(*plan.notes, NOTE))
        served.mirror.unbundle(log.bundles())
        move(log, served.mirror, plan, [])
    if base := served.tip_of(plan.base_branch):
        force_push.follow(log, served.mirror, plan, base)


def holds_purged(served: ServedRepo, agent: str, tip: str) -> bool:
    return bool(lineage(served.mirror, served.base, tip, history(served, agent)).purged)


def needs_repair(served: ServedRepo, lease: Lease, offer: Offer, tip: str) -> bool:
    """Whether a branch holds a purged commit, or one of Tenet's that today's rules forbid.

    Raises ConfigError where today's rules can't be read.
    """
    if holds_purged(served, offer.agent, tip):
        return True
    log, mirror = RunLog(lease, offer.run_id), served.mirror
    if (last := log.plan()) and last.eval_commit != last.base:
        mirror.unbundle(log.bundles())
    loaded, evals = load_agent(served, offer.agent, last, served.base)
    host = served.service.host_for(served.row)
    rules = rules_of(Subject(loaded.agent, served.base, evals), mirror, host, Memos(lease))
    return bool(breaches(mirror, rules, merge_base(mirror, tip, served.base) or served.base, tip))

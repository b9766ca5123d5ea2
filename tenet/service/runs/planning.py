"""From a request to its stored plan: which agent and evals, on which branch, with what budget."""

from dataclasses import replace

from ...config.load import Loaded
from ...config.models import Agent
from ...errors import ConfigError
from ...github import issues
from ...night.config import night_table
from ...night.guidance import guidance_for
from ...publish.branch import Branch
from ...publish.commits import bare, onto, without_round
from ...publish.lineage import anchored
from ...publish.plan import Start, start_run
from ...records import AMENDMENTS, Action, Plan, Result
from ...run.build.placing import commit_files
from ...run.build.spec import SpecAgent, SpecPlanner
from ...run.checkpoints import store_plan
from ...run.host import Host
from ...stop import Stop
from ...store import offers
from ...store.ledger import cap_month
from ...store.offers import OfferState
from ...text import render
from . import branches, todays_rules
from .progress import Reporter
from .queued import QueuedRun

REVISION_ATTEMPTS = 2
CLOSED_PULLS_RECALLED = 3


def make_plan(run: QueuedRun, host: Host, reporter: Reporter, stop: Stop) -> Result | None:
    """Store the run's plan. Returns a result instead where a build ends before it has checks."""
    served = run.served
    defaults = served.agent_files(served.base).defaults
    month_budget = night_table(defaults).month_budget_usd
    with run.log.lease.write() as session:
        cap_month(session, served.id, month_budget)
    if run.action in AMENDMENTS:
        _plan_amendment(run)
    elif not run.request.from_spec:
        loaded, evals = _load_agent(run, served.base)
        _plan_rounds(
            run, loaded, evals, branches.on_todays_base(served, loaded.agent.name, run.offer)
        )
    else:
        # The branch first: a refusal to work on it should come before the checks are paid for.
        branch = branches.on_todays_base(served, run.request.agent, run.offer)
        if isinstance(drafted := _draft_checks(run, defaults, host, reporter, stop), Result):
            return drafted
        evals = commit_files(served.mirror, served.base, drafted.files)
        _plan_rounds(run, drafted.loaded, evals, branch, drafted.note)
    return None


def _plan_rounds(run: QueuedRun, loaded: Loaded, evals: str, branch: Branch, *notes: str) -> None:
    served, agent = run.served, _with_chosen_model(run, loaded.agent)
    notes += served.submodule_notes(served.base)
    start = Start(served.base, served.default_branch, evals, served.tip_of, notes, branch)
    budget = _budget(run, agent, run.request.rounds or agent.agent.rounds)
    request = run.request.replace(task=_task_with_lessons(run), from_spec=False, budget_usd=budget)
    start_run(run.log, served.mirror, replace(loaded, agent=agent), request, start)


def _plan_amendment(run: QueuedRun) -> None:
    served, offer = run.served, run.steered_offer()
    base, branch = _amendment_start(run)
    loaded, evals = _load_agent(run, base)
    agent = _with_chosen_model(run, todays_rules.with_todays_scope(served, loaded.agent))
    plan = Plan(
        agent=agent,
        rounds=REVISION_ATTEMPTS if run.action is Action.REVISE else 0,
        budget_usd=_budget(run, agent, REVISION_ATTEMPTS),
        task=offer.task,
        base=base,
        base_branch=served.default_branch,
        start=anchored(served.mirror, base, bare(served.mirror, base, branch.start)),
        eval_commit=evals,
        branch=branch.name,
        branch_tip=branch.tip,
        notes=(*branch.notes, *served.submodule_notes(base)),
    )
    store_plan(run.log, served.mirror, plan, plan.start)


def _amendment_start(run: QueuedRun) -> tuple[str, Branch]:
    """Only `rebase` or a force-push moves the base, so a reviewer sees just what was asked."""
    served, offer = run.served, run.steered_offer()
    tip = served.tip_of(offer.branch)
    if run.action is Action.REBASE or (tip and todays_rules.holds_purged(served, offer.agent, tip)):
        base, branch = served.base, branches.on_todays_base(served, offer.agent, offer)
    else:
        tip, base = branches.tip_and_fork(served, offer.branch)
        history = todays_rules.history(served, offer.agent)
        branch = Branch(offer.branch, tip, *onto(served.mirror, base, tip, base, history))
    if run.action is not Action.DROP:
        return base, branch
    start = without_round(served.mirror, base, branch.start, offer.numbers, run.request.steer.round)
    return base, replace(branch, start=start)


def _load_agent(run: QueuedRun, base: str) -> tuple[Loaded, str]:
    last = None if run.action is Action.RUN else run.log_of(run.steered_offer()).plan()
    return todays_rules.load_agent(run.served, run.request.agent, last, base)


def _draft_checks(
    run: QueuedRun, defaults: bytes, host: Host, reporter: Reporter, stop: Stop
) -> SpecAgent | Result:
    served, request = run.served, run.request
    if request.issue and not issues.issue(served.repo, request.issue).is_open:
        raise ConfigError(f"Issue {request.issue} is closed. Reopen it first.")
    reporter.show()
    model = served.preferences.model
    drafter = SpecPlanner(run.log, served.mirror, host, request, served.base, defaults, model)
    return drafter.prepare(reporter, stop, guidance_for(run.log).deadline)


def _with_chosen_model(run: QueuedRun, agent: Agent) -> Agent:
    if not (model := run.served.preferences.model):
        return agent
    return agent.model_copy(update={"coder": agent.coder.model_copy(update={"model": model})})


def _budget(run: QueuedRun, agent: Agent, rounds: int) -> float:
    asked, cap = run.request.budget_usd, run.served.preferences.run_budget_usd
    budget = agent.budget_for(rounds) if asked is None else asked
    return budget if cap is None else min(budget, cap)


def _task_with_lessons(run: QueuedRun) -> str:
    closed = run.served.query(offers.find, [OfferState.CLOSED], run.request.agent)
    task = "" if run.request.from_spec else run.request.task
    return render("steer/lessons.md", task=task, closed=closed[:CLOSED_PULLS_RECALLED])

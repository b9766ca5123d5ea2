"""What only the service plans: an agent from the default branch or an issue, and amendments."""

from dataclasses import replace

from ...config.load import Loaded
from ...errors import ConfigError
from ...github import issues
from ...night.config import night_table
from ...night.guidance import guidance_for
from ...publish.branch import Branch, BranchPolicy
from ...publish.commits import last_work_commit, rebased, without_hold, without_round
from ...publish.lineage import with_base_merged
from ...records import AMENDMENTS, Action, Plan, Result
from ...run.agent_planner import WrittenAgent
from ...run.build.placing import commit_files
from ...run.checkpoints import store_plan
from ...run.context import Host
from ...run.spec.planner import SpecPlanner
from ...run.speed.planner import SpeedPlanner
from ...stop import Stop
from ...store.ledger import cap_month
from .. import dashboard
from .progress import Reporter
from .queued import QueuedRun
from .repairs import ATTEMPTS, AmendmentStart, fix_start, rebase_start


def make_plan(run: QueuedRun, host: Host, reporter: Reporter, stop: Stop) -> Result | None:
    """Store the run's plan. Returns a result instead where a build ends before it has checks."""
    served, pipeline = run.served, run.pipeline
    files, notes = served.agent_files(served.base), served.submodule_notes(served.base)
    dashboard.note_agents(served, files.names)
    month_budget = night_table(files.defaults).month_budget_usd
    with run.log.lease.write() as session:
        cap_month(session, served.id, month_budget)
    if run.action in AMENDMENTS:
        _plan_amendment(run)
    elif not (run.request.from_spec or run.request.speed_target):
        loaded, evals = _load_agent(run, served.base)
        pipeline.plan(loaded, evals, pipeline.branch(loaded.agent.name), *notes)
    else:
        # The branch first: a refusal to work on it should come before the checks are paid for.
        branch = pipeline.branch(run.request.agent)
        if isinstance(spec := _write_agent(run, files.defaults, host, reporter, stop), Result):
            return spec
        evals = commit_files(served.mirror, served.base, spec.files)
        pipeline.plan(spec.loaded, evals, branch, *spec.notes, *notes)
    return None


def _plan_amendment(run: QueuedRun) -> None:
    served, pipeline, mirror = run.served, run.pipeline, run.served.mirror
    base, start = _amendment_start(run)
    branch = start.branch
    loaded, evals = _load_agent(run, base)
    agent = pipeline.with_chosen_model(served.current_agent(loaded.agent))
    plan = Plan(
        agent=agent,
        rounds=start.rounds,
        budget_usd=pipeline.budget(agent, ATTEMPTS),
        task=pipeline.steered_offer().task,
        base=base,
        base_branch=served.default_branch,
        start=with_base_merged(mirror, base, _amended_commit(run, base, branch)),
        eval_commit=evals,
        branch=branch.name,
        branch_tip=branch.tip,
        notes=tuple(dict.fromkeys((*branch.notes, *served.submodule_notes(base)))),
        failures=start.failures,
    )
    store_plan(run.log, mirror, plan, plan.start)


def _amended_commit(run: QueuedRun, base: str, branch: Branch) -> str:
    """A revision keeps the commit with a build's checks, since it may be asked to change them."""
    mirror, tip = run.served.mirror, branch.tip
    start = last_work_commit(mirror, base, branch.start)
    if run.action is Action.REVISE and tip and last_work_commit(mirror, base, tip) == start:
        return without_hold(mirror, tip)
    return start


def _amendment_start(run: QueuedRun) -> tuple[str, AmendmentStart]:
    """Only `rebase` or a force-push moves the base, so a reviewer sees just what was asked."""
    served, offer = run.served, run.pipeline.steered_offer()
    if run.action is Action.REBASE:
        return served.base, rebase_start(run)
    history = run.log.history(offer.agent, served.default_branch)
    tip, base = BranchPolicy(served, served.base, history).fork_point(offer.branch)
    branch = Branch(offer.branch, tip, *rebased(served.mirror, base, tip, base, history))
    if run.action is Action.FIX:
        return base, fix_start(run, branch)
    if run.action is Action.REVISE:
        return base, AmendmentStart(branch, ATTEMPTS)
    start = without_round(served.mirror, base, branch.start, offer.numbers, run.request.steer.round)
    return base, AmendmentStart(replace(branch, start=start))


def _load_agent(run: QueuedRun, base: str) -> tuple[Loaded, str]:
    pipeline = run.pipeline
    last = None if run.action is Action.RUN else pipeline.log_of(pipeline.steered_offer()).plan()
    return run.served.load_agent(run.request.agent, last, base)


def _write_agent(
    run: QueuedRun, defaults: bytes, host: Host, reporter: Reporter, stop: Stop
) -> WrittenAgent | Result:
    served, request = run.served, run.request
    if request.issue and not issues.issue(served.repo, request.issue).is_open:
        raise ConfigError(f"Issue {request.issue} is closed. Reopen it first.")
    reporter.show()
    model, guidance = served.preferences.model, guidance_for(run.log)
    kind = SpeedPlanner if request.speed_target else SpecPlanner
    planner = kind(run.log, served.mirror, host, request, served.base, defaults, model, guidance)
    return planner.prepare(reporter, stop)

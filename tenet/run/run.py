"""A run from its frozen plan to its result. It knows nothing of GitHub, RQ, nights or terminals."""

from dataclasses import replace

from ..judge.review import reviewers
from ..model.client import Model
from ..records import Action, Plan, Result, StopReason
from ..stop import Interruption, Stop
from ..store.ledger import Ledger
from ..store.memos import Memos
from ..store.runs import RunLog
from ..workspace.git.mirror import Mirror
from .assemble import JudgeInputs, find_recipe, open_judge
from .branch_checks import BranchChecks, revision_judge
from .brief import HISTORY, LESSONS, Briefing
from .build.judging import BuildJudge
from .checkpoints import Checkpoints, store_plan
from .claude_coder import ClaudeCoder
from .coder import Coder, CommandCoder
from .context import Guidance, Host, Listener, Note, Outcome, Progress, RunContext
from .conventions import for_maintainers
from .kinds.base import RunKind
from .kinds.build import Build
from .kinds.fix import Fix
from .kinds.improve import Improve
from .kinds.rebase import Conflict, Rebase, Resolve
from .kinds.revise import Revise
from .loop import Loop
from .recipe.tried import NO_RECIPE, TriedRecipe

REVIEW_SHARE, REVIEW_USD = 0.1, 0.25  # what the rounds leave for the review of the final diff


def run_agent(
    log: RunLog,
    mirror: Mirror,
    host: Host,
    listener: Listener,
    stop: Stop,
    guidance: Guidance,
    revises: Result | None = None,
    conflict: Conflict | None = None,
) -> Result:
    """Run a planned run to its end. `revises` is the result that a pull request shows so far."""
    plan, steer = log.plan(), log.request().steer
    assert plan, "a run is planned before it starts"
    mirror.unbundle(log.bundles())
    plan = _follow_checks(log, mirror, plan)
    ledger, memos = Ledger(log.lease, log.run_id, plan.budget_usd), Memos(log.lease)
    may_change_tests = steer.action is Action.REVISE or bool(conflict and conflict.revised)
    inputs = JudgeInputs(plan.agent, plan.base, plan.eval_commit, may_change_tests)
    inputs = replace(inputs, recipe=_recipe(log, inputs, mirror, host, listener, stop))
    opened = open_judge(inputs, mirror, host, memos, lambda text: listener(Progress(text)))
    with opened as (workspace, judge):
        if steer.action is Action.REVISE and log.request().sender:
            judge = revision_judge(judge, plan.start)
        run = RunContext(plan, log, workspace, BuildJudge.of(judge), ledger, listener, stop)
        coder = _coder(run, host, guidance) if plan.rounds else None
        kind = _kind(run, host, coder, guidance, revises, conflict)
        coder = kind.with_head_start(coder) if coder and isinstance(kind, Resolve) else coder
        unplayed = Outcome(StopReason.ROUNDS, "", None, plan.start, [], [*plan.notes])
        outcome = Loop(run, kind, coder, guidance).play() if coder else unplayed
        checks = BranchChecks(mirror, plan, outcome.head)
        result = None
        if checks.followed() is plan:
            result = for_maintainers(judge, kind.result(outcome))
    if result is None:  # a revision changed the checks, so a new judge confirms with those
        return run_agent(log, mirror, host, listener, stop, guidance, revises, conflict)
    result = result.replace(changed_checks=checks.changes())
    if result.head not in (outcome.head, plan.base):  # a build's last commit is in no round
        store_plan(log, mirror, plan, result.head)
    log.finish(result)
    return result


def _follow_checks(log: RunLog, mirror: Mirror, plan: Plan) -> Plan:
    head = next((round.commit for round in reversed(log.rounds()) if round.commit), plan.start)
    if (followed := BranchChecks(mirror, plan, head).followed()) is not plan:
        store_plan(log, mirror, followed, plan.start)
    return followed


def _recipe(
    log: RunLog, inputs: JudgeInputs, mirror: Mirror, host: Host, listener: Listener, stop: Stop
) -> TriedRecipe:
    """The recipe that the run began with. One that began before there were recipes has none."""
    saved = Checkpoints(log)
    if (recipe := saved.get(TriedRecipe)) or log.rounds():
        return recipe or NO_RECIPE
    try:
        with stop.allowed():
            recipe = find_recipe(
                inputs, mirror, host, Memos(log.lease), lambda text: listener(Progress(text))
            )
    except Interruption as interruption:
        stop.request(interruption)  # the loop ends the run for it
        return NO_RECIPE
    saved.put(recipe)
    for doubt in recipe.doubts:
        listener(Note(doubt))
    return recipe


def _kind(
    run: RunContext,
    host: Host,
    coder: Coder | None,
    guidance: Guidance,
    revises: Result | None,
    conflict: Conflict | None,
) -> RunKind:
    plan, log = run.plan, run.log
    history = log.earlier_rounds(HISTORY), log.lessons(LESSONS)
    briefing = Briefing(plan, run.workspace, run.judge, *history, log.request().context)
    readers = reviewers(plan.agent, host.settings, run.ledger, guidance.batcher)
    kind = (Build if plan.agent.builds else Improve)(run, briefing, readers)
    if revises:
        return _amendment(run, kind, revises, conflict)
    model = coder.model if isinstance(coder, ClaudeCoder) else None
    return replace(kind, advise=guidance.adviser(run, model)) if guidance.adviser else kind


def _amendment(
    run: RunContext, original: Improve, earlier: Result, conflict: Conflict | None
) -> RunKind:
    steer = run.log.request().steer
    if conflict:
        return Resolve(run, original, earlier, conflict)
    if steer.action is Action.REBASE:
        return Rebase(run, original, earlier)
    if steer.action is Action.FIX:
        return Fix(run, original, earlier)
    return Revise(run, original, steer)


def _coder(run: RunContext, host: Host, guidance: Guidance) -> Coder:
    agent, ledger = run.plan.agent, run.ledger
    if agent.coder.command:
        secrets = host.named(agent, "coder", agent.coder.secrets)
        return CommandCoder(run.workspace, run.judge.rules, agent.coder.command, secrets)
    spender = replace(ledger, held_usd=min(REVIEW_USD, REVIEW_SHARE * ledger.budget_usd))
    model = Model(host.settings, spender, agent.coder.model, agent.coder.effort, guidance.batcher)
    return ClaudeCoder(run.workspace, run.judge, model)

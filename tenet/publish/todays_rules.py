"""Keeping a run in step with the repository as it is now: its base branch and the agent's rules."""

from contextlib import suppress
from dataclasses import replace

from ..conventions.commit_style import commit_style
from ..errors import TenetError
from ..judge.diff import Diff
from ..judge.rules import Rules
from ..records import Plan, Round
from ..run.assemble import JudgeInputs, open_judge
from ..run.branch_rules import breaches, is_bound, rules_for
from ..run.checkpoints import Checkpoints, Ended, start_bundle
from ..run.context import Host
from ..run.recipe.tried import NO_RECIPE
from ..store.memos import Memos
from ..store.runs import RunLog
from ..text import render
from ..workspace.git.commits import Commit, commits, people
from ..workspace.git.mirror import Mirror
from ..workspace.git.repository import Entry
from .commits import evals_on, rebased, replay, without_hold
from .destination import Destination

TAKE_BACK_TRAILER = "Tenet-Rules: restores files"
TAKE_BACK = "Take back what today's rules forbid"
NEW_SCOPE = (
    "The agent's scope changed during the run, so the branch was checked and measured again."
)
REWRITTEN, NEW_WORKFLOWS = "{} was rewritten", "A workflow file changed on {}"
WORKFLOWS = ".github/workflows"


def follow_changes(destination: Destination, log: RunLog) -> None:
    """Reopen a run whose scope has changed, or whose base is gone or has other workflows."""
    mirror, plan, result = destination.mirror, log.plan(), log.result()
    if plan is None or (result and not (result.branch or result.draft)):
        return
    tip = destination.tip_of(plan.branch)
    if result and tip and without_hold(mirror, tip) == result.head:  # pushed, then killed
        plan = plan.replace(branch_tip=tip)
    if (agent := destination.current_agent(plan.agent)) is not plan.agent:
        plan = plan.replace(agent=agent, notes=(*plan.notes, NEW_SCOPE))
        mirror.unbundle(log.bundles())
        _reopen(log, mirror, plan, [])
    base = destination.current_base(plan).commit
    if not (mirror.resolve(plan.base) and mirror.is_ancestor(plan.base, base)):
        _move_to(log, mirror, plan, base, REWRITTEN.format(plan.base_branch))
    elif destination.has_pulls and _has_old_workflows(destination, plan, base):
        with suppress(TenetError):  # on a conflict the push is still tried, and GitHub may take it
            _move_to(log, mirror, plan, base, NEW_WORKFLOWS.format(plan.base_branch))


def leave_out_forbidden(log: RunLog, mirror: Mirror, host: Host) -> Plan:
    """Before anything is spent, drop from a run what it has inherited and may not deliver."""
    plan, rounds = log.plan(), log.rounds()
    assert plan, "start_run comes first"
    mirror.unbundle(log.bundles())
    head = next((r.commit for r in reversed(rounds) if r.commit), plan.start)
    if head == plan.base:
        return plan
    subject = JudgeInputs(plan.agent, plan.base, plan.eval_commit)
    rules = rules_of(subject, mirror, host, Memos(log.lease))
    if not breaches(mirror, rules, plan.base, head):
        return plan
    start, notes = allowed_start(mirror, rules, plan.base, plan.start)
    plan = plan.replace(start=start, notes=(*plan.notes, *notes))
    _reopen(log, mirror, plan, _allowed_rounds(mirror, rules, rounds, start))
    return plan


def rules_of(subject: JudgeInputs, mirror: Mirror, host: Host, memos: Memos) -> Rules:
    subject = replace(subject, recipe=NO_RECIPE)  # the rules don't depend on it
    with open_judge(subject, mirror, host, memos, lambda _: None) as (_, judge):
        return judge.rules


def allowed_start(mirror: Mirror, rules: Rules, base: str, start: str) -> tuple[str, list[str]]:
    """`start` without what the rules forbid, and notes that say what was left out."""
    if not breaches(mirror, rules, base, start):
        return start, []
    line = commits(mirror, base, start, "--first-parent")
    fixed = [i for i, commit in enumerate(line) if commit.is_merge or not commit.own]
    head = line[fixed[-1]].id if fixed else base
    head, notes = _taken_back(mirror, rules, base, head)
    for commit in line[fixed[-1] + 1 if fixed else 0 :]:
        head, why = _replayed_if_allowed(mirror, rules, commit, head)
        notes += [f'Left out "{commit.subject}": it {why}.'] if why else []
    return head, notes


def _taken_back(mirror: Mirror, rules: Rules, base: str, head: str) -> tuple[str, list[str]]:
    """Commits under a person's can't be left out, so a new one restores the forbidden files."""
    if not (found := breaches(mirror, rules, base, head)):
        return head, []
    theirs = [c for c in commits(mirror, base, head) if not c.own]
    touched = {
        entry.path
        for commit in theirs
        if len(commit.parents) == 1
        for entry in mirror.changes(commit.parents[0], commit.id)
    }
    if stuck := [breach for breach in found if not breach.path or breach.path in touched]:
        raise TenetError(render("messages/forbidden.md", breach=stuck[0], names=people(theirs)))
    paths = {breach.path for breach in found}
    tree = mirror.tree_with(head, [e for e in mirror.changes(head, base) if e.path in paths])
    notes = [f'Took back part of "{b.commit.subject}": it {b.reason}.' for b in found]
    message = commit_style(mirror, base).message(TAKE_BACK, "chore", trailers=[TAKE_BACK_TRAILER])
    return mirror.commit(tree, head, message), list(dict.fromkeys(notes))


def _allowed_rounds(mirror: Mirror, rules: Rules, rounds: list[Round], head: str) -> list[Round]:
    """A run's own kept rounds too, since the rules may have changed while it ran."""
    found = []
    for round in rounds:
        if round.commit:
            [commit] = commits(mirror, f"{round.commit}^", round.commit)
            head, why = _replayed_if_allowed(mirror, rules, commit, head)
            reverted = round.replace(commit=None, verdict="reverted", reason=why)
            found.append(reverted if why else round.replace(commit=head))
    return found


def _replayed_if_allowed(
    mirror: Mirror, rules: Rules, commit: Commit, head: str
) -> tuple[str, str]:
    """The new head, and why the commit is not in it, if it is not."""
    diff = Diff(mirror, commit.parents[0], commit.id)
    takes_back = commit.trailer == TAKE_BACK_TRAILER or commit.message == f"{TAKE_BACK}\n"
    if is_bound(commit) and not takes_back and (broken := rules_for(commit, rules).broken_by(diff)):
        return head, f"{'; '.join(broken)}, which today's rules forbid"
    if diff.old == head:
        return commit.id, ""
    replayed = replay(mirror, [commit.id], head)
    return (replayed, "") if replayed else (head, "builds on a commit that was left out")


def _has_old_workflows(destination: Destination, plan: Plan, base: str) -> bool:
    """GitHub takes a push from an app only if each of its workflow files is on some branch."""

    def workflows(commit: str | None) -> set[Entry]:
        mirror = destination.mirror
        is_known = commit and mirror.resolve(commit)
        return set(mirror.entries(commit, WORKFLOWS).values()) if commit and is_known else set()

    if base == plan.base:
        return False
    return bool(workflows(plan.base) - workflows(base) - workflows(destination.remote_tip(plan)))


def _move_to(log: RunLog, mirror: Mirror, plan: Plan, base: str, cause: str) -> None:
    """Replay the run on `base`, without any commits that a force-push has removed."""
    mirror.unbundle(log.bundles())
    history = log.history(plan.agent.name, plan.base_branch)
    history = replace(history, bases=history.bases | {plan.base})
    start, notes = rebased(mirror, plan.base, plan.start, base, history)
    why = f"{cause} during the run, so the kept rounds were replayed and measured again."
    notes = (*plan.notes, why, *notes)
    moved = plan.replace(
        base=base, start=start, eval_commit=evals_on(mirror, plan, base), notes=notes
    )
    _reopen(log, mirror, moved, _replayed(mirror, log.rounds(), moved))


def _replayed(mirror: Mirror, rounds: list[Round], plan: Plan) -> list[Round]:
    """The kept rounds on the plan's new start."""
    found, head = [], plan.start
    for round in rounds:
        if round.commit:
            if not (commit := replay(mirror, [round.commit], head)):
                raise TenetError(
                    f"{plan.base_branch} was rewritten during the run, and round {round.number} "
                    "conflicts with it now. Run the agent again."
                )
            found.append(round.replace(commit=commit))
            head = commit
    return found


def _reopen(log: RunLog, mirror: Mirror, plan: Plan, rounds: list[Round]) -> None:
    """Store a changed plan and rounds. A finished run is confirmed again, with no more rounds."""
    if result := log.result():
        Checkpoints(log).put(Ended(reason=result.stop_reason, message=result.message))
    bundled, head = [], plan.start
    for round in rounds:
        bundled.append((round, mirror.bundle(head, round.commit or head)))
        head = round.commit or head
    log.reopen(plan, start_bundle(mirror, plan, plan.start), bundled)

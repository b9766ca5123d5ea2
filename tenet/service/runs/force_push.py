"""A force-push has removed a run's base. Its pull request must not bring those commits back."""

from sqlalchemy.orm import Session

from ...agents.branch import replay, without_hold
from ...agents.checkpoints import Checkpoints, Ended
from ...agents.plan import start_bundle
from ...errors import TenetError
from ...records import Plan, Round
from ...steer.commits import evals_on, onto, people
from ...store.runs import RunLog
from ...store.tables import RoundRow, RunRow, RunStatus
from ...workspace.git.mirror import Mirror

NOTE = "{} was rewritten during the run, so the kept rounds were replayed and measured again."


def follow(log: RunLog, mirror: Mirror) -> None:
    """Move the run to today's base, if it has to. Its gain is then yet to be confirmed."""
    if not ((plan := log.plan()) and (base := mirror.resolve(f"refs/heads/{plan.base_branch}"))):
        return
    if (result := log.result()) and not result.branch:
        return
    if mirror.resolve(plan.base) and mirror.is_ancestor(plan.base, base):
        return
    mirror.unbundle(log.bundles())
    if people(mirror, plan.base, plan.start):
        return  # a person's commits are never rewritten
    moved = _moved(mirror, plan, base)
    tip = mirror.resolve(f"refs/heads/{plan.branch}")
    if result and tip and without_hold(mirror, tip) == result.head:  # pushed, and then killed
        moved = moved.but(branch_tip=tip)
    rounds = _replayed(mirror, log.rounds(), moved)
    bundle = start_bundle(mirror, moved, moved.start)
    if result:
        Checkpoints(log).put(Ended(reason=result.stop_reason, message=result.message))
    with log.lease.write() as session:
        _store(session, log.run_id, moved, bundle, rounds)


def _moved(mirror: Mirror, plan: Plan, base: str) -> Plan:
    start, notes = onto(mirror, plan.base, plan.start, base)
    evals = evals_on(mirror, plan, base)
    notes = (*plan.notes, NOTE.format(plan.base_branch), *notes)
    return plan.but(base=base, start=start, eval_commit=evals, notes=notes)


def _replayed(mirror: Mirror, rounds: list[Round], plan: Plan) -> list[tuple[Round, bytes | None]]:
    """The kept rounds on the plan's new start, each with its bundle."""
    found, head = [], plan.start
    for round in rounds:
        if round.commit:
            if not (commit := replay(mirror, [round.commit], head)):
                raise TenetError(
                    f"{plan.base_branch} was rewritten during the run, and round {round.number} "
                    "conflicts with it now. Run the agent again."
                )
            found.append((round.but(commit=commit), mirror.bundle(head, commit)))
            head = commit
    return found


def _store(
    session: Session,
    run_id: int,
    plan: Plan,
    bundle: bytes | None,
    rounds: list[tuple[Round, bytes | None]],
) -> None:
    run = session.get_one(RunRow, run_id)
    run.plan, run.bundle = plan.model_dump(mode="json"), bundle
    run.result, run.status, run.finished_at = None, RunStatus.RUNNING, None
    for round, commits in rounds:
        row = session.get_one(RoundRow, (run_id, round.number))
        row.record, row.bundle = round.model_dump(mode="json"), commits

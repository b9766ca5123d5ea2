"""A force-push has removed a run's base. What the run delivers must not bring it back."""

from dataclasses import replace

from ..errors import TenetError
from ..records import Plan, Round
from ..store.runs import RunLog
from ..workspace.git.mirror import Mirror
from .branch import replay
from .commits import evals_on, onto
from .plan import move

NOTE = "{} was rewritten during the run, so the kept rounds were replayed and measured again."


def follow(log: RunLog, mirror: Mirror, plan: Plan, base: str) -> bool:
    """Move the run to today's `base`, if it has to. Its gain is then yet to be confirmed."""
    if mirror.resolve(plan.base) and mirror.is_ancestor(plan.base, base):
        return False
    mirror.unbundle(log.bundles())
    history = log.history(plan.agent.name, plan.base_branch)
    history = replace(history, bases=history.bases | {plan.base})
    start, notes = onto(mirror, plan.base, plan.start, base, history)
    notes = (*plan.notes, NOTE.format(plan.base_branch), *notes)
    moved = plan.replace(
        base=base, start=start, eval_commit=evals_on(mirror, plan, base), notes=notes
    )
    move(log, mirror, moved, _replayed(mirror, log.rounds(), moved))
    return True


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

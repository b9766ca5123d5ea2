"""Whether the tests that guard an agent are really the project's tests, running as they should."""

from dataclasses import dataclass

from ...judge.guard_steps import GuardStep
from ...judge.guards import GuardBroken
from ...judge.judge import Judge
from ...judge.regression import GuardRun
from ...languages.ci.steps import Role, Step, Steps
from ...languages.recipe import install_commands
from ...languages.results import Status
from ...records import GuardReport
from ...workspace.project import Project
from .symptoms import environment_doubt
from .tried import GUESSED, TriedRecipe, is_set
from .twins import passing_tests

CONFIGURED = "set in .tenet/"
LOST_CONTENTS = "Submodules or LFS files are missing, so tests that need them may not run."


class CountedGuard(GuardReport):
    passing: int = 0
    failing: int = 0
    skipped: int = 0


@dataclass(frozen=True)
class Readiness:
    guards: tuple[CountedGuard, ...]
    passing: int  # distinct tests, over all guards
    doubts: tuple[str, ...]  # with any, the agent is not ready


def readiness(judge: Judge, recipe: TriedRecipe, lacks_contents: bool) -> Readiness:
    """A broken guard is a doubt here. An agent at its ceiling has not run its guards yet."""
    guards, runs, doubts = [], {}, [*recipe.doubts]
    for guard in judge.guards:
        try:
            runs[guard.command] = run = guard.on_base()
            guards.append(_counted(guard.check(judge.workspace.base), run))
            doubts.append(environment_doubt(guard.command, run, recipe.ci_runs_tests))
        except GuardBroken as broken:
            doubts.append(str(broken).partition("\n")[0])
    passed = passing_tests(*runs.values())
    doubts += [LOST_CONTENTS] if lacks_contents and passed else []
    return Readiness(tuple(guards), len(passed), tuple(filter(None, doubts)))


def steps_in_use(judge: Judge, recipe: TriedRecipe) -> Steps:
    """Every command that the agent runs: the recipe's, those of its files, and the guesses."""
    workspace, known = judge.workspace, {step.command: step.source for step in recipe.steps}
    agent, project = workspace.agent, workspace.project(workspace.view(workspace.base))
    settings = agent.workspace
    commands = {
        Role.SETUP: install_commands(project) if settings.setup is None else settings.setup,
        Role.BUILD: settings.build or (),
        Role.SERVICE: settings.services,
        Role.FORMAT: settings.format or (),
        Role.TEST: [guard.command for guard in judge.guards],
    }
    checks = {guard.command for guard in judge.guards if _only_checks(guard.command, project)}
    steps = (
        Step(
            role=Role.CHECK if command in checks else role,
            command=command,
            source=known.get(command, CONFIGURED if is_set(agent, role) else GUESSED),
        )
        for role in commands
        for command in commands[role]
    )
    return Steps(
        steps=tuple(steps),
        left_out=recipe.left_out,
        env=settings.env,
        ci_runs_tests=recipe.ci_runs_tests,
    )


def _only_checks(command: str, project: Project) -> bool:
    return all(step.is_checker for step in GuardStep(command, project).split())


def _counted(report: GuardReport, run: GuardRun) -> CountedGuard:
    return CountedGuard(
        **dict(report),
        passing=len(run.passed),
        failing=len(run.failed),
        skipped=len(run.named(Status.SKIPPED)),
    )

"""Choosing the recipe: the steps of the project's CI where they work, and guesses for the rest."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ...config.models import Agent
from ...judge.eval_runner import SLOW_SECONDS
from ...judge.regression import FAILING
from ...languages import test_commands
from ...languages.ci.steps import LeftOut, Role, Step, Steps
from ...languages.python import rebuild_extensions
from ...languages.recipe import install_commands
from ...languages.results import Status
from ...text import one_line
from ...workspace.project import Project
from .attempt import OpenGuard, RecipeAttempt
from .mending import Failures
from .symptoms import lacks_dependencies
from .tried import GUESSED, TriedRecipe, guessed, is_set
from .twins import plain_form

COMPILES = re.compile(r"\b(cargo|go) build\b(?!.*\s-o\b)")


def wanted_steps(agent: Agent, read: Steps) -> TriedRecipe:
    """The steps for keys that the agent leaves unset.

    CI's build, services and variables serve CI's commands, so they need one of those.
    """
    own_commands = is_set(agent, Role.SETUP) and is_set(agent, Role.TEST)
    unset = {role for role in Role if not is_set(agent, role)}
    unset -= {Role.SERVICE, Role.BUILD} if own_commands else set()
    steps = tuple(dict.fromkeys(step for step in read.steps if step.role in unset))
    recipe = TriedRecipe(
        steps=steps,
        left_out=() if own_commands else read.left_out,
        env=read.env if steps and not own_commands else {},
        ci_runs_tests=read.ci_runs_tests,
    )
    if all(_tests_compile_it(step, read) for step in recipe.of(Role.BUILD)):
        for step in recipe.of(Role.BUILD):
            recipe = recipe.leaving_out(step, "the tests compile the code for themselves")
    return recipe.replace(doubts=tuple(_lost_tests(recipe)) if Role.TEST in unset else ())


def _tests_compile_it(build: Step, read: Steps) -> bool:
    """Naming such a build would only replace the detected one, which installs the programs."""
    tool = COMPILES.search(build.command)
    return bool(tool and any(f"{tool[1]} " in test for test in read.commands(Role.TEST)))


@dataclass(frozen=True)
class RecipeSearch:
    agent: Agent
    project: Project
    wanted: TriedRecipe
    open_guard: OpenGuard

    def best(self) -> TriedRecipe:
        """Try CI's setup, then that with the guessed one after it, then the guessed one alone."""
        attempts = [self._attempt(self._first())]
        for other in (self._with_guessed_setup, self._without_own_setup):
            if _is_settled(attempts[-1]) or not self.wanted.of(Role.SETUP):
                break
            if recipe := other(attempts[-1].recipe):
                attempts.append(self._attempt(recipe, _failures(max(attempts, key=_merit))))
        return self._concluded(max(attempts, key=_merit))

    def _first(self) -> TriedRecipe:
        """CI's setup is made for CI's tests, so other tests get the guessed setup too."""
        if self.wanted.of(Role.SETUP) and not self.wanted.of(Role.TEST):
            return self.wanted.adding(self._guessed_setup)
        return self.wanted

    def _with_guessed_setup(self, last: TriedRecipe) -> TriedRecipe | None:
        is_new = self._guessed_setup and self.wanted.of(Role.TEST) and last.of(Role.SETUP)
        return self._keeping_failures(last).adding(self._guessed_setup) if is_new else None

    def _without_own_setup(self, last: TriedRecipe) -> TriedRecipe | None:
        if all(step.source == GUESSED for step in last.of(Role.SETUP)):
            return None
        recipe = self._keeping_failures(last)
        for step in recipe.of(Role.SETUP):
            recipe = recipe.leaving_out(step, "the guessed setup runs more of the tests")
        return recipe.adding(self._guessed_setup)

    def _keeping_failures(self, last: TriedRecipe) -> TriedRecipe:
        """The wanted steps, without those of setup that have failed."""
        recipe = self.wanted
        for step in recipe.of(Role.SETUP):
            if left := next((it for it in last.left_out if it.command == step.command), None):
                recipe = recipe.leaving_out(step, left.why, last.outputs.get(step.command, ""))
        return recipe

    def _attempt(self, recipe: TriedRecipe, to_mend: Failures | None = None) -> RecipeAttempt:
        if builds := recipe.commands(Role.BUILD):  # a named build replaces the detected one
            setup = recipe.fill(self.agent).workspace.setup
            first = guessed(Role.BUILD, rebuild_extensions(self.project, setup, builds))
            recipe = recipe.replace(steps=(*first, *recipe.steps))
        installs_for_them = self.wanted.of(Role.SETUP) or not is_set(self.agent, Role.TEST)
        tests = self._other_tests if installs_for_them else []
        attempt = RecipeAttempt(recipe, self.open_guard, tests, to_mend)
        attempt.run()
        return attempt

    def _concluded(self, attempt: RecipeAttempt) -> TriedRecipe:
        """If nothing installs, the guesses stand, and a run reports their failure."""
        recipe = attempt.recipe
        if not attempt.installed:
            for step in recipe.steps:
                recipe = recipe.leaving_out(step, "the project could not be installed")
        elif self.wanted.of(Role.SETUP) and not recipe.of(Role.SETUP):
            recipe = recipe.adding(self._guessed_setup)  # once written, CI's is not tried again
        if all(s.source == GUESSED for s in recipe.of(Role.BUILD)):
            recipe = recipe.without(*recipe.of(Role.BUILD))
        if is_set(self.agent, Role.TEST):
            left_out = tuple(it for it in recipe.left_out if it.role is not Role.TEST)
            return recipe.without(*recipe.of(Role.TEST)).replace(left_out=left_out)
        if recipe.of(Role.CHECK) and not recipe.of(Role.TEST):  # checks alone must not hide that
            recipe = recipe.adding(self._other_tests)
        doubts = [*_lost_tests(recipe), *_skipped_for_setup(attempt)]
        return recipe.replace(doubts=tuple(doubts), env=recipe.env if recipe.steps else {})

    @property
    def _guessed_setup(self) -> list[Step]:
        return guessed(Role.SETUP, install_commands(self.project))

    @property
    def _other_tests(self) -> list[Step]:
        """The user's guards, which show whether a setup works, or else the guessed tests."""
        own = self.agent.constraints.guards
        return guessed(Role.TEST, test_commands(self.project) if own is None else own)


def _failed_tests(recipe: TriedRecipe) -> list[LeftOut]:
    """The project's test commands that were left out, except where a twin works."""
    kept = {plain_form(step.command) for step in recipe.of(Role.TEST)}
    tests = (it for it in recipe.left_out if it.role is Role.TEST and it.source != GUESSED)
    return [it for it in tests if plain_form(it.command) not in kept]


def _lost_tests(recipe: TriedRecipe) -> Iterator[str]:
    own = any(step.source != GUESSED for step in recipe.of(Role.TEST))
    for it in _failed_tests(recipe):
        yield (
            f"The project's own test command `{one_line(it.command)}` was left out: "
            f"{it.why.rstrip('.')}.{'' if own else ' The tests that run, if any, are a guess.'}"
        )


def _skipped_for_setup(attempt: RecipeAttempt) -> Iterator[str]:
    """A test that lacks a dependency, a generated file or a database often skips itself."""
    needs = (Role.SETUP, Role.BUILD, Role.SERVICE)
    failed = [it for it in attempt.recipe.left_out if it.command in attempt.recipe.outputs]
    missing = next((it for it in failed if it.role in needs), None)
    if missing and any(run.named(Status.SKIPPED) for run in attempt.runs.values()):
        yield f"Some tests are skipped, perhaps because `{one_line(missing.command)}` failed."


def _mendable_commands(recipe: TriedRecipe) -> tuple[str, ...]:
    """The test commands that failed. No setup can make a slow command quick."""
    failed = (it for it in recipe.left_out if it.role is Role.TEST and it.command in recipe.outputs)
    return tuple(it.command for it in failed if "timed out" not in it.why)


def _is_settled(attempt: RecipeAttempt) -> bool:
    """Whether another setup could do no better."""
    lacking = any(map(lacks_dependencies, attempt.runs.values()))
    mendable = lacking or _mendable_commands(attempt.recipe) or any(_skipped_for_setup(attempt))
    return attempt.installed and not mendable


def _failures(attempt: RecipeAttempt) -> Failures | None:
    """None for a quick suite, whose whole runs are compared."""
    if attempt.recipe.seconds < SLOW_SECONDS:
        return None
    skipped = (Status.SKIPPED,) if any(_skipped_for_setup(attempt)) else ()
    return Failures(_mendable_commands(attempt.recipe), attempt.runs, (*FAILING, *skipped))


def _merit(attempt: RecipeAttempt) -> tuple[bool, int, int, int]:
    recipe = attempt.recipe
    checks = recipe.of(Role.CHECK, Role.FORMAT)
    return attempt.installed, -len(_failed_tests(recipe)), recipe.passing, len(checks)

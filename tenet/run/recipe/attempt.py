"""One try of a recipe on the base. Each step that does not work is left out, with the reason."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace

from ...errors import TenetError
from ...judge.guards import Guard, GuardBroken
from ...judge.regression import GuardRun
from ...languages.ci.steps import Role, Step
from ...text import clip, one_line
from ...workspace.installs import SetupFailed, command_name
from ...workspace.sandbox.session import ServiceFailed
from ...workspace.tools.catalog import requested_tools
from ...workspace.tools.provide import ToolUnavailable
from .mending import Failures
from .symptoms import CANNOT_START, ENVIRONMENT, ERROR, line_with
from .tried import TriedRecipe
from .twins import commands_in, passing_tests, plain_form, repeats

CHECK_SECONDS = 240  # every round runs the checks and formatters, so a slower one is left out
MOST_SETUP_FAILURES = 3  # after each, setup starts again

# Opens the agent's workspace with a recipe, and gives a guard on it that has no command yet.
OpenGuard = Callable[[TriedRecipe], AbstractContextManager[Guard]]


class CheckerGuard(Guard):
    @property
    def seconds(self) -> float:
        return CHECK_SECONDS


@dataclass
class RecipeAttempt:
    recipe: TriedRecipe
    open_guard: OpenGuard
    fallback: Sequence[Step] = ()  # tests to try if none of the recipe's gives results
    to_mend: Failures | None = None  # if it mends none of these, its guards are not tried
    runs: dict[str, GuardRun] = field(default_factory=dict)  # of the test commands that work
    installed: bool = False

    def run(self) -> None:
        """A change to the workspace's settings needs a new workspace. Guards then come last."""
        setup_failures = 0
        while setup_failures < MOST_SETUP_FAILURES:
            try:
                with self.open_guard(self.recipe) as guard:
                    if self._formatters_work(guard):
                        if not self.to_mend or self.to_mend.any_mended(guard):
                            self._try_guards(guard)
                            self.installed = True
                        return
            except (SetupFailed, ServiceFailed, ToolUnavailable) as error:
                setup_failures += isinstance(error, SetupFailed) and bool(error.command)
                if not self._leave_out_cause(error):
                    return

    def _leave_out_cause(self, error: TenetError) -> bool:
        """False if the cause is not one of the recipe's steps."""
        steps = self.recipe.of(Role.SETUP, Role.BUILD, Role.SERVICE)
        if failed := next((step for step in steps if _caused(step, error)), None):
            self.recipe = self.recipe.leaving_out(failed, _why(error), str(error))
        else:
            self.recipe = self.recipe.replace(outputs=self.recipe.outputs | {"setup": str(error)})
        return failed is not None

    def _formatters_work(self, guard: Guard) -> bool:
        """Also installs, builds and starts the services. A formatter may exit with 1."""
        workspace, before = guard.workspace, self.recipe
        with workspace.open(workspace.view(workspace.base)) as session:
            session.run("true", CHECK_SECONDS)
            for step in before.of(Role.FORMAT):
                workspace.progress(f"Trying the formatter {one_line(step.command)}")
                output = session.run(step.command, CHECK_SECONDS)
                cause = line_with(ENVIRONMENT, output.text)
                if output.status != 0 and (output.status != 1 or cause):
                    why = cause or f"it {output.failure}"
                    self.recipe = self.recipe.leaving_out(step, why, clip(output.text, 3000))
        return self.recipe == before

    def _try_guards(self, guard: Guard) -> None:
        for step in self.recipe.of(Role.TEST):
            self._try_tests(step, guard)
        if not any(run.passed for run in self.runs.values()):
            for step in self.fallback:
                self._try_fallback(step, guard)
        self._try_checks(guard)
        runs = self.runs.values()
        seconds = sum(run.seconds for run in runs)
        self.recipe = self.recipe.replace(passing=len(passing_tests(*runs)), seconds=seconds)

    def _try_checks(self, guard: Guard) -> None:
        """The longest first, since `npm run check` may include `npm run lint`."""
        project, complete = guard.workspace.project(guard.base_view), list[str]()
        steps = self.recipe.of(Role.CHECK)
        parts = {step.command: commands_in(step.command, project) for step in steps}
        for step in sorted(steps, key=lambda step: -len(parts[step.command])):
            if twin := next((c for c in complete if parts[step.command] <= parts[c]), None):
                self._leave_out_twin(step, twin, "checks")
                continue
            checker = CheckerGuard(step.command, guard.workspace, guard.files, guard.memos)
            run = self._on_base(step, checker)
            if run and run.failure and (cause := line_with(CANNOT_START, run.output)):
                self.recipe = self.recipe.leaving_out(step, cause, run.output)
            elif run and (run.stepwise or not run.failure):
                complete.append(step.command)

    def _try_fallback(self, step: Step, guard: Guard) -> None:
        if step.command not in self.recipe.outputs.keys() | self.runs.keys():
            self.recipe = self.recipe.adding([step])
            self._try_tests(step, guard)

    def _try_tests(self, step: Step, guard: Guard) -> None:
        if twin := next((c for c in self.runs if plain_form(c) == plain_form(step.command)), None):
            self._leave_out_twin(step, twin)
        elif run := self._on_base(step, replace(guard, command=step.command)):
            if run.no_test_passes:
                self.recipe = self.recipe.leaving_out(
                    step, "it runs no test that passes", run.output
                )
            else:
                self._keep_distinct(step, run)

    def _keep_distinct(self, step: Step, run: GuardRun) -> None:
        if twin := next((c for c, other in self.runs.items() if repeats(run, other)), None):
            self._leave_out_twin(step, twin)
            return
        for earlier in self.recipe.of(Role.TEST):
            if earlier.command in self.runs and repeats(self.runs[earlier.command], run):
                del self.runs[earlier.command]
                self._leave_out_twin(earlier, step.command)
        self.runs[step.command] = run

    def _leave_out_twin(self, step: Step, kept: str, what: str = "tests") -> None:
        """It loses its role, since nothing is lost with it."""
        recipe = self.recipe.leaving_out(step, f"`{one_line(kept)}` runs the same {what}")
        *others, twin = recipe.left_out
        self.recipe = recipe.replace(left_out=(*others, twin.replace(role=None)))

    def _on_base(self, step: Step, guard: Guard) -> GuardRun | None:
        try:
            return guard.on_base()
        except GuardBroken as broken:
            said = str(broken).partition("fails on the base: ")[2]
            fault, _, output = said.partition(". Fix it, or set")
            why = line_with(ENVIRONMENT, output) or one_line(fault, 300)
            self.recipe = self.recipe.leaving_out(step, why, str(broken))
            return None


def _caused(step: Step, error: TenetError) -> bool:
    if isinstance(error, ToolUnavailable):
        return any(f"needs {tool}," in str(error) for tool in requested_tools([step.command]))
    if isinstance(error, SetupFailed) and error.command:
        return step.command == error.command
    named = (f"build `{command_name(step.command)}`", f"service `{step.command}`")
    return step.role is not Role.SETUP and any(name in str(error) for name in named)


def _why(error: TenetError) -> str:
    """The line of its output that tells most."""
    output = str(error).partition("\n")[2].strip()
    cause = line_with(ENVIRONMENT, output) or line_with(ERROR, output)
    last = output.rpartition("\n")[2]
    return f"it failed: {cause or one_line(last)}".rstrip(": ")

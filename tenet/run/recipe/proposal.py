"""A recipe that the model proposes, and the clean replay that decides whether it counts."""

from dataclasses import dataclass

from pydantic import BaseModel, Field

from ...config.models import Agent, Text, Variable
from ...languages.ci.steps import Role, Step
from ...text import clip, counted, one_line
from .attempt import OpenGuard, RecipeAttempt
from .symptoms import environment_doubt
from .tried import BY_MODEL, TriedRecipe, guessed, is_set

ESSENTIAL = (Role.SETUP, Role.BUILD, Role.SERVICE, Role.TEST)


class ProposedRecipe(BaseModel):
    setup: list[Text] = Field(description="Install everything, from a clean checkout")
    build: list[Text] = Field(default=[], description="Make what the tests need from the source")
    services: list[Text] = Field(default=[], description="Servers that run beside the tests")
    env: dict[Variable, str] = Field(default={}, description="Variables for every command")
    tests: list[Text] = Field(description="Run all of the project's tests, each once")
    checks: list[Text] = Field(default=[], description="Linters, format checks and type checkers")
    format: list[Text] = Field(default=[], description="Formatters, which rewrite files")
    not_run: str = Field(default="", description="Which tests of CI this leaves out, and why")

    def for_agent(self, agent: Agent) -> TriedRecipe:
        """Without the steps for keys that the user has set."""
        commands = {
            Role.SETUP: self.setup or ["true"],  # or the guessed setup would run
            Role.BUILD: self.build,
            Role.SERVICE: self.services,
            Role.FORMAT: self.format,
            Role.TEST: self.tests,
            Role.CHECK: self.checks,
        }
        steps = (
            Step(role=role, command=command.strip(), source=BY_MODEL)
            for role in commands
            for command in commands[role]
            if not is_set(agent, role)
        )
        said = one_line(self.not_run, 400)
        doubts = (f"Claude's recipe leaves tests out: {said}",) if said else ()
        return TriedRecipe(steps=tuple(dict.fromkeys(steps)), env=self.env, doubts=doubts)


@dataclass(frozen=True)
class Replay:
    """A recipe as it fared in a new workspace."""

    recipe: TriedRecipe
    problems: tuple[str, ...]  # tests that fail in a way that points at the sandbox

    @classmethod
    def of(cls, recipe: TriedRecipe, agent: Agent, open_guard: OpenGuard) -> "Replay":
        own_tests = guessed(Role.TEST, agent.constraints.guards or ())
        attempt = RecipeAttempt(recipe, open_guard, own_tests)
        attempt.run()
        problems = (
            f"{doubt}\n{clip(run.errors or run.output, 2000)}"
            for command, run in attempt.runs.items()
            if (doubt := environment_doubt(command, run, ci_runs_tests=True))
        )
        tried = attempt.recipe.without(*own_tests)
        return cls(tried.replace(passing=tried.passing * attempt.installed), tuple(problems))

    def fault(self, least: int) -> str:
        """Why it does not count, if so. A linter or a formatter that fails is only left out."""
        recipe = self.recipe
        failed = [it for it in recipe.left_out if it.role in ESSENTIAL and it.source == BY_MODEL]
        if failed:
            said = (
                f"`{it.command}`: {it.why}\n{recipe.outputs.get(it.command, '')}" for it in failed
            )
            return "\n\n".join(said)
        if not recipe.passing:
            return "\n".join(["No test is reported as passing.", *recipe.outputs.values()])
        if recipe.passing < least:
            return (
                f"{counted(recipe.passing, 'test')} passed, and {least} pass without your recipe."
            )
        return ""

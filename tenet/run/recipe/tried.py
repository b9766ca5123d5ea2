"""The steps that work in the sandbox, and how they complete an agent."""

from collections.abc import Iterable
from typing import Self

from pydantic import Field

from ...config.models import Agent
from ...languages.ci.steps import LeftOut, Role, Step, Steps

GUESSED = "guessed from the project's files"
BY_MODEL = "worked out by Claude"
# The key of an agent file that holds the steps of each role.
KEYS = {
    Role.SETUP: ("workspace", "setup"),
    Role.BUILD: ("workspace", "build"),
    Role.FORMAT: ("workspace", "format"),
    Role.SERVICE: ("workspace", "services"),
    Role.TEST: ("constraints", "guards"),
    Role.CHECK: ("constraints", "guards"),
}
# The keys whose commands a recipe from the model replaces, where a person has asked for one.
REPLACED = tuple(KEYS[role] for role in (Role.SETUP, Role.BUILD, Role.SERVICE, Role.TEST))


class TriedRecipe(Steps):
    """It has steps only for keys that the agent leaves unset. Without any, Tenet guesses."""

    doubts: tuple[str, ...] = ()  # why its tests may not be the project's own, a sentence each
    outputs: dict[str, str] = Field(default_factory=dict)  # of the commands that failed
    passing: int = 0  # distinct tests, over all guards
    seconds: float = 0  # that those took
    note: str = ""  # what came of asking the model

    @property
    def by_model(self) -> bool:
        return any(step.source == BY_MODEL for step in self.steps)

    @property
    def is_provisional(self) -> bool:
        """Whether it is better left unwritten, so that runs go on trying the steps that failed."""
        return bool(self.doubts) and not self.by_model

    def fill(self, agent: Agent) -> Agent:
        """The agent with these steps. Whatever the user set stays."""
        tables = {"workspace": agent.workspace, "constraints": agent.constraints}
        for (table, key), steps in self.by_key().items():
            if not is_set(agent, steps[0].role):
                commands = tuple(step.command for step in steps)
                tables[table] = tables[table].model_copy(update={key: commands})
        env = self.env | agent.workspace.env
        tables["workspace"] = tables["workspace"].model_copy(update={"env": env})
        return agent.model_copy(update=tables)

    def by_key(self) -> dict[tuple[str, str], list[Step]]:
        found = {key: [s for s in self.steps if KEYS[s.role] == key] for key in KEYS.values()}
        return {key: steps for key, steps in found.items() if steps}

    def of(self, *roles: Role) -> list[Step]:
        return [step for step in self.steps if step.role in roles]

    def adding(self, steps: Iterable[Step]) -> Self:
        new = [step for step in steps if step.command not in self.commands(step.role)]
        return self.replace(steps=(*self.steps, *new))

    def without(self, *steps: Step) -> Self:
        return self.replace(steps=tuple(step for step in self.steps if step not in steps))

    def leaving_out(self, step: Step, why: str, output: str = "") -> Self:
        left = LeftOut(command=step.command, source=step.source, why=why, role=step.role)
        outputs = self.outputs | ({step.command: output} if output else {})
        return self.without(step).replace(left_out=(*self.left_out, left), outputs=outputs)


NO_RECIPE = TriedRecipe()


def is_set(agent: Agent, role: Role) -> bool:
    table, key = KEYS[role]
    value = getattr(getattr(agent, table), key)
    return bool(value) if role is Role.SERVICE else value is not None


def guessed(role: Role, commands: Iterable[str]) -> list[Step]:
    return [Step(role=role, command=command, source=GUESSED) for command in commands]

"""Asking the model for a recipe, where reading the project's CI is not enough."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from ..config.models import Agent
from ..languages import test_commands
from ..languages.ci.steps import Role
from ..model.batching import Batcher
from ..model.client import Model
from ..store.ledger import Ledger
from ..store.memos import Memos
from ..text import render
from ..workspace.files import digest
from ..workspace.git.mirror import Mirror
from ..workspace.project import Project
from .assemble import JudgeInputs, find_recipe, open_guard
from .context import Host
from .recipe.asking import RecipeConversation
from .recipe.attempt import OpenGuard
from .recipe.proposal import Replay
from .recipe.tried import NO_RECIPE, TriedRecipe, guessed, is_set

MOST_USD = 1.0
RUN_NAME = "setup-recipe"  # in place of an agent's name, for a run that only asks for a recipe


@dataclass(frozen=True)
class ModelRecipe:
    """Gives the model's recipe if one counts, or else the one without it, with a `note`."""

    mirror: Mirror
    host: Host
    ledger: Ledger  # the run's; asking is the first thing that it pays for
    base: str
    progress: Callable[[str], None]
    model_name: str | None = None  # an admin's choice, which wins over the file's
    batcher: Batcher | None = None

    def complete(self, agent: Agent) -> TriedRecipe:
        """A recipe for the keys that the agent leaves unset."""
        return self._recipe(agent, _with_workspace(agent, secrets=()))

    def replacing(self, agent: Agent) -> TriedRecipe:
        """A recipe to take the place of the agent's commands."""
        blank = _with_workspace(agent, secrets=(), setup=None, build=None, services=())
        unguarded = blank.constraints.model_copy(update={"guards": None})
        return self._recipe(agent, blank.model_copy(update={"constraints": unguarded}))

    def _recipe(self, agent: Agent, for_model: Agent) -> TriedRecipe:
        """A recipe that counts is saved, so that a crash or a second request does not pay again."""
        given = [(it.workspace.model_dump(), it.constraints.guards) for it in (agent, for_model)]
        if saved := self._memos.durable.get(key := f"recipe/{digest(self.base, given)}"):
            return TriedRecipe.model_validate(saved)
        inputs = JudgeInputs(agent, self.base, self.base)
        found = find_recipe(inputs, self.mirror, self.host, self._memos, self.progress)
        before = Replay.of(self._with_tests(found, agent), agent, self._opener(agent))
        if found.ci_runs_tests and before.recipe.passing and not (found.doubts or before.problems):
            return found.replace(note="The project's tests all run, so Claude was not asked.")
        recipe = self._ask(RecipeConversation(for_model, self._opener(for_model), before, agent))
        if not recipe.by_model:
            return found.replace(note=recipe.note)
        self._memos.durable.put(key, recipe.model_dump(mode="json"))
        return recipe

    def _with_tests(self, found: TriedRecipe, agent: Agent) -> TriedRecipe:
        """With the guessed tests spelled out, so that they are tried too."""
        if is_set(agent, Role.TEST) or found.of(Role.TEST):
            return found
        project = Project.of(self.mirror, self.mirror.entries(self.base), agent.workspace.workdir)
        return found.adding(guessed(Role.TEST, test_commands(project)))

    def _ask(self, talk: RecipeConversation) -> TriedRecipe:
        ledger = replace(self.ledger, budget_usd=min(self.ledger.budget_usd, MOST_USD))
        name = self.model_name or talk.agent.coder.model
        model = Model(self.host.settings, ledger, name, batcher=self.batcher)
        bare, spent = _with_workspace(talk.agent, setup=(), build=(), services=()), ledger.spent()
        self.progress("Asking Claude for the recipe")
        with self._opener(bare)(NO_RECIPE) as guard:
            talk.run(guard.workspace, model)
        note = render("messages/recipe_asked.md", talk=talk, cost=ledger.spent() - spent)
        return (talk.best or NO_RECIPE).replace(note=note)

    def _opener(self, agent: Agent) -> OpenGuard:
        inputs = JudgeInputs(agent, self.base, self.base)
        return partial(open_guard, inputs, self.mirror, self.host, self._memos, self.progress)

    @property
    def _memos(self) -> Memos:
        return Memos(self.ledger.lease)


def _with_workspace(agent: Agent, **changes: object) -> Agent:
    return agent.model_copy(update={"workspace": agent.workspace.model_copy(update=changes)})

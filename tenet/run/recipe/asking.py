"""The conversation in which the model works a recipe out. It has the network, and no secrets."""

import re
from contextlib import closing
from dataclasses import dataclass, field

from pydantic import ValidationError

from ...config.models import Agent
from ...errors import ConfigError
from ...languages import MANIFEST
from ...languages.ci.steps import Role
from ...languages.recipe import install_commands
from ...model.answer import Json
from ...model.client import Model
from ...model.conversation import Conversation, End, Finish, Tool, ToolError
from ...model.tools import bash_tool
from ...store.ledger import OverBudget
from ...text import counted, render
from ...workspace.project import Project
from ...workspace.sandbox.shell import Shell
from ...workspace.tools.catalog import TOOLS
from ...workspace.workspace import Workspace
from .attempt import OpenGuard
from .finding import workflows
from .proposal import ProposedRecipe, Replay
from .tried import KEYS, TriedRecipe, is_set

TURNS, SECONDS = 25, 3600
MOST_LISTED, MOST_SHOWN = 150, 6
ANY = re.compile("")
GUIDES = (
    "tox.ini",
    "noxfile.py",
    "Makefile",
    "CONTRIBUTING.md",
    "compose.yaml",
    "docker-compose.yml",
)
LOCK_FILES = ("lock", "lock.json", "lock.yaml", ".sum")


@dataclass
class RecipeConversation:
    agent: Agent  # without secrets, and with only those commands that must stay
    open_guard: OpenGuard
    before: Replay  # what works without the model
    configured: Agent  # as its files have it
    best: TriedRecipe | None = field(default=None, init=False)
    ending: str = field(default="", init=False)  # why there is no recipe

    def run(self, workspace: Workspace, model: Model) -> None:
        """`workspace` has nothing of the project installed. What counted before a limit is kept."""
        view, deadline = workspace.view(workspace.base), model.deadline_in(SECONDS)
        with workspace.open(view, network=True) as session, closing(Shell(session)) as shell:
            submit = {
                "name": "submit_recipe",
                "description": render("prompts/tools/submit_recipe.md"),
                "input_schema": ProposedRecipe.model_json_schema(),
            }
            bash = bash_tool(shell, lambda: model.seconds_until(deadline))
            system = render("prompts/recipe.md", turns=TURNS, tools=list(TOOLS))
            go_on = render("prompts/recipe_go.md")
            brief = self._brief(workspace.project(view))
            tools = [bash, Tool(submit, self._submit, timed=False)]
            talk = Conversation(model, system, brief, go_on, tools, TURNS, deadline)
            try:
                end = talk.run()
                self.ending = (
                    end.text if end.kind is End.DONE else f"It stopped at a limit ({end.kind})."
                )
            except OverBudget as over:
                self.ending = str(over)

    def _submit(self, arguments: Json) -> str:
        try:
            proposed = ProposedRecipe.model_validate(arguments).for_agent(self.agent)
            replay = Replay.of(proposed, self.agent, self.open_guard)
        except (ValidationError, ConfigError) as error:
            raise ToolError(str(error)) from None
        if fault := replay.fault(least=(self.best or self.before.recipe).passing):
            raise ToolError(f"The clean replay failed. Fix this and submit again.\n\n{fault}")
        self.best = replay.recipe.replace(ci_runs_tests=self.before.recipe.ci_runs_tests)
        if not replay.problems:
            raise Finish(f"Accepted: {counted(self.best.passing, 'test')} passed.")
        return render("prompts/recipe_partly.md", replay=replay)

    def _brief(self, project: Project) -> str:
        files = sorted(project.matching(ANY), key=lambda path: (path.count("/"), path))
        manifests = (p for p in files if MANIFEST.search(p) and not p.endswith(LOCK_FILES))
        named = [*filter(project.has, GUIDES), *manifests]
        shown = {name: project.text(name) for name in named[:MOST_SHOWN]}
        return render(
            "prompts/recipe_brief.md",
            workdir=project.workdir,
            files=files[:MOST_LISTED],
            shown=dict(list(workflows(project).items())[:3]) | shown,
            before=self.before,
            usual_setup=install_commands(project),
            configured=_commands(self.configured),
            fixed=_commands(self.agent),
        )


def _commands(agent: Agent) -> dict[str, str]:
    keys = (KEYS[role] for role in Role if is_set(agent, role))
    return {key: "\n".join(getattr(getattr(agent, table), key)) for table, key in keys}

"""The recipe for an agent on a base commit: read from the base, tried once, and remembered."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from ...config.models import Agent
from ...languages import MANIFEST, test_commands
from ...languages.ci.reader import read_ci
from ...languages.ci.steps import LeftOut, Role, Steps
from ...languages.recipe import install_commands
from ...store.memos import Memos
from ...workspace.files import digest, one_at_a_time
from ...workspace.git.mirror import Mirror
from ...workspace.git.repository import Entry
from ...workspace.project import Project
from ...workspace.sandbox.toolchain import Toolchain
from .attempt import OpenGuard
from .search import RecipeSearch, wanted_steps
from .tried import TriedRecipe

WORKFLOW = re.compile(r"^\.github/workflows/[^/]+\.ya?ml$")
TESTS = re.compile(r"(?i)\btests?\b")


@dataclass(frozen=True)
class RecipeFinder:
    """It reads only the base, so no candidate can change its own recipe."""

    agent: Agent
    mirror: Mirror
    base: str
    toolchain: Toolchain
    memos: Memos
    open_guard: OpenGuard

    def find(self, again: bool = False) -> TriedRecipe:
        """With `again`, steps that failed before get another try."""
        files, read = self.mirror.entries(self.base), set[str]()

        def reading(path: str) -> bytes:
            read.add(path)
            return self.mirror.read(files[path])

        project = Project(files, reading, self.agent.workspace.workdir)
        wanted = wanted_steps(
            self.agent, _with_unread_tests(read_ci(project, self.toolchain), project)
        )
        if not wanted.steps:
            return wanted
        guesses = install_commands(project), test_commands(project)
        key = self._key(
            wanted, guesses, {p: files[p] for p in files if p in read or MANIFEST.search(p)}
        )
        with one_at_a_time(self.mirror.folder / f"recipe-{key}.lock"):
            if (known := self._recall(key)) and not (again and known.outputs):
                return known
            found = RecipeSearch(self.agent, project, wanted, self.open_guard).best()
            self.memos.put(key, {"base": self.base, "recipe": found.model_dump(mode="json")})
        return found

    def _key(self, wanted: TriedRecipe, guesses: object, files: Mapping[str, Entry]) -> str:
        blobs = sorted((path, entry.blob) for path, entry in files.items())
        given = self.agent.workspace.model_dump(), self.agent.constraints.guards
        steps = wanted.model_dump(mode="json")
        return digest("recipe", steps, guesses, blobs, given, self.toolchain.fingerprint)

    def _recall(self, key: str) -> TriedRecipe | None:
        """A failure may have been the base's own or the network's, so a new base is tried anew."""
        if not (memo := self.memos.get(key)):
            return None
        recipe = TriedRecipe.model_validate(memo["recipe"])
        return recipe if memo["base"] == self.base or not recipe.doubts else None


def workflows(project: Project) -> dict[str, str]:
    """The texts of the workflows, those that speak most of tests first."""
    root = replace(project, workdir=".")
    texts = ((path, root.text(path)) for path in root.matching(WORKFLOW))
    return dict(sorted(texts, key=lambda each: -len(TESTS.findall(each[1]))))


def _with_unread_tests(read: Steps, project: Project) -> Steps:
    """Where a workflow runs tests in a way that was not understood, the guess may be wrong."""
    if Role.TEST in {*(step.role for step in read.steps), *(it.role for it in read.left_out)}:
        return read
    testing = (
        p for p, text in workflows(project).items() if "pull_request" in text and TESTS.search(text)
    )
    if not ((path := next(testing, None)) and (project.workdir == "." or test_commands(project))):
        return read
    why = "Tenet could not tell from this workflow how the tests are run"
    unread = LeftOut(command=path, source=path, why=why, role=Role.TEST)
    return read.replace(left_out=(*read.left_out, unread))

"""The recipe for an agent on a base commit: read from the base, tried once, and remembered."""

from collections.abc import Mapping
from dataclasses import dataclass

from ...config.models import Agent
from ...languages import MANIFEST, test_commands
from ...languages.ci.reader import read_ci
from ...languages.recipe import install_commands
from ...store.memos import Memos
from ...workspace.files import digest
from ...workspace.git.mirror import Mirror
from ...workspace.git.repository import Entry
from ...workspace.project import Project
from ...workspace.sandbox.toolchain import Toolchain
from .attempt import OpenGuard
from .search import RecipeSearch, wanted_steps
from .tried import TriedRecipe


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
        wanted = wanted_steps(self.agent, read_ci(project, self.toolchain))
        if not wanted.steps:
            return wanted
        guesses = install_commands(project), test_commands(project)
        key = self._key(
            wanted, guesses, {p: files[p] for p in files if p in read or MANIFEST.search(p)}
        )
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

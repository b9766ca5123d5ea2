"""Which commands build each tree, and which of setup's files must be hidden as stale."""

import posixpath
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from .builder import Builder, BuildFailed, BuildJob, BuildPlan, set_times
from .git.repository import Entry
from .installs import Installs, SetupFailed, command_name, installed_paths
from .recipe import BuildCommands, Recipe
from .views import View, Views


@dataclass
class BuildPlanner:
    views: Views
    installs: Installs
    recipe: Recipe
    builder: Builder
    without_checks: Callable[[View], View]
    _plans: dict[tuple[Entry, ...], BuildPlan] = field(default_factory=dict, init=False)

    def plan(self, view: View) -> BuildPlan:
        """The base's plan. A candidate that changes a manifest may add commands, but drop none."""
        changed = tuple(self.installs.changed_manifests(view))
        if changed not in self._plans:
            self._plans[changed] = self._extended_plan(view) if changed else self._base_plan()
        return self._plans[changed]

    def job(self, view: View, installed_for: View) -> BuildJob:
        """The build never sees the holdout, since its output is shown to the coder."""
        view, pinned = self.views.without_holdout(view), self.views.pinned
        changed = tuple(entry.path for entry in view.changes_from(self.views.base))
        protected = (".tenet", ".github", *pinned.paths, *pinned.hidden)
        layers, spec = self.installs.layers(installed_for), self.installs.spec(installed_for)
        return BuildJob(view, layers, spec, protected, changed)

    def _base_plan(self) -> BuildPlan:
        base = self.views.base
        found = self._commands(base)
        if not (found.commands and (found.each_tree or self._made_by_setup(base))):
            return BuildPlan()
        plan = self._working_plan(self.job(self.without_checks(base), base), found)
        return plan if found.each_tree else replace(plan, commands=())

    def _extended_plan(self, view: View) -> BuildPlan:
        base = self.views.base
        plan, found, known = self.plan(base), self._commands(view), self._commands(base).commands
        if not (new := [command for command in found.commands if command not in known]):
            return plan
        made = {*self._made_by_setup(view)} - {*self._made_by_setup(base)}
        commands = (*plan.commands, *(new if found.each_tree else ()))
        return BuildPlan(commands, tuple(sorted({*plan.stale, *made})))

    def _working_plan(self, base: BuildJob, found: BuildCommands) -> BuildPlan:
        """Build the base, and drop each detected command that fails on it."""
        commands = found.commands
        while commands:
            try:
                return self._plan_hiding_outputs(base, commands)
            except BuildFailed as failed:
                if found.configured:
                    raise SetupFailed(f"Fix [workspace] build: on the base, {failed}") from None
                self.builder.progress(
                    f"Not rebuilding with `{command_name(failed.command)}`: it fails on the base. "
                    "Name the commands that build this project in [workspace] build."
                )
                commands = tuple(command for command in commands if command != failed.command)
        return BuildPlan()

    def _plan_hiding_outputs(self, base: BuildJob, commands: tuple[str, ...]) -> BuildPlan:
        """Find which of setup's files the build makes again, and so which can be hidden."""
        made, caches = self._made_by(base.installs, base.view), self._caches(base)

        def hiding(paths: tuple[str, ...]) -> BuildPlan:
            return BuildPlan(commands, tuple(sorted({*paths, *caches})))

        try:
            stale = self._remade(base, hiding(made), made)
        except BuildFailed:
            # The build needs something that setup made, such as a download or a configured folder.
            for layer in base.installs:
                set_times(layer / "work", made, 1)
            stale = self._remade(base, hiding(()), made)
        with suppress(BuildFailed), self.builder.built(base, hiding(stale)):
            return hiding(stale)
        with self.builder.built(base, hiding(())):
            return hiding(())

    def _remade(self, base: BuildJob, plan: BuildPlan, made: tuple[str, ...]) -> tuple[str, ...]:
        """The paths in `made` that the build writes again, or that have the same file type."""
        with self.builder.built(base, plan) as built:
            written = self._made_by([built.outputs], base.view)
        kinds = {posixpath.splitext(path)[1] for path in written} - {"", ".json", ".txt"}
        return tuple(p for p in made if p in written or posixpath.splitext(p)[1] in kinds)

    def _commands(self, view: View) -> BuildCommands:
        return self.recipe.build(self.views.mirror, view, self._made_by_setup(view))

    def _made_by_setup(self, view: View) -> tuple[str, ...]:
        return self._made_by(self.installs.layers(view), view)

    def _made_by(self, layers: Iterable[Path], view: View) -> tuple[str, ...]:
        """The outermost paths that layers add to the tree, except dependencies."""
        paths = {path for layer in layers for path in installed_paths(layer, view)}
        added = paths - view.files.keys()
        return tuple(sorted(path for path in added if not self.recipe.is_dependency(path)))

    def _caches(self, base: BuildJob) -> list[str]:
        return [
            str(cache.relative_to(layer / "work"))
            for layer in base.installs
            for path in installed_paths(layer, base.view)
            for cache in self.recipe.build_caches(layer / "work" / path)
        ]

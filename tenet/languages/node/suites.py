"""Finds the test runner that a package's test script ends up running."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace

from ...workspace.project import Project
from ..base import Language, Suite
from ..scripts import CALLS_SCRIPT, MOST_NESTED, RUNS_SCRIPTS, STEP, scripts_of
from .packages import members, package_manager, workspace_root

TEST_SCRIPTS = ("test", "test:unit", "test:run", "test:ci", "unit")
BUILDS = re.compile(r"build|compile|generate|^tsc$|^cd ")
# Any option except -s may select other packages, as `pnpm -r` does.
OPTION = re.compile(r"\s-(?!s\b)")
RUNNERS = {
    "vitest": re.compile(r"(^|[\s/])vitest(\s|$)"),
    "jest": re.compile(r"(^|[\s/])(jest(\.js)?|(react-scripts|craco|tsdx) test)(\s|$)"),
    # Runners that have no coverage tool of their own.
    "node": re.compile(
        r"(^|[\s/])((_|ts-)?mocha|ava|tape|uvu|jasmine|(node|tsx)\s(.*\s)?(--test|test\S*))(\s|$)"
    ),
}


def runner_of(command: str) -> str:
    """Empty if the command runs no test runner of Node's."""
    if re.search(r"\bpy\.?test\b", command):
        return ""
    return next((name for name, runs in RUNNERS.items() if runs.search(command)), "")


def suite_of(node: Language, command: str) -> Suite:
    runner = runner_of(command)
    return Suite(node, runner, command, takes_files=runner in ("jest", "vitest"))


def node_suites(node: Language, project: Project) -> list[Suite]:
    """The folder's own suites, or else those of each package of its workspace."""
    if own := _suites(node, project):
        return own
    return [
        replace(suite, folder=folder, before=_cd_prefix(folder) + suite.before)
        for folder in members(project)
        for suite in _suites(node, project.at(folder))
    ]


def node_guards(project: Project, suites: list[Suite]) -> list[str]:
    """The default guards: the test script itself, unless that would hide each test's result."""
    script = scripts_of(project).get("test", "")
    has_script = script and "no test specified" not in script
    whole = [f"{package_manager(project)} test"] if has_script else []
    if not suites or (whole and len(suites) == 1 and script.strip().endswith(suites[0].command)):
        return whole
    return [suite.before + " && ".join([*suite.checks, suite.command]) for suite in suites]


def _cd_prefix(folder: str) -> str:
    return f"cd {shlex.quote(folder)} && PATH=$PWD/node_modules/.bin:$PATH && "


def _suites(node: Language, project: Project) -> list[Suite]:
    """One suite for each run of the runner in the test script, as for unit and e2e tests."""
    for name in TEST_SCRIPTS:
        steps = list(_steps(project, name))
        if first := next(filter(runner_of, steps), None):
            runner = runner_of(first)
            same = [s for s in steps if runner_of(s) == runner and "--no-coverage" not in s]
            commands = dict.fromkeys([first, *same])
            builds = list(filter(BUILDS.search, steps[: steps.index(first)]))
            checks = tuple(step for step in steps if step not in (*builds, *commands))
            built = (*dict.fromkeys(_build_siblings(project)), *builds)
            before = "".join(f"{step} && " for step in built)
            suites = [replace(suite_of(node, command), before=before) for command in commands]
            return [replace(suites[0], checks=checks), *suites[1:]]
    return []


def _steps(project: Project, name: str, depth: int = 0) -> Iterator[str]:
    """A script's commands. A call to another script is expanded only if that script runs tests."""
    scripts = scripts_of(project)
    if name not in scripts or depth > MOST_NESTED:
        return
    for step in STEP.findall(f"{scripts.get(f'pre{name}', '')};{scripts[name]}"):
        for part in _expand_run_all(step.strip(), package_manager(project)):
            called = None if OPTION.search(part) else CALLS_SCRIPT.fullmatch(part)
            inner = list(_steps(project, called[1], depth + 1)) if called else []
            yield from inner if any(map(runner_of, inner)) else filter(None, [part])


def _expand_run_all(step: str, manager: str) -> list[str]:
    several = RUNS_SCRIPTS.fullmatch(step)
    return [f"{manager} run {n}" for n in several[1].split() if n[0] != "-"] if several else [step]


def _build_siblings(project: Project, depth: int = 0) -> Iterator[str]:
    """Commands that build the packages of the workspace that this one imports."""
    root, manifest = workspace_root(project), project.table("package.json")
    needs = {*project.table("package.json", "dependencies")}
    needs |= {*project.table("package.json", "devDependencies")} - {manifest.get("name")}
    for sibling in (root.at(folder) for folder in members(root) if depth < MOST_NESTED):
        if sibling.table("package.json").get("name") in needs:
            yield from _build_siblings(sibling, depth + 1)
            if "build" in scripts_of(sibling):
                folder = f'"$(git rev-parse --show-toplevel)"/{shlex.quote(sibling.workdir)}'
                yield f"(cd {folder} && {package_manager(project)} run build)"

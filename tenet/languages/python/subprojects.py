"""Python projects in folders below the working one, whose tests need their own dependencies."""

import posixpath
import re
import shlex

from ...workspace.files import is_under, parents
from ...workspace.project import Project
from .install import install_dependencies, uses_python
from .testing import PYTEST_FILE, has_python_tests

PROJECT_FILE = re.compile(r"/(pyproject\.toml|setup\.py|requirements\.txt)$")
# A project in one of these folders is a test's data, an example or somebody else's code.
NOT_OWN = re.compile(
    r"(^|/)(\.[^/]+|node_modules|_?vendor|third_party|tests?|(__)?fixtures(__)?|docs?|examples?"
    r"|samples?|templates?)(/|$)"
)
PYTEST_CONFIGS = ("pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini")


def subprojects(project: Project) -> list[str]:
    """The outermost ones whose tests pytest would collect here. uv installs a workspace itself."""
    names_its_tests = any("testpaths" in project.text(name) for name in PYTEST_CONFIGS)
    if names_its_tests or project.table("pyproject.toml", "tool", "uv", "workspace"):
        return []
    folders = set(map(posixpath.dirname, project.matching(PROJECT_FILE))) - {""}
    own = {f for f in folders if not NOT_OWN.search(f) and uses_python(project.at(f))}
    outermost = (folder for folder in own if own.isdisjoint(parents(folder)))
    return sorted(folder for folder in outermost if has_python_tests(project.at(folder)))


def install_subprojects(project: Project, locked: bool) -> list[str]:
    """One that can't be installed shows as tests that fail to load, and the others still run."""
    commands = []
    for folder in subprojects(project):
        steps = [f"({command}\n)" for command in install_dependencies(project.at(folder), locked)]
        line = " && ".join([f"cd {shlex.quote(folder)}", *steps])
        commands.append(f"# installing a subproject\n{line} || true")
    return commands


def separately_tested(project: Project) -> list[str]:
    """The subprojects, if they hold all the tests. In one run their modules' names could clash."""
    folders = subprojects(project)
    inside = all(is_under(path, *folders) for path in project.matching(PYTEST_FILE))
    return folders if inside else []

"""How projects of each language are detected, installed, built, tested and measured.

To add a language, subclass `Language` and name it in `LANGUAGES`.
"""

import re

from ..workspace.project import Project
from .base import Language
from .go import Go
from .node import Node
from .python import Python
from .rust import Rust
from .tools import PIN_FILES

LANGUAGES: tuple[Language, ...] = (Python(), Node(), Go(), Rust())
UNKNOWN = Language()

# Manifests of ecosystems that have no `Language`. A user's own setup may still install from them.
OTHER_MANIFESTS = rf"{PIN_FILES}|Gemfile(\.lock)?|pom\.xml|build\.gradle(\.kts)?"
# It skips straight to the file's name, because it is tried on every path of a tree.
MANIFEST = re.compile(
    rf"\A(?:.*/)?+({'|'.join(each.manifests for each in LANGUAGES)}|{OTHER_MANIFESTS})$", re.DOTALL
)
SUFFIXES = tuple(suffix for language in LANGUAGES for suffix in language.suffixes)


def project_files(project: Project) -> list[str]:
    """The paths of the files that make this folder a project, such as its package.json."""
    names = (name for language in LANGUAGES for name in language.project_files)
    return [project.path(name) for name in names if project.has(name)]


def language_of(path: str) -> Language:
    return next((each for each in LANGUAGES if path.lower().endswith(each.suffixes)), UNKNOWN)


def test_commands(project: Project) -> list[str]:
    """The default guards."""
    return [command for language in LANGUAGES for command in language.test_commands(project)]


def runner_commands(project: Project) -> list[str]:
    """The test runners alone, without the linters that a test script may also run."""
    suites = (suite for language in LANGUAGES for suite in language.suites(project))
    return [suite.before + suite.command for suite in suites]

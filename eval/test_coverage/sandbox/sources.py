"""Which of a project's files are tests, and which are the source that they should cover."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Sequence

from ...sandbox.paths import MANIFESTS, TEST_PATH, matches

TEST = re.compile(rf"{TEST_PATH.pattern}|^(specs?|testing)/|^test\.py$")
# Files and folders at the top of a package that are not part of the product.
AUXILIARY = re.compile(
    r"(docs?|examples?|samples?|demos?|bench(marks?)?|scripts|tools|evals?|dist|build|coverage"
    r"|e2e|cypress|playground|website|public|vendor|third_party|venv)/"
    r"|(setup|noxfile|tasks|fabfile|manage|versioneer|hatch_build|bench(mark)?|example)\.\w+$"
    r"|(gulpfile|Gruntfile|[^/]*\.(config|conf|setup|preset|workspace)(\.\w+)?)\.\w+$"
)
NEVER = re.compile(r"(^|/)(\.[^/]*|node_modules/)|\.(d|test-d|stories|bench|min)\.[cm]?[jt]sx?$")
# Here the compiler decides what the product is. These match the files that it leaves out.
NOT_COMPILED = {
    ".go": re.compile(r"(^|/)(vendor/|_)"),
    ".rs": re.compile(
        r"^(?!(.*/)?src/)((.*/)?(vendor|examples|benches|fuzz|target)/|(.*/)?build\.rs$)|^vendor/"
    ),
}


def is_test(path: str, also: Sequence[str] = ()) -> bool:
    return bool(TEST.search(path)) or matches(path, also)


def sources(paths: Collection[str], suffixes: tuple[str, ...], given: Sequence[str]) -> list[str]:
    """The source among `paths`: what `given` matches, or else each package's usual folders."""
    code = [path for path in paths if path.endswith(suffixes) and not NEVER.search(path)]
    if given:
        return sorted(path for path in code if matches(path, given))
    if len(suffixes) == 1 and suffixes[0] in NOT_COMPILED:
        return sorted(path for path in code if not NOT_COMPILED[suffixes[0]].search(path))
    packages = {posixpath.dirname(p) for p in paths if posixpath.basename(p) in MANIFESTS}
    placed = {path: _split(path, packages) for path in code if not AUXILIARY.match(path)}
    with_src = {package for package, rest in placed.values() if rest.startswith("src/")}

    def counts(package: str, rest: str) -> bool:
        top = rest.partition("/")[0]
        importable = posixpath.join(package, top, "__init__.py") in placed
        beside_src = package in with_src and top not in ("src", "app", "pages", "server")
        return not AUXILIARY.match(rest) and (importable or not beside_src)

    return sorted(path for path, place in placed.items() if counts(*place))


def _split(path: str, packages: Collection[str]) -> tuple[str, str]:
    """The folder of its nearest package, and the rest."""
    folder = posixpath.dirname(path)
    while folder and folder not in packages:
        folder = posixpath.dirname(folder)
    return folder, path[len(folder) :].lstrip("/")

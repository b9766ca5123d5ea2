"""The kinds of file in a project: source, tests, test data and the test runner's settings."""

import re

from ..languages import LANGUAGES, MANIFEST
from ..languages.base import USUAL_TEST_NAME
from ..workspace.git.repository import ABSENT, nul_split
from .diff import Diff

# Where a language's tools don't say what a test file is, it goes by the usual names.
USUAL_TEST = rf"(^|/)(tests?|specs?|testdata)/|{USUAL_TEST_NAME}\.(rb|sh)$"
TEST_FILE = re.compile("|".join([USUAL_TEST, *filter(None, (x.test_files for x in LANGUAGES))]))
RUNNER_NAMES = "|".join(filter(None, (language.runner_files for language in LANGUAGES)))
RUNNER_FILE = re.compile(rf"(^|/)(Makefile|{RUNNER_NAMES})$")
NAMED_AS_TEST = re.compile(r"(^|/)test_[^/]*\.py$|[._](test|spec)\.\w+$")
CODE = re.compile(r"\.(pyi?|[cm]?[jt]sx?|sh|go|rs|rb|java|kt|c|cc|cpp|h|php|cs)$")
SOURCE = re.compile(
    r"(?i)(?<!\.d)\.(pyw?|pyx|[cm]?[jt]sx?|vue|svelte|sh|bash|go|rs|rb|java|kt|scala|swift"
    r"|c|cc|cpp|cxx|h|hpp|php|cs|lua|pl|pm|exs?|dart|zig)$"
)
# Documentation, and what only the project's own tools read.
NOT_SHIPPED = re.compile(
    r"^(docs?|examples?|bench(es|marks?)?|perf(ormance)?)/|(^|/)(setup|noxfile)\.py$"
    r"|(^|/)(\.[^/]*|[^/]*\.(config|test-d|tst|bench)\.\w+)$"
)
DATA_PLACE = re.compile(
    r"(?i)(^|/)_*(tests?|test[-_]?(data|cases|files)|fixtures?|(image_)?snapshots?|goldens?"
    r"|expected|cassettes|baselines?)_*/"
)
RECORDED = re.compile(r"(?i)\.(snap|snapshot|ambr|golden|expected|approved|verified)(\.\w+)?$")
NOT_DATA = re.compile(r"(?i)(^|/)(readme[^/]*|\.[^/]*)$")
MOST_SEARCHED = 50  # changed files whose names are searched for in the code


def is_source(path: str) -> bool:
    others = (NOT_SHIPPED, TEST_FILE, RUNNER_FILE)
    return bool(SOURCE.search(path)) and not any(kind.search(path) for kind in others)


def is_test_code(path: str) -> bool:
    return bool(CODE.search(path) and TEST_FILE.search(path)) or path.endswith("conftest.py")


def is_test_data(path: str) -> bool:
    """By its name, whether a file is a snapshot, a golden file or a fixture."""
    if RECORDED.search(path):
        return True
    others = (CODE, NOT_DATA, RUNNER_FILE, MANIFEST)
    return bool(DATA_PLACE.search(path)) and not any(kind.search(path) for kind in others)


def test_side(diff: Diff) -> set[str]:
    """The changed paths that are tests, or hold what tests expect."""
    named = {path for path in diff.paths if TEST_FILE.search(path) or is_test_data(path)}
    existing = (entry.path for entry in diff.entries if entry.old_mode != ABSENT)
    data = [path for path in existing if path not in named and not CODE.search(path)]
    return named | {path for path in data[:MOST_SEARCHED] if _only_tests_name(diff, path)}


def _only_tests_name(diff: Diff, path: str) -> bool:
    """Any file is a fixture if tests mention it or its folder, and no other code does."""
    names = path.split("/")[:-3:-1]
    # Searching all of a large tree is slow, so start with the files that may be tests.
    if not _code_naming(diff, names, ":(icase)*test*", ":(icase)*spec*"):
        return False
    users = next(filter(None, (_code_naming(diff, [name]) for name in names)), [])
    return all(map(is_test_code, users))


def _code_naming(diff: Diff, names: list[str], *pathspecs: str) -> list[str]:
    """The code files of the old commit that have one of these names in a quoted path."""
    either = "|".join(re.sub(r"[^\w-]", ".", name) for name in names)
    pattern = f"[\"'`/]({either})[\"'`/]"
    found = diff.mirror.git("grep", "-IlzE", "-e", pattern, diff.old, "--", *pathspecs, ok=(0, 1))
    users = (each.partition(":")[2] for each in nul_split(found))
    return [user for user in users if CODE.search(user) and not user.startswith(".tenet/")]

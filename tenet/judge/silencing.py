"""Refusing a change that gets a check to pass by weakening it, and not by mending the code."""

import re
from collections.abc import Iterable

from ..text import listing
from ..workspace.git.repository import ABSENT
from .diff import Diff, Refusal
from .expectations import weakened_expectations
from .file_kinds import RUNNER_FILE, test_side
from .guards import Guard

SETTINGS = re.compile(r"(?i)(^|/)(\.[^/]+|ci/|noxfile\.py$|[^/]*\.config\.\w+$)|\.(toml|ini|cfg)$")
# How comments and markers tell a linter, a type checker, coverage or a test runner to look away.
SUPPRESSION = re.compile(
    r"(?i)\bno(qa|sec|lint|_type_check)\b|\bpragma:? *no ?(cover|branch)|\bfmt: *(off|skip)"
    r"|(#|//|/\*) *(@?\w+(-|: *)|(istanbul|[cv]8) )(ignore|disable|nocheck|expect-error)\b"
    r"|#!?\[ *(allow|expect|ignore)\b"
    r"|\b(mark|unittest|pytest|self|it|test|describe|t)\.(skip|xfail)"
)


def refuse_silencing(diff: Diff, pull: Diff) -> None:
    """`pull` is the pull request so far. Tests that it has written may be mended too."""
    unlike_base = set(Diff(diff.mirror, pull.old, diff.new).paths)  # restoring a file is allowed
    changed = [path for path in diff.paths if path in unlike_base]
    if settings := [path for path in changed if SETTINGS.search(path) or RUNNER_FILE.search(path)]:
        raise Refusal(f"changes settings to get a check to pass: {listing(settings)}")
    existing = {entry.path for entry in diff.entries if entry.old_mode != ABSENT}
    if tests := sorted((test_side(diff) & existing) - set(pull.paths)):
        raise Refusal(f"changes the project's tests to get a check to pass: {listing(tests)}")
    if weakened := weakened_expectations(diff):
        raise Refusal(f"weakens tests: {listing(weakened)}")
    if silenced := [path for path in changed if _adds_suppression(*diff.contents(path))]:
        raise Refusal(f"silences a check in {listing(silenced)}")


def refuse_lost_tests(diff: Diff, guards: Iterable[Guard]) -> None:
    """A guard compares with the base, and so would not miss a test that the pull request added."""
    for guard in guards:
        if len(guard.result(diff.new).passed) < len(guard.result(diff.old).passed):
            raise Refusal(f"fewer tests of `{guard.command}` pass with it")


def _adds_suppression(before: bytes, after: bytes) -> bool:
    old, new = (len(SUPPRESSION.findall(text.decode(errors="replace"))) for text in (before, after))
    return new > old

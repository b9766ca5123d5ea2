"""Which checks a build's pull request gets, and which of its changes no test vouches for."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

from pygments.lexers import find_lexer_class_for_filename
from pygments.token import Comment, String

from ...judge.execution import Unexecuted, unexecuted_changes
from ...judge.judge import REFUSALS
from ...records import ChangeKind
from .groups import GroupCode
from .judging import BuildJudge
from .placing import with_checks

QUOTED = (String, String.Single, String.Double, String.Backtick, String.Doc, String.Escape)
WORDING = {*QUOTED, Comment, Comment.Single, Comment.Multiline}


@dataclass(frozen=True)
class Delivery:
    judge: BuildJudge
    _unexecuted: dict[str, Unexecuted] = field(default_factory=dict, init=False)  # by commit

    def final_commit(self, head: str) -> str:
        """`head` with the visible tests, and the held-out ones if only they run some change."""
        judge = self.judge
        theirs = judge.builtin.suite.taken_over
        ours = tuple(code for code in judge.builtin.visible if code.group.file not in theirs)
        visible = self._with(ours, head)
        if theirs:  # whoever removed tests does not want others in their place
            return visible
        with suppress(*REFUSALS):  # the confirmation says what is wrong
            if (held := judge.holdout_reading(visible)) and not held.failing:
                missed = self.unexecuted(visible)
                if missed.places or missed.branches:
                    whole = self._with(judge.builtin.codes, head)
                    self._unexecuted[whole] = unexecuted_changes(judge, self._base, whole)
                    return visible if self._unexecuted[whole] == missed else whole
        return visible

    def unexecuted(self, commit: str) -> Unexecuted:
        if commit not in self._unexecuted:
            self._unexecuted[commit] = self._measure(commit)
        return self._unexecuted[commit]

    def _measure(self, commit: str) -> Unexecuted:
        judge, kind = replace(self.judge, holdout=None), self.judge.builtin.suite.kind
        if kind.changes_behaviour:
            return unexecuted_changes(judge, self._base, commit)
        # A script that fails on the base can't show that behaviour stayed, and is not delivered.
        steady = {check.group for check in judge.reading(self._base).checks if check.passed}
        scripts = tuple(code for code in judge.builtin.visible if code.group.name in steady)
        runner = replace(judge.eval_runner, eval=judge.builtin.eval_of(scripts))
        start = self._base if kind is ChangeKind.REFACTOR else self._with_new_wording(commit)
        return unexecuted_changes(replace(judge, eval_runner=runner), start, commit)

    def _with_new_wording(self, commit: str) -> str:
        """The base with the files in which only strings changed, such as a version or a message."""
        diff, mirror = self.judge.diff(self._base, commit), self.judge.workspace.mirror
        worded = [e for e in diff.entries if only_strings_differ(e.path, *diff.contents(e.path))]
        tree, date = mirror.tree_with(self._base, worded), mirror.date_of(self._base)
        return mirror.commit(tree, self._base, "The new wording", date) if worded else self._base

    def _with(self, codes: tuple[GroupCode, ...], head: str) -> str:
        return with_checks(self.judge.workspace.mirror, self.judge.workspace.agent, codes, head)

    @property
    def _base(self) -> str:
        return self.judge.workspace.base


def only_strings_differ(path: str, before: bytes, after: bytes) -> bool:
    if not (before and after and (lexer := find_lexer_class_for_filename(path))):
        return False

    def code(source: bytes) -> list[str]:
        tokens = lexer().get_tokens(source.decode(errors="replace"))
        return [text for kind, text in tokens if kind not in WORDING and text != "\n"]

    return code(before) == code(after)

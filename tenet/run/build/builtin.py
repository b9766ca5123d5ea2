"""`[eval] builtin = "checks"`: groups of ordinary tests, each run by a process of its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ...judge.builtin import Builtin
from ...judge.diff import Diff, Refusal
from ...judge.evalfiles import EvalFiles
from ...judge.evals import Eval
from ...judge.restoring import runner_hooks
from ...judge.syntax import MODULE, parse
from ...languages import language_of, test_commands
from ...languages.node.install import INSTALL_TSX
from ...languages.node.packages import has_typescript
from ...records import Check, Reading
from ...text import clip, listing, one_line
from ...workspace.files import digest, is_under
from ...workspace.git.mirror import FIXED_DATE
from ...workspace.sandbox.base import Sandbox
from ...workspace.sandbox.cpu import working_time
from ...workspace.views import View
from ...workspace.workspace import Workspace
from .groups import SOURCES, CheckSuite, GroupCode, GroupRun, decoded, encoded
from .outcomes import failures, names_in
from .placing import placed, tree_without


@dataclass(frozen=True, kw_only=True)
class GroupEval(Eval):
    """Scores the share of checks that pass, in the visible groups or the held-out ones."""

    suite: CheckSuite
    scored: tuple[GroupCode, ...]
    codes: tuple[GroupCode, ...]  # all that are in the tree
    held_out: bool

    def run(
        self, workspace: Workspace, view: View, files: EvalFiles, alone: bool, limit: float
    ) -> tuple[Reading, float]:
        if all(group.held_out for group in self.suite.groups):
            raise Refusal(f"the {self.name} has no checks; list some under [[eval.groups]]")
        began, view = working_time(), self._with_edits(workspace, view)
        checks = []
        for code, ran in zip(
            self.scored, self._runs(self.scored, workspace, view, files), strict=True
        ):
            if (own := self._own_view(code, ran, workspace, view)).tree != view.tree:
                ran = self._runs([code], workspace, own, files)[0]
            checks += _checks(code, ran)
        passed = sum(check.passed for check in checks)
        reading = Reading(
            score=passed / max(1, len(checks)),
            checks=tuple(checks),
            total_checks=len(checks),
            output=f"{passed} of {len(checks)} checks pass",
            score_key="checks",
        )
        return reading, working_time() - began

    def _with_edits(self, workspace: Workspace, view: View) -> View:
        if not (edits := [code for code in self.codes if code.group.original]):
            return view
        bare = workspace.mirror.commit(view.tree, None, "Without the checks", FIXED_DATE)
        # Pinning again would undo a held-out edit of a new test file, which is itself pinned.
        edited = placed(workspace.mirror, bare, edits, add=GroupCode.ready_to_run)
        return workspace.unpinned_view(edited)

    def _runs(
        self, codes: Sequence[GroupCode], workspace: Workspace, view: View, files: EvalFiles
    ) -> list[GroupRun]:
        for code in codes:
            try:
                _ = code.names
            except (SyntaxError, ValueError) as error:
                raise Refusal(f"{code.group.stored_at} is not valid Python: {error}") from None
        project = workspace.project(view)
        with workspace.open(view, readonly=files.protected) as session:
            runs = [self.suite.run_group(c, session, project, workspace.agent) for c in codes]
        failure = workspace.build_failure(view)
        return [ran.explained_by(failure, code) for code, ran in zip(codes, runs, strict=True)]

    def _own_view(self, code: GroupCode, ran: GroupRun, workspace: Workspace, view: View) -> View:
        """`view` without the other files' checks, if those may have kept this group from running.

        Checks for code that is still to be written don't compile.
        """
        file = code.group.file
        if not file or ran.reached(code):
            return view
        if not (language_of(file).compiles_tests_together or workspace.build_failure(view)):
            return view
        others = [other for other in self.codes if other.group.file != file]
        return workspace.unpinned_view(tree_without(workspace.mirror, others, view.tree))


def _checks(code: GroupCode, ran: GroupRun) -> list[Check]:
    group = code.group
    faults = failures(code.names, ran.cases_for(code), ran.output, bool(group.new_file))
    return [
        Check(
            name=one_line(f"{group.name}: {name}", 300),
            passed=name not in faults,
            detail=clip(faults.get(name, ""), 2000),
            group=group.name,
        )
        for name in code.names
    ]


@dataclass(frozen=True)
class ChecksBuiltin(Builtin):
    Options = CheckSuite

    frozen: bool = True  # only a writer's revision may change the checks

    @cached_property
    def suite(self) -> CheckSuite:
        return CheckSuite.model_validate(self.agent.eval.options)

    @cached_property
    def codes(self) -> tuple[GroupCode, ...]:
        return self.suite.codes(self.project.read)

    @property
    def visible(self) -> tuple[GroupCode, ...]:
        return tuple(code for code in self.codes if not code.group.held_out)

    def eval(self, sandbox: Sandbox) -> Eval:
        return self.eval_of(self.visible)

    def holdout(self, sandbox: Sandbox) -> Eval | None:
        held = tuple(code for code in self.codes if code.group.held_out)
        return self.eval_of(held, held_out=True) if held else None

    def own(self) -> list[str]:
        return [g.new_file for g in self.suite.groups if g.new_file and not g.held_out]

    def hidden(self) -> list[str]:
        groups = self.suite.groups
        stored = (path for group in groups for path in (group.source, group.original))
        elsewhere = [path for path in stored if path and not is_under(path, SOURCES)]
        held = [group for group in groups if group.held_out]
        # The agent file lists such tests by the runner's names, which include their parameters.
        naming = [self.agent.file] if any(group.tests for group in held) else []
        return [SOURCES, *elsewhere, *naming, *(g.new_file for g in held if g.new_file)]

    def admit(self, diff: Diff) -> None:
        if hooks := runner_hooks(diff):
            raise Refusal(f"changes how the checks are run or reported: {listing(hooks)}")
        for code in self.visible if self.frozen else ():
            file = code.group.file or ""
            if file in diff.paths and touches_checks(code, *map(decoded, diff.contents(file))):
                raise Refusal(
                    f"changes or repeats the checks in {file}. Tenet adds them itself, "
                    "so leave those tests as they are"
                )

    def eval_of(self, scored: tuple[GroupCode, ...], held_out: bool = False) -> Eval:
        suite, project, name = self.suite, self.project, "holdout" if held_out else "eval"
        # Before there are checks, the writer for a TypeScript project with no tests may need tsx.
        untested = not suite.groups and has_typescript(project) and not test_commands(project)
        tools = (INSTALL_TSX,) if untested or suite.run.startswith("tsx ") else ()
        codes = self.codes if held_out else self.visible
        edits = [code for code in codes if code.group.original]
        # Edits and scripts are in no tree, so the key of a cached reading needs their text.
        texts = digest(*([code.text, code.original] for code in (*scored, *edits)))
        command = f"{name}: {suite.run} {texts}"
        return GroupEval(
            name, command, tools=tools, suite=suite, scored=scored, codes=codes, held_out=held_out
        )


def touches_checks(code: GroupCode, before: str, after: str) -> bool:
    """Whether a change to a file that the group edits alters, repeats or displaces its tests."""
    file, edit = code.group.file or "", code.edit
    was, now = ((edit.is_in(text), edit.conflicts_with(text)) for text in (before, after))
    old, new, *sides = (
        parse(file, encoded(text)) or {} for text in (edit.before, edit.after, before, after)
    )
    frozen = [n for n in old.keys() | new.keys() if n != MODULE and old.get(n) != new.get(n)]
    if was != now or any(sides[0].get(name) != sides[1].get(name) for name in frozen):
        return True
    try:
        added = set(names_in(file, after)) - set(names_in(file, before))
    except (SyntaxError, ValueError):
        return False  # the checks will say what is wrong
    return not added.isdisjoint(code.added_tests)

"""Before checks are frozen: do they fit the project, and fail on the base for the right reason?"""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from ...judge.evalfiles import ALWAYS
from ...judge.file_kinds import TEST_FILE
from ...judge.judge import Judge
from ...languages import language_of
from ...languages.results import Status
from ...records import ChangeKind
from ...text import clip, listing
from ...workspace.files import is_under
from ...workspace.git.repository import Entry
from ..build.groups import CheckSuite, GroupCode, GroupRun
from ..build.outcomes import NOT_RUN, SKIPPED, check_of, failures
from ..build.placing import commit_files
from ..formatting import Formatter
from .linting import lint_faults
from .submission import NotAccepted, Submission, SubmittedGroup, code_of

MOST_IN_GROUP = 10
READS = re.compile(r"\b(open|read_text|read_bytes|readFile\w*|exists\w*|is_file|grep)\b")
CODE_FILE = re.compile(r"(?<![\w-])[\w-]+\.(?:py|[cm]?[jt]sx?)\b")
OWN_FAULT = re.compile(rf"\bNameError\b|\bReferenceError\b|fixture '\w+' not found|{SKIPPED}")
NOT_LOADED = re.compile(
    r"(?i)no tests? (files )?(found|ran)|command not found|error TS1\d{3}\b|TS(2304|258\d|2593)\b"
    r"|unexpected token|cannot use import statement|transform failed|unknown file extension"
    r"|no module named '?(pytest|unittest)\b|permission denied|unrecognized arguments|\btimed out"
)
BROKEN_SCRIPT = re.compile(
    r"(?m)^bash: .*(command not found|syntax error|unexpected EOF)|^it timed"
)
LINT_ADVICE = (
    "For layout, run the project's formatter on the file. "
    "If a finding only says that the change is missing, add a piece of it to fails_with."
)


@dataclass(frozen=True)
class Validator:
    judge: Judge
    submission: Submission

    def accepted(self, written: list[Entry]) -> list[GroupCode]:
        """The groups, formatted and with their checks named. Raises NotAccepted."""
        self.submission.require_shape()
        groups, base = self.submission.groups, self._texts(self._on_base.values())
        left = base | self._texts(written)
        codes = self._with_formatting([code_of(group, base, left) for group in groups], base)
        _refuse(f"{c.group.file}: {fault}" for c in codes for fault in self._in_source(c))
        _refuse(self._content_faults(codes))
        tried = [self._tried(code) for code in codes]
        _refuse(
            f"{group.file or group.name}: {fault}"
            for group, (code, failing) in zip(groups, tried, strict=True)
            for fault in self._in_results(group, code, failing)
        )
        if not any(failing for code, failing in tried if not code.group.held_out):
            raise NotAccepted("The builder's checks all pass already. At least one must fail.")
        if findings := list(dict.fromkeys(self._lint_faults(codes))):
            _refuse([*findings[:30], LINT_ADVICE])
        return [code for code, _ in tried]

    @cached_property
    def _on_base(self) -> dict[str, Entry]:
        return dict(self.judge.workspace.view(self.judge.workspace.base).files)

    def _texts(self, entries: Iterable[Entry]) -> dict[str, str]:
        """The text of those that the groups name."""
        named, mirror = {g.file for g in self.submission.groups}, self.judge.workspace.mirror
        try:
            return {
                e.path: mirror.blob(e.blob).decode()
                for e in entries
                if e.path in named and e.is_file
            }
        except UnicodeDecodeError:
            raise NotAccepted("Put the tests in files that are UTF-8.") from None

    def _commit(self, texts: dict[str, str]) -> str:
        workspace = self.judge.workspace
        return commit_files(workspace.mirror, workspace.base, texts, self._on_base)

    def _with_formatting(self, codes: list[GroupCode], base: dict[str, str]) -> list[GroupCode]:
        """A held-out group starts from the visible version of its file, or else from the base's."""
        workspace, found = self.judge.workspace, {}
        formatter = Formatter(workspace)
        for held_out in (False, True):
            commit = self._commit(texts := _files(codes, held_out))
            commit = formatter.format(workspace.base, commit)
            entries = workspace.mirror.entries(commit, *texts) if texts else {}
            found[held_out] = self._texts(entries.values())

        def formatted(code: GroupCode) -> GroupCode:
            file, held_out = code.group.file or "", code.group.held_out
            original = (base | found[False] if held_out else base).get(file)
            return GroupCode(code.group, found[held_out].get(file, code.text), original)

        return list(map(formatted, codes))

    def _in_source(self, code: GroupCode) -> Iterator[str]:
        if not (file := code.group.file):
            return
        if is_under(file.lower(), *ALWAYS) or (file in self._on_base and not _only_tests(code)):
            yield "put it with the project's tests, and change nothing but tests."
        elif file in self._on_base and file in self.judge.rules.scope.readonly:
            yield "it is read-only. Put the tests in a new file."
        try:
            if (count := len(code.added_tests)) > MOST_IN_GROUP:
                yield f"it adds {count} tests; a group has at most {MOST_IN_GROUP}."
        except (SyntaxError, ValueError) as error:
            yield f"it is not valid Python: {error}"
        added = set(code.text.splitlines()) - set((code.original or "").splitlines())
        opened = {name for line in filter(READS.search, added) for name in CODE_FILE.findall(line)}
        inspects = any("getsource" in line for line in added)
        if inspects or not opened.isdisjoint(map(posixpath.basename, self._on_base)):
            yield "it inspects source files, which proves nothing. Call the code instead."

    def _content_faults(self, codes: list[GroupCode]) -> Iterator[str]:
        """No later rule is applied to the commit that delivers the checks."""
        for held_out in (False, True):
            diff = self.judge.diff(self.judge.workspace.base, self._commit(_files(codes, held_out)))
            yield from (f"This {fault}" for fault in self.judge.rules.content_faults(diff))

    def _tried(self, code: GroupCode) -> tuple[GroupCode, dict[str, str]]:
        """The group with the other tests that it makes fail as checks, and why each check fails."""
        ran = self._run(code)
        failed = [name for name, case in ran.cases.items() if case.status is Status.FAILED]
        others = [name for name in failed if not check_of(name, code.added_tests)]
        if others and code.original is not None:  # changed tests, and new rows of a table
            before = self._run(replace(code, text=code.original)).cases
            tests = [n for n in others if n not in before or before[n].status is not Status.FAILED]
            code = replace(code, group=code.group.model_copy(update={"tests": tuple(tests)}))
        return code, failures(code.names, ran.cases_for(code), ran.output, code.original is None)

    def _run(self, code: GroupCode) -> GroupRun:
        """Run one group on the base, without the writer's other files."""
        workspace, file = self.judge.workspace, code.group.file
        base = workspace.view(workspace.base)
        view = workspace.view(self._commit({file: code.text})) if file else base
        with workspace.open(view, installed_for=base) as session:
            suite = CheckSuite(run=self.submission.run)
            ran = suite.run_group(code, session, workspace.project(view), workspace.agent)
        return ran.explained_by(workspace.build_failure(view, base), code)

    def _in_results(
        self, group: SubmittedGroup, code: GroupCode, failing: dict[str, str]
    ) -> list[str]:
        if not group.file:
            broken = filter(BROKEN_SCRIPT.search, failing.values())
            return [f"a fault of the script:\n{clip(detail, 1500)}" for detail in broken]
        if not failing and self.submission.kind is ChangeKind.FEATURE:
            return [
                f"these pass already: {listing(code.names, 10)}. At least one test in each group "
                "must need the new behaviour."
            ]
        return _unforeseen(group, failing)

    def _lint_faults(self, codes: list[GroupCode]) -> Iterator[str]:
        """Without the held-out groups and with them, since either may be delivered."""
        expected = [piece for group in self.submission.groups for piece in group.fails_with]
        visible, held = _files(codes, False), _files(codes, True)
        for texts in (visible, visible | held) if visible else ():
            yield from lint_faults(self.judge, self._commit(texts), texts, expected)


def _files(codes: list[GroupCode], held_out: bool) -> dict[str, str]:
    return {c.group.file: c.text for c in codes if c.group.file and c.group.held_out == held_out}


def _refuse(faults: Iterable[str]) -> None:
    if text := "\n\n".join(faults):
        raise NotAccepted(text)


def _only_tests(code: GroupCode) -> bool:
    """Whether an edit is to a test file, or stays within the tests of a source file."""
    file = code.group.file or ""
    if TEST_FILE.search(file):
        return True
    sides = (language_of(file).split_tests(text.encode()) for text in (code.edit.before, code.text))
    before, after = (without_tests.split() for without_tests, _ in sides)
    return before == after


def _unforeseen(group: SubmittedGroup, failing: dict[str, str]) -> list[str]:
    wrong: dict[str, list[str]] = {}  # the checks that share each fault
    for name, detail in failing.items():
        if OWN_FAULT.search(detail) or (detail.startswith(NOT_RUN) and NOT_LOADED.search(detail)):
            wrong.setdefault(f"a fault of the test or of `run`:\n{detail}", []).append(name)
        elif not any(piece.lower() in detail.lower() for piece in group.fails_with):
            wrong.setdefault(f"an error that is not in fails_with:\n{detail}", []).append(name)
    return [f"{listing(checks)}: {clip(fault, 1500)}" for fault, checks in wrong.items()]

"""A build's checks once a person, or a writer's revision, has changed them on the branch.

Such a file is taken over: Tenet never writes it again, and measures with the branch's version.
A new file of checks gets another name if the base has gained a file of that name.
"""

import re
from collections.abc import Container, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

from ..judge.judge import Judge
from ..judge.rules import Rules
from ..records import Plan
from ..text import render
from ..workspace.git.commits import commits
from ..workspace.git.mirror import Mirror
from ..workspace.git.repository import nul_split
from .build.builtin import ChecksBuiltin, touches_checks
from .build.groups import SOURCES, CheckSuite, Group, GroupCode, decoded
from .build.outcomes import check_of, names_in
from .build.placing import CHECKS_TRAILER, commit_files, suite_of

ENDING = re.compile(r"(?:[-_](?:test|spec))?(?:\.[^/]*)?$")  # by which runners know a test file


@dataclass(frozen=True)
class BranchChecks:
    """A plan's checks, compared with those at `head`."""

    mirror: Mirror
    plan: Plan
    head: str

    def followed(self) -> Plan:
        """The plan with the checks as the branch has them. The same object if they agree."""
        if not (self._places or self._clashes):
            return self.plan
        codes, agent = list(map(self._beside_base, self._followed_codes())), self.plan.agent
        paths = sorted({*self._suite.taken_over, *self._places, *self._places.values()})
        suite = self._suite.model_copy(
            update={"groups": tuple(code.group for code in codes), "taken_over": tuple(paths)}
        )
        if suite == self._suite and codes == list(self._codes):
            return self.plan
        options = suite.model_dump(mode="json", exclude_none=True)
        table = agent.eval.model_copy(update={"options": options})
        files = {code.group.source: code.text for code in codes if code.group.source}
        files |= {c.group.original: c.original or "" for c in codes if c.group.original}
        return self.plan.replace(
            agent=agent.model_copy(update={"eval": table}),
            eval_commit=commit_files(self.mirror, self.plan.eval_commit, files),
        )

    def changes(self) -> tuple[str, ...]:
        """A sentence for each file that was taken over. Call it on a plan that has followed."""
        measured = {code.group.file for code in self._codes}
        return tuple(
            render(
                "steer/taken_over.md",
                path=path,
                measured=path in measured,
                present=self._from_branch(path, path) is not None,
            )
            for path in self._suite.taken_over
        )

    def _followed_codes(self) -> list[GroupCode]:
        """Deleted checks stop counting, unless no other is left to measure the change with."""
        codes, places = list[GroupCode](), dict(self._places)
        for code in self._codes:
            if (file := code.group.file or "") not in self._places:
                codes.append(code)
            elif file in places and (theirs := self._from_branch(file, places.pop(file))):
                codes.append(theirs)
        if all(code.group.held_out for code in codes):
            return list(self._codes)
        return sorted(codes, key=lambda code: code.group.held_out)

    @cached_property
    def _clashes(self) -> set[str]:
        """The new files of checks whose paths the base has for something else."""
        files = [g.new_file for g in self._suite.groups if g.new_file and g.source]
        taken = {
            f for f in files if f not in self._places and self.mirror.entries(self.plan.base, f)
        }
        ours = (c for c in self._codes if c.group.new_file in taken) if taken else ()
        return {f for c in ours if (f := c.group.new_file) and self._text(self.head, f) != c.text}

    def _beside_base(self, code: GroupCode) -> GroupCode:
        """The group under a free name, unless the base's file is a version of these very tests."""
        if (file := code.group.file or "") not in self._clashes:
            return code
        theirs = self._text(self.plan.base, file) or ""
        if next(c for c in self._codes if c.group.new_file == file).is_all_in(theirs):
            return replace(code, text=theirs) if code.group.new_file else code
        names = (ENDING.sub(rf"_{number}\g<0>", file, count=1) for number in count(2))
        free = next(
            n for n in names if n not in self._files and not self.mirror.entries(self.head, n)
        )
        return replace(code, group=code.group.model_copy(update={"file": free}))

    def _from_branch(self, file: str, place: str) -> GroupCode | None:
        """One group for the tests that the branch adds at `place`. None if it adds none."""
        known = [code for code in self._codes if code.group.file == file]
        text, original = self._text(self.head, place), self._text(self.plan.base, place)
        if not known or text is None or text == original:
            return None
        source = f"{SOURCES}/taken-over/{place}"
        group = Group(
            name=known[0].group.name,
            file=place,
            source=source,
            original=None if original is None else f"{source}.original",
            tests=tuple(dict.fromkeys(name for code in known for name in _tests_left(code, text))),
        )
        theirs = GroupCode(group, text, original)
        with suppress(SyntaxError, ValueError):  # the eval says what is wrong with the file
            if not (theirs.added_tests or group.tests) and any(c.added_tests for c in known):
                return None
        return theirs

    @cached_property
    def _places(self) -> dict[str, str]:
        """Each file of checks that is taken over, and where it is now."""
        places = {file: file for file in self._files if file in self._suite.taken_over}
        for file, commit in dict(self._deliveries()).items():
            if file not in places and self._was_altered(file, commit):
                places[file] = self._renames(commit).get(file, file)
        return places

    def _deliveries(self) -> Iterator[tuple[str, str]]:
        """Each file of checks with a commit that added them, oldest first."""
        found = commits(self.mirror, self.plan.base, self.head) if self._files else []
        for commit in (each for each in found if f"\n{CHECKS_TRAILER}" in each.message):
            changed = {entry.path for entry in self.mirror.changes(commit.parents[0], commit.id)}
            # A commit that a person amended no longer shows what Tenet delivered.
            delivered = (f for f in self._files if f in changed or not commit.own)
            yield from ((file, commit.id if commit.own else "") for file in delivered)

    def _was_altered(self, file: str, delivery: str) -> bool:
        codes, now = [c for c in self._codes if c.group.file == file], self._text(self.head, file)
        if not delivery:
            codes = [code for code in codes if not code.group.held_out]
        for code in codes:
            then = (self._text(delivery, file) if delivery else code.text) or ""
            if now != then and (not now or code.group.new_file or touches_checks(code, then, now)):
                return True
        return False

    def _renames(self, since: str) -> dict[str, str]:
        options = ("-r", "-z", "-M", "--diff-filter=R", "--name-status")
        fields = nul_split(self.mirror.git("diff-tree", *options, since or self.head, self.head))
        return dict(zip(fields[1::3], fields[2::3], strict=True))

    def _text(self, commit: str, path: str) -> str | None:
        entry = self.mirror.entries(commit, path).get(path)
        return decoded(self.mirror.blob(entry.blob)) if entry and entry.is_file else None

    @cached_property
    def _suite(self) -> CheckSuite:
        return suite_of(self.plan.agent)

    @cached_property
    def _files(self) -> list[str]:
        return list(dict.fromkeys(group.file for group in self._suite.groups if group.file))

    @cached_property
    def _codes(self) -> tuple[GroupCode, ...]:
        entries = self.mirror.entries(self.plan.eval_commit)
        return self._suite.codes(lambda path: self.mirror.blob(entries[path].blob))


def _tests_left(code: GroupCode, text: str) -> Iterator[str]:
    """Those of the group's `tests` that a person's version of its file still has.

    They are named as the runner reports them. A row of a table may have been changed, so the
    whole test that it belongs to takes its place.
    """
    defined, intact = list[str](), code.edit.is_in(text)
    with suppress(SyntaxError, ValueError):
        defined = names_in(code.group.file or "", text)
    for name in code.group.tests if intact or not code.group.held_out else ():
        if test := check_of(name, defined):
            yield test
        elif name.rpartition(".")[2] in text or intact:
            yield name


def allowing_checks(rules: Rules, among: Container[str] | None = None) -> Rules:
    """The rules of a writer's revision, which may change a build's visible checks."""
    files = {group.file for group in suite_of(rules.agent).groups}
    opened = {file for file in files if file and (among is None or file in among)}
    own = tuple(path for path in rules.files.own if path not in opened)
    return replace(rules, files=replace(rules.files, own=own))


def revision_judge(judge: Judge, start: str) -> Judge:
    """Checks that were deleted stay protected, so that a revision can't bring them back."""
    if not isinstance(judge.builtin, ChecksBuiltin):
        return judge
    rules = allowing_checks(judge.rules, judge.workspace.mirror.entries(start))
    return replace(judge, rules=rules, builtin=replace(judge.builtin, frozen=False))

"""What the check writer submits, and the groups that it stands for."""

from collections.abc import Mapping

from pydantic import BaseModel, Field

from ...config.models import RepoPath, Text
from ...records import ChangeKind
from ...text import one_line
from ..build.groups import Group, GroupCode

MOST_GROUPS = 16


class NotAccepted(Exception):
    """Says what the writer must fix."""


class Replacement(BaseModel):
    old: str = Field(min_length=1, description="Text that occurs once in the file")
    new: str


class SubmittedGroup(BaseModel):
    name: Text = Field(max_length=60, description="A few words for the behaviour")
    file: RepoPath | None = Field(
        default=None, description="The test file, from the repository's root"
    )
    script: str = Field(default="", description="In place of a file, where no behaviour changes")
    held_out: bool = Field(default=False, description="Hidden from the builder")
    edits: list[Replacement] = Field(
        default=[], description="For a held-out group: what adds its tests to the file"
    )
    fails_with: list[Text] = Field(
        default=[],
        description="For tests: short pieces of the errors that you expect today, such as the "
        "missing name. The failure of each test must contain one of them",
    )


class Submission(BaseModel):
    kind: ChangeKind = ChangeKind.FEATURE
    run: str = Field(
        default="",
        description="For tests: the command that runs one test file, in the working folder. "
        "The file's path is appended, or replaces {file}",
    )
    groups: list[SubmittedGroup] = Field(
        min_length=1,
        max_length=MOST_GROUPS,
        description="In order of dependency: what others need comes first",
    )

    def require_shape(self) -> None:
        """Raises NotAccepted unless the groups are of the sort that the kind calls for."""
        groups = self.groups
        if len({one_line(group.name) for group in groups}) < len(groups):
            raise NotAccepted("Give each group a name of its own.")
        if not self.kind.changes_behaviour:
            if any(g.file or g.held_out or not g.script.strip() for g in groups):
                raise NotAccepted(f"For {self.kind}, give each group only a name and a script.")
        elif any(g.script or not g.file for g in groups):
            raise NotAccepted(f"For a {self.kind}, give each group a test file, and no script.")
        elif {group.held_out for group in groups} != {True, False}:
            raise NotAccepted("Give at least one group for the builder, and one that is held out.")
        elif _share_a_file(groups) or any(g.edits and not g.held_out for g in groups):
            raise NotAccepted(
                "A file has one group that you wrote into it, and one held-out group of `edits`."
            )


def _share_a_file(groups: list[SubmittedGroup]) -> bool:
    """Other than as a visible group and the held-out edits on top of it."""
    ways = ({(g.file, bool(g.edits)) for g in groups}, {(g.file, g.held_out) for g in groups})
    return min(map(len, ways)) < len(groups)


def code_of(group: SubmittedGroup, base: Mapping[str, str], left: Mapping[str, str]) -> GroupCode:
    """`base` and `left` have the text of files: on the base, and as the writer left them."""
    table = Group(name=one_line(group.name), file=group.file, held_out=group.held_out)
    if not (file := group.file):
        return GroupCode(table, group.script)
    if file not in left or (left[file] == base.get(file) and not group.edits):
        raise NotAccepted(f"{file}: this must be a file that you wrote, and git does not ignore.")
    if not group.edits:
        return GroupCode(table, left[file], base.get(file))
    text = left[file]
    ending = "\r\n" if "\r\n" in text else "\n"
    for edit in group.edits:
        old, new = (x.replace("\r\n", "\n").replace("\n", ending) for x in (edit.old, edit.new))
        if (count := text.count(old)) != 1:
            raise NotAccepted(f"{file}: this occurs {count} times, and must occur once:\n{old}")
        text = text.replace(old, new)
    return GroupCode(table, text, left[file])

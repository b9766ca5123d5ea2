"""Before checks are frozen: does each of them fail on the base, and for the right reason?"""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping

from pydantic import BaseModel, Field

from ...config.models import RepoPath, Text
from ...judge.evalfiles import ALWAYS
from ...languages.results import Case, Status
from ...text import clip, listing
from ...workspace.files import is_under
from ...workspace.git.repository import Entry
from ...workspace.workspace import Workspace
from ..build.builtin import NOT_RUN, SKIPPED, CheckSuite, failures, names_in

MOST_GROUPS, MOST_IN_GROUP = 16, 10
READS = re.compile(r"\b(open|read_text|read_bytes|readFile\w*|exists\w*|is_file|grep)\b")
CODE_FILE = re.compile(r"(?<![\w-])[\w-]+\.(?:py|[cm]?[jt]sx?)\b")
OWN_FAULT = re.compile(rf"\bNameError\b|\bReferenceError\b|fixture '\w+' not found|{SKIPPED}")
NOT_LOADED = re.compile(
    r"(?i)no tests? (files )?(found|ran)|command not found|error TS1\d{3}\b|TS(2304|258\d|2593)\b"
    r"|unexpected token|cannot use import statement|transform failed|unknown file extension"
    r"|no module named '?(pytest|unittest)\b|unrecognized arguments|\btimed out"
)


class SubmittedGroup(BaseModel):
    name: Text = Field(max_length=60, description="A few words for the behaviour")
    file: RepoPath = Field(description="The new test file, from the repository's root")
    held_out: bool = Field(default=False, description="Hidden from the builder")
    fails_with: list[Text] = Field(
        min_length=1,
        description="Short pieces of the errors that you expect today, such as the missing name. "
        "The failure of each test must contain one of them",
    )


class Submission(BaseModel):
    run: Text = Field(
        description="The command that runs one test file and no other, in the working folder. "
        "The file's path is appended, or replaces {file}"
    )
    groups: list[SubmittedGroup] = Field(
        max_length=MOST_GROUPS, description="In order of dependency: what others need comes first"
    )


def faults_of(
    submission: Submission, written: Mapping[str, Entry], workspace: Workspace
) -> list[str]:
    """What the writer must fix. `written` has the files that it changed, by path."""
    groups = submission.groups
    if {group.held_out for group in groups} != {True, False}:
        return ["Give at least one group for the builder, and one that is held out."]
    if min(len({g.name for g in groups}), len({g.file for g in groups})) < len(groups):
        return ["Give each group a name and a file of its own."]
    suite = CheckSuite(run=submission.run)
    return [
        f"{group.file}: {fault}"
        for group in groups
        for fault in _in_group(group, written.get(group.file), suite, workspace)
    ]


def source_of(entry: Entry, workspace: Workspace) -> str:
    return workspace.mirror.read(entry).decode("utf-8-sig", "replace")


def _in_group(
    group: SubmittedGroup, entry: Entry | None, suite: CheckSuite, workspace: Workspace
) -> list[str]:
    existing = workspace.view(workspace.base).files
    if not (entry and entry.is_file) or group.file in existing:
        return ["this must be a new file that you wrote, and that git does not ignore."]
    if is_under(group.file.lower(), *ALWAYS):
        return ["put it with the project's tests."]
    source = source_of(entry, workspace)
    try:
        names = names_in(group.file, source)
    except (SyntaxError, ValueError) as error:
        return [f"it is not valid Python: {error}"]
    if faults := list(_in_source(source, names, existing)):
        return faults
    return _in_results(group, names, *_run_on_base(entry, suite, workspace))


def _in_source(source: str, names: list[str], existing: Iterable[str]) -> Iterator[str]:
    if not 0 < len(names) <= MOST_IN_GROUP:
        yield f"it has {len(names)} tests with literal names; a group has 1 to {MOST_IN_GROUP}."
    reading = filter(READS.search, source.splitlines())
    opened = {name for line in reading for name in CODE_FILE.findall(line)}
    if "getsource" in source or not opened.isdisjoint(map(posixpath.basename, existing)):
        yield "it inspects source files, which proves nothing. Call the code instead."


def _run_on_base(
    entry: Entry, suite: CheckSuite, workspace: Workspace
) -> tuple[dict[str, Case], str]:
    """Run one test file on the base, without the writer's other files."""
    view = workspace.view_with(workspace.base, [entry])
    with workspace.open(view, installed_for=workspace.view(workspace.base)) as session:
        return suite.run_file(entry.path, session, workspace.project(view))


def _in_results(
    group: SubmittedGroup, names: list[str], cases: dict[str, Case], output: str
) -> list[str]:
    if passing := [name for name, case in cases.items() if case.status is Status.PASSED]:
        return [
            f"these pass already: {listing(passing, 10)}. Remove them, or make them need the "
            "new behaviour. If they are not from this file, fix `run`."
        ]
    wrong: dict[str, list[str]] = {}  # the checks that share each fault
    for name, detail in failures(names, cases, output).items():
        if OWN_FAULT.search(detail) or (detail.startswith(NOT_RUN) and NOT_LOADED.search(detail)):
            wrong.setdefault(f"a fault of the test or of `run`:\n{detail}", []).append(name)
        elif not any(piece.lower() in detail.lower() for piece in group.fails_with):
            wrong.setdefault(f"an error that is not in fails_with:\n{detail}", []).append(name)
    return [f"{listing(checks)}: {clip(fault, 1500)}" for fault, checks in wrong.items()]

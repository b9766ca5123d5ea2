"""The check writer: a conversation of its own, which the builder never sees."""

import posixpath
import re
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from ...config.models import Text
from ...errors import TenetError
from ...judge.file_kinds import TEST_FILE
from ...judge.judge import Judge
from ...model.client import Model
from ...model.conversation import Conversation, End, Finish, Tool, ToolError
from ...model.tools import bash_tool, editor_tool
from ...records import ChangeKind, IssueContext, Record
from ...text import one_line, render
from ...workspace.capture import Uncommittable
from ...workspace.files import is_under
from ...workspace.sandbox.session import Session
from ...workspace.sandbox.shell import Shell
from ...workspace.workspace import Workspace
from ..background import background
from ..brief_files import FilePicker, file_text, start_and_end
from ..build.groups import Group, GroupCode
from ..history import history_tool
from .submission import NotAccepted, Submission
from .validation import Validator

TURNS, SECONDS = 30, 3600
MOST_LISTED, MOST_SHOWN = 300, 9
SETTINGS = re.compile(
    r"(package\.json|pyproject\.toml|setup\.cfg|pytest\.ini|tsconfig\.json"
    r"|(jest|vitest)\.config\.\w+|\.mocharc\.\w+)$"
)


class Questions(BaseModel):
    questions: list[str] = Field(min_length=1, max_length=8, description="One decision each")


class Declining(BaseModel):
    reason: Text = Field(description="What is needed that Tenet may not do, in a sentence or two")


class WrittenChecks(Record):
    """Checks that passed validation, or else questions, or why Tenet can't make the change."""

    kind: ChangeKind = ChangeKind.FEATURE
    run: str = ""
    groups: tuple[Group, ...] = ()
    texts: dict[str, str] = Field(default_factory=dict)  # by a group's name
    originals: dict[str, str] = Field(default_factory=dict)  # likewise, where it edits a file
    sources: dict[str, str] = Field(default_factory=dict)  # by file, in older records
    declined: str = ""
    questions: tuple[str, ...] = ()
    turns: int = 0
    transcript: list[dict[str, Any]] = Field(default_factory=list)

    @property
    def codes(self) -> list[GroupCode]:
        texts = self.texts or {g.name: self.sources[g.file or ""] for g in self.groups}
        return [GroupCode(g, texts[g.name], self.originals.get(g.name)) for g in self.groups]


def write(
    workspace: Workspace, judge: Judge, model: Model, spec: str, context: IssueContext
) -> WrittenChecks:
    """Raises TenetError if the conversation ends with neither checks nor questions."""
    workspace.without_checks = lambda _: workspace.view(workspace.base).tree
    with (
        workspace.open(workspace.view(workspace.base)) as session,
        closing(Shell(session)) as shell,
    ):
        return _Writer(workspace, judge, session, shell).work(
            model, _brief(workspace, judge, spec, context), context
        )


@dataclass
class _Writer:
    """The conversation, and the tools that can end it."""

    workspace: Workspace
    judge: Judge
    session: Session
    shell: Shell
    written: WrittenChecks | None = None
    last_fault: str = ""

    def work(self, model: Model, brief: str, context: IssueContext) -> WrittenChecks:
        deadline = model.deadline_in(SECONDS)
        tools = [
            bash_tool(self.shell, lambda: model.seconds_until(deadline)),
            editor_tool(self.shell),
            history_tool(self.workspace, self.judge.rules),
            Tool(tool_definition("submit_checks", Submission), self._submit, timed=False),
            Tool(tool_definition("ask", Questions), self._ask),
            Tool(tool_definition("decline", Declining), self._decline),
        ]
        system, go_on = render("prompts/writer.md", turns=TURNS), render("prompts/writer_go.md")
        talk = Conversation(model, system, brief, go_on, tools, TURNS, deadline, context.images)
        if (ending := talk.run()).kind is End.DONE:
            ending = talk.run(go_on)
        if self.written is None:
            raise TenetError(
                f"No usable checks were written in {talk.turns} turns. Make the spec smaller or "
                f"more exact, or write an eval.\n{self.last_fault or ending.text}".strip()
            )
        return self.written.replace(turns=talk.turns, transcript=talk.transcript)

    def _submit(self, arguments: dict[str, Any]) -> str:
        workspace = self.workspace
        try:
            submission = Submission.model_validate(arguments)
            found = workspace.changes(self.session, workspace.view(workspace.base))
        except (ValidationError, Uncommittable) as error:
            raise ToolError(str(error)) from None
        workspace.progress("Trying the checks on the base")
        try:
            codes = Validator(self.judge, submission).accepted(found.entries)
        except NotAccepted as faults:
            self.last_fault = self.judge.rules.redact(str(faults))
            said = f"Not accepted. Fix these and submit again.\n\n{self.last_fault}"
            raise ToolError(said) from None
        self.written = WrittenChecks(
            kind=submission.kind,
            run=submission.run if submission.kind.changes_behaviour else "",
            groups=tuple(code.group for code in codes),
            texts={code.group.name: code.text for code in codes},
            originals={c.group.name: c.original for c in codes if c.original is not None},
        )
        raise Finish("The checks are frozen.")

    def _ask(self, arguments: dict[str, Any]) -> str:
        try:
            asked = Questions.model_validate(arguments).questions
        except ValidationError as error:
            raise ToolError(str(error)) from None
        if not (questions := tuple(filter(None, (one_line(each, 600) for each in asked)))):
            raise ToolError("The questions are empty.")
        self.written = WrittenChecks(questions=questions)
        raise Finish("The questions were sent.")

    def _decline(self, arguments: dict[str, Any]) -> str:
        try:
            reason = self.judge.rules.redact(Declining.model_validate(arguments).reason)
        except ValidationError as error:
            raise ToolError(str(error)) from None
        self.written = WrittenChecks(
            declined=f"Tenet can't make this change. {one_line(reason, 600)}"
        )
        raise Finish("The maintainers will be told.")


def tool_definition(name: str, schema: type[BaseModel]) -> dict[str, Any]:
    about = render(f"prompts/tools/{name}.md")
    return {"name": name, "description": about, "input_schema": schema.model_json_schema()}


def _brief(workspace: Workspace, judge: Judge, spec: str, context: IssueContext) -> str:
    """The writer's brief, with the project's settings and example tests."""
    workdir = workspace.agent.workspace.workdir
    view = workspace.view(workspace.base)
    project = workspace.project(view)
    files = sorted(
        (p for p, entry in view.files.items() if entry.is_file and is_under(p, workdir)),
        key=lambda path: (path.startswith("."), path.count("/"), path),
    )
    tests = [
        path for path in files if TEST_FILE.search(path) and "test" in posixpath.basename(path)
    ]
    picker = FilePicker(workspace, lambda path: is_under(path, workdir), MOST_SHOWN)
    clues = f"{picker.with_definitions(view, spec)}\n{picker.related(view, spec)}"
    tests = [*picker.named_tests(clues), *tests]
    settings = [project.path(name) for name in project.matching(SETTINGS) if "/" not in name]
    shown = picker.shown(view, clues, (), unfolded=True)
    examples = {}
    for path in [*settings, *tests[:1]]:
        shown.pop(f"{path} (its start)", None)
        if not shown.keys() & {path, f"{path} (folded at ⋮)"}:
            heading, text = start_and_end(path, file_text(workspace, view, path))
            examples[heading] = text
    return render(
        "prompts/writer_brief.md",
        spec=spec,
        root=workspace.sandbox.work,
        workdir=workdir,
        readonly=judge.rules.scope.given_readonly,
        guards=[guard.command for guard in judge.guards],
        background=background(picker, spec, context),
        files=sorted(files[:MOST_LISTED]),
        more_files=max(0, len(files) - MOST_LISTED),
        shown=examples | shown,
    )

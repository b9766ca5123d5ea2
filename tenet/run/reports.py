"""What a coder says about each request of a revision, and whether its diff bears that out."""

import re
from dataclasses import dataclass, field

from ..judge.diff import Diff
from ..model.answer import Json
from ..model.conversation import Tool, ToolError
from ..model.tools import text_tool
from ..records import RequestReport
from ..text import one_line, render

STATUSES = {"done": True, "not done": False}
ARGUMENTS = ("comment", "request", "status", "explanation", "file", "line")


@dataclass
class ReportCollector:
    """The tool through which one round's coder reports."""

    comments: int  # how many the brief numbers
    reports: dict[tuple[int, str], RequestReport] = field(default_factory=dict)

    @property
    def tools(self) -> list[Tool]:
        tool = Tool(text_tool("report_request", *ARGUMENTS), self._report)
        return [tool] if self.comments else []

    def reminder(self) -> str:
        """What to tell a coder that ends too early. Empty once each comment has a report."""
        reported = {number for number, _ in self.reports}
        missing = [str(n) for n in range(1, self.comments + 1) if n not in reported]
        return render("steer/unreported.md", missing=missing) if missing else ""

    def _report(self, arguments: Json) -> str:
        comment, request, status, explanation, file, line = (arguments[n] for n in ARGUMENTS)
        if comment not in map(str, range(1, self.comments + 1)):
            raise ToolError(f"`comment` must be a number from 1 to {self.comments}.")
        if status not in STATUSES:
            raise ToolError("`status` must be `done` or `not done`.")
        self.reports[int(comment), request] = RequestReport(
            comment=int(comment),
            request=one_line(request),
            done=STATUSES[status],
            explanation=one_line(explanation, 600),
            file=file.strip(),
            line=line,
        )
        return "The maintainers will see that."


def is_in_diff(report: RequestReport, diff: Diff) -> bool:
    """Whether the diff makes the change that the report quotes."""
    # The coder may give the path from its own folder, or from the sandbox's root.
    given = "/" + report.file.removeprefix("./")
    paths = [p for p in diff.paths if f"/{p}".endswith(given) or given.endswith(f"/{p}")]
    for path in paths:
        before, after = (side.decode(errors="replace") for side in diff.contents(path))
        if not (quoted := _squeezed(report.line)):
            if not (before and after):  # the whole file came or went
                return True
        elif _squeezed(before).count(quoted) != _squeezed(after).count(quoted):
            return True
        elif any(quoted in _squeezed(line) for line in _changed_lines(diff, path)):
            return True  # it was moved, or only its layout changed
    return False


def _changed_lines(diff: Diff, path: str) -> list[str]:
    patch = diff.mirror.git("diff-tree", "-p", "-U0", diff.old, diff.new, "--", f":(literal){path}")
    return [line[1:] for line in patch.partition("\n@@")[2].split("\n") if line[:1] in ("+", "-")]


def _squeezed(code: str) -> str:
    """Without what the project's formatter may have changed since the coder quoted it."""
    return re.sub(r"""[\s'",;]""", "", code)

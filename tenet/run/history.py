"""A tool to read `git log` and `git blame`, since a sandbox's tree has no history.

It reads the mirror, which also holds the holdout and other branches. So the model gives values,
never options, and every answer is limited to the base and the commits before it.
"""

import re
from dataclasses import dataclass
from functools import cached_property

from ..judge.rules import Rules
from ..model.answer import Json
from ..model.conversation import Tool, ToolError
from ..model.tools import text_tool
from ..workspace.files import is_under, paths_under
from ..workspace.git.repository import GitError
from ..workspace.workspace import Workspace

OWN_FOLDER = ".tenet"  # where held-out checks are kept
MOST_COMMITS, MOST_FOLLOWED, SECONDS = 20, 20, 30
LINES = re.compile(r"([1-9]\d{0,6})(?:[-,] ?([1-9]\d{0,6}))?")
COMMIT = re.compile(r"[0-9a-f]{4,40}")


def history_tool(workspace: Workspace, rules: Rules) -> Tool:
    definition = text_tool("git_history", "path", "lines", "commit", required=False)
    history = GitHistory(workspace)
    return Tool(definition, lambda arguments: rules.redact(history.answer(arguments)))


@dataclass(frozen=True)
class GitHistory:
    workspace: Workspace

    def answer(self, arguments: Json) -> str:
        path, lines, commit = (
            arguments.get(key, "").strip() for key in ("path", "lines", "commit")
        )
        try:
            if commit:
                return self._show(commit.removeprefix("^"), self._visible(path))
            return (
                self._blame(self._visible(path), lines) if lines else self._log(self._visible(path))
            )
        except GitError as error:
            raise ToolError(str(error)) from None

    def _log(self, path: str) -> str:
        options = (f"-{MOST_COMMITS}", "--no-merges", "--format=%H %as %s")
        rows = self._git("log", *options, self.workspace.base, "--", *self._pathspecs(path))
        shown = (row for row in rows.split("\n") if row[:40] not in self._holdout_commits)
        return "\n".join(row[:10] + row[40:] for row in shown)

    def _blame(self, path: str, lines: str) -> str:
        if not (path and (span := LINES.fullmatch(lines))):
            raise ToolError("Give the `path` of a file, and `lines` such as 10-25.")
        between = f"-L{span[1]},{span[2] or span[1]}"
        return self._git("blame", "--date=short", between, self.workspace.base, "--", path)

    def _show(self, name: str, path: str) -> str:
        mirror, base = self.workspace.mirror, self.workspace.base
        commit = mirror.resolve(name) if COMMIT.fullmatch(name) else None
        if not commit or not mirror.is_ancestor(commit, base) or commit in self._holdout_commits:
            raise ToolError("There is no such commit. Give an id from the log or from blame.")
        message = self._git("log", "-1", "--format=%h %as %an%n%n%B", commit)
        if self._holdout_commits:  # its cases may once have been in any other file
            return f"{message}\n(Diffs are not available in this run.)"
        options = ("--format=", "--stat", "-p", "--diff-merges=first-parent")
        return f"{message}\n{self._git('show', *options, commit, '--', *self._pathspecs(path))}"

    def _visible(self, path: str) -> str:
        """A path of the tree that the model has, from the root. Empty for the whole tree."""
        workspace = self.workspace
        view, given = (
            workspace.view(workspace.base),
            path.removeprefix(f"{workspace.sandbox.work}/"),
        )
        if path in ("", ".", workspace.sandbox.work):
            return ""
        for each in (workspace.project(view).path(given), given):
            if (each in view.files or each in view.folders) and not is_under(each, OWN_FOLDER):
                return each
        raise ToolError(f"{path} has no history: it is not a file or folder of the base.")

    def _pathspecs(self, path: str) -> list[str]:
        hidden = (OWN_FOLDER, *self.workspace.pinned.hidden)
        return [f":(literal){path}" if path else ".", *(f":(exclude,literal){p}" for p in hidden)]

    @cached_property
    def _holdout_commits(self) -> set[str]:
        """Those that touched the holdout, also under earlier names. Their messages may quote it."""
        base, hidden = self.workspace.base, self.workspace.pinned.hidden
        if not hidden:
            return set()
        log = ("--literal-pathspecs", "log", "--format=%H", base)
        found = set(self._git(*log, "--full-history", "--", *hidden).split())
        for path in [*paths_under(self.workspace.mirror.entries(base), *hidden)][:MOST_FOLLOWED]:
            found.update(self._git(*log, "--follow", "--", path).split())
        return found

    def _git(self, *args: str) -> str:
        return self.workspace.mirror.git(*args, timeout=SECONDS)

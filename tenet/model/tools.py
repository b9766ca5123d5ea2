"""Anthropic's built-in bash and text editor tools. They reach files only through a Shell."""

import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..text import render
from ..workspace.sandbox.shell import Shell
from .answer import Json
from .conversation import OUTPUT_LIMIT, Tool, ToolError, check_argument

BOM = "\ufeff"

COMMAND_SECONDS = 120  # or half of the time left, if that is more: a hang must not end the round
LISTING_SECONDS = 20
PAGE = OUTPUT_LIMIT - 200  # a view ends at a line, and is not clipped in its middle


def text_tool(name: str, *arguments: str, required: bool = True) -> dict[str, Any]:
    """A tool with text arguments. Its template has a paragraph for it, and one for each of them."""
    about, *details = render(f"prompts/tools/{name}.md").split("\n\n")
    properties = {
        argument: {"type": "string", "description": detail}
        for argument, detail in zip(arguments, details, strict=True)
    }
    schema = {"type": "object", "properties": properties, "required": [*arguments] * required}
    return {"name": name, "description": about, "input_schema": schema}


@dataclass(frozen=True)
class Document:
    """A text file as the model sees it: no BOM, plain newlines. Edits keep every other byte."""

    bom: str
    text: str  # with its own line endings, and undecodable bytes as surrogates

    @classmethod
    def of(cls, content: bytes) -> "Document":
        text = content.decode(errors="surrogateescape")
        return cls(BOM if text.startswith(BOM) else "", text.removeprefix(BOM))

    def lines(self) -> list[str]:
        # Not splitlines(), which also breaks at form feeds and would disagree with grep -n.
        return re.findall(r"[^\n]*\n|[^\n]+", self.text)

    def rewritten(self, text: str) -> bytes:
        """Use the file's line endings, unless the model wrote some out explicitly."""
        body = text.removeprefix(BOM)
        bom = BOM if text.startswith(BOM) else self.bom
        return _encode(bom + (body if "\r\n" in body else self._styled(body)))

    def replaced(self, old: str, new: str) -> bytes:
        plain, old = _plain(self.text), _plain(old)
        if not old:
            raise ToolError("`old_str` is empty. Use `insert` or `create` to add text.")
        if (start := plain.find(old)) < 0:
            raise ToolError(
                "`old_str` is not in the file. It must match exactly, whitespace included, and "
                "cannot span a byte that is shown as \ufffd."
            )
        if (again := plain.find(old, start + 1)) >= 0:
            first, second = (plain.count("\n", 0, at) + 1 for at in (start, again))
            raise ToolError(
                f"`old_str` occurs more than once, at lines {first} and {second}. "
                "Include more of the text around it."
            )
        return self._spliced(self._offset(plain, start), self._offset(plain, start + len(old)), new)

    def inserted(self, after: int, text: str) -> bytes:
        lines = self.lines()
        if not 0 <= after <= len(lines):
            raise ToolError(f"`insert_line` must be from 0 to {len(lines)}.")
        if after and not lines[after - 1].endswith("\n"):
            text = "\n" + text
        elif not text.endswith("\n"):
            text += "\n"
        at = sum(map(len, lines[:after]))
        return self._spliced(at, at, text)

    def _offset(self, plain: str, at: int) -> int:
        """Convert an offset in the text with plain newlines to one in the real text."""
        column = at - (plain.rfind("\n", 0, at) + 1)
        return sum(map(len, self.lines()[: plain.count("\n", 0, at)])) + column

    def _spliced(self, start: int, end: int, text: str) -> bytes:
        return _encode(self.bom + self.text[:start] + self._styled(text) + self.text[end:])

    def _styled(self, text: str) -> str:
        mostly_crlf = self.text.count("\r\n") * 2 > self.text.count("\n")
        return _plain(text).replace("\n", "\r\n") if mostly_crlf else text


def _plain(text: str) -> str:
    return text.replace("\r\n", "\n")


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def bash_tool(shell: Shell, seconds_left: Callable[[], float]) -> Tool:
    return Tool({"type": "bash_20250124", "name": "bash"}, partial(_bash, shell, seconds_left))


def editor_tool(shell: Shell) -> Tool:
    definition = {"type": "text_editor_20250728", "name": "str_replace_based_edit_tool"}
    return Tool(definition, partial(_editor, shell))


def _bash(shell: Shell, seconds_left: Callable[[], float], arguments: Json) -> str:
    if arguments.get("restart") is True:
        shell.restart()
        if not arguments.get("command"):
            return "The shell was restarted."
    command, left = _word(arguments, "command"), seconds_left()
    if left <= 0:
        raise ToolError("No time is left to run a command.")
    timeout = min(left, max(COMMAND_SECONDS, left / 2))
    output = shell.run(command, timeout)
    if output.status is None:
        raise ToolError(f"{output.text}\n[Stopped after {timeout:.0f} s. The shell was restarted.]")
    return f"{output.text}\n[exit status {output.status}]" if output.status else output.text


def _editor(shell: Shell, arguments: Json) -> str:
    command, path = _word(arguments, "command"), _word(arguments, "path")
    try:
        if command == "view":
            return _view(shell, path, arguments.get("view_range"))
        shell.write(path, _edited(shell, command, path, arguments))
    except OSError as error:
        raise ToolError(f"{path}: {error.strerror or error}") from None
    return f"Wrote {path}."


def _edited(shell: Shell, command: str, path: str, arguments: Json) -> bytes:
    match command:
        case "create":
            return _previous(shell, path).rewritten(_string(arguments, "file_text"))
        case "str_replace":
            new = "" if arguments.get("new_str") is None else _string(arguments, "new_str")
            return _open(shell, path).replaced(_string(arguments, "old_str"), new)
        case "insert":
            check_argument(arguments, "insert_line", "integer")
            text = _string(arguments, "insert_text")
            return _open(shell, path).inserted(arguments["insert_line"], text)
    raise ToolError("`command` must be view, create, str_replace or insert.")


def _view(shell: Shell, path: str, view_range: Any) -> str:
    try:
        lines = _open(shell, path).lines()
    except IsADirectoryError:
        return _listing(shell, path)
    if not lines:
        return "The file is empty."
    first, last = _span(view_range, len(lines))
    page, size = list[str](), 0
    for number in range(first, last + 1):
        line = f"{number}\t" + re.sub("[\udc80-\udcff]", "\ufffd", lines[number - 1].rstrip("\r\n"))
        if (size := size + len(line) + 1) > PAGE and page:
            page.append(
                f"[The file has {len(lines)} lines. Go on with `view_range` from {number}.]"
            )
            break
        page.append(line)
    return "\n".join(page)


def _span(view_range: Any, length: int) -> tuple[int, int]:
    match view_range:
        case None:
            return 1, length
        case [int(first), int(last)] if 1 <= first <= length and (last == -1 or last >= first):
            return first, length if last == -1 else min(last, length)
    raise ToolError(f"`view_range` must be [first, last], from 1 to {length}; -1 is the last line.")


def _listing(shell: Shell, path: str) -> str:
    folder = shlex.quote(path if path.startswith(("/", ".")) else f"./{path}")
    hidden = r"\( -name '.*' -o -name node_modules -o -name __pycache__ \) -prune"
    found = (
        f"find -H {folder} -mindepth 1 -maxdepth 2 {hidden} -o -type d -printf '%p/\\n' -o -print"
    )
    return shell.run(f"{found} | sort", LISTING_SECONDS).text


def _open(shell: Shell, path: str) -> Document:
    if b"\0" in (content := shell.read(path)):
        raise ToolError(f"{path} is a binary or UTF-16 file. Use bash for it.")
    return Document.of(content)


def _previous(shell: Shell, path: str) -> Document:
    try:
        return _open(shell, path)
    except (OSError, ToolError):  # a new or binary file; the write reports any real error
        return Document.of(b"")


def _string(arguments: Json, name: str) -> str:
    check_argument(arguments, name, "string")
    return str(arguments[name])


def _word(arguments: Json, name: str) -> str:
    """A string argument that must be valid as a command or a path."""
    value = _string(arguments, name)
    if not value.strip() or "\0" in value:
        raise ToolError(f"`{name}` cannot be empty or hold a NUL character.")
    return value

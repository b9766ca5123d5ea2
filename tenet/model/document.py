"""A text file as the model sees it: no BOM, and plain newlines. Edits keep every other byte."""

import re
from dataclasses import dataclass

from .conversation import ToolError

BOM = "\ufeff"


@dataclass(frozen=True)
class Document:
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

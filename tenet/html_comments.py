"""HTML comments in Markdown. People don't see them, so they are no part of a task."""

import re

COMMENT = re.compile(r"(?s)<!--.*?(?:-->|\Z)")
OPENING, QUOTED = "<!--", "\0"
MOST_PARSED = 200  # openings; each costs the parser a look at the rest of its paragraph


def visible(text: str) -> str:
    return without_comments(text).strip()


def without_comments(text: str) -> str:
    """Remove each HTML comment, closed or not, unless it is quoted as code."""
    lines = re.split(r"\r\n?|\n", text.replace(QUOTED, "\ufffd"))
    if 0 < text.count(OPENING) <= MOST_PARSED:
        for row in _rows_that_only_quote("\n".join(lines)):
            lines[row] = lines[row].replace(OPENING, QUOTED)
    return COMMENT.sub("", "\n".join(lines)).replace(QUOTED, OPENING)


def _rows_that_only_quote(text: str) -> set[int]:
    from markdown_it import MarkdownIt

    quoting, hiding = set[int](), set[int]()  # the cells of a table share a row
    for block in MarkdownIt().enable("table").parse(text):
        if block.map and (openings := block.content.count(OPENING)):
            spans = (span.content for span in block.children or () if span.type == "code_inline")
            in_spans = sum(span.count(OPENING) for span in spans)
            is_code = block.type in ("fence", "code_block") or in_spans == openings
            (quoting if is_code else hiding).update(range(*block.map))
    return quoting - hiding

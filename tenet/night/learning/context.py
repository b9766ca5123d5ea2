"""The product context: what every brief says of the project. Made of excerpts, so it is free."""

import hashlib
import re

from ...agents.records import Record
from ...text import one_line, render

README_CHARACTERS = 1200
MOST_LINES, LINE_CHARACTERS = 6, 160
# Code, comments, markup, badges, tables and underlines say little about what a project is for.
CLUTTER = re.compile(
    r"```.*?(?:```|\Z)|<!--.*?(?:-->|\Z)|<[^<>\n]*>|^[ \t]*(?:\[?!\[|\||\.\. |[=~-]{3})[^\n]*",
    re.S | re.M,
)


class Sources(Record):
    """Each list has its newest first."""

    readme: str = ""
    commits: tuple[str, ...] = ()
    journal: tuple[str, ...] = ()
    lessons: tuple[str, ...] = ()
    reviews: tuple[str, ...] = ()

    @property
    def digest(self) -> str:
        return hashlib.sha256(ascii(self.model_dump()).encode()).hexdigest()

    def summary(self) -> str:
        """At most about 5,300 characters, whatever the sources hold."""
        lists = {
            "Recent commits": self.commits,
            "From the journal": self.journal,
            "Lessons": self.lessons,
            "What reviewers said": self.reviews,
        }
        about = one_line(CLUTTER.sub(" ", self.readme[:20_000]).replace("#", ""), README_CHARACTERS)
        shown = {title: _newest(lines) for title, lines in lists.items() if lines}
        return render("night/context.md", about=about, lists=shown)


def _newest(lines: tuple[str, ...]) -> list[str]:
    return list(dict.fromkeys(one_line(line, LINE_CHARACTERS) for line in lines))[:MOST_LINES]

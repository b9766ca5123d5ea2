"""A repository's pull request template, as sections to answer."""

import re
from dataclasses import dataclass

from ..html_comments import without_comments
from ..text import plain
from ..workspace.git.mirror import Mirror
from .sources import PLACES, Sources

LONGEST = 10_000  # characters
BOX = re.compile(r"(?m)^([ \t>]*(?:[-*+]|\d+[.)])\s+)\[[ xX]?\]")
# A Markdown heading, a line in bold, or a short line that leads up to an answer.
HEADING = re.compile(
    r"(?m)^( {0,3}#{1,6} .+|\w.*\n(?:={3,}|-{3,})|\*\*.+\*\*:?|(?<![^\n]\n)\w.{0,70}[:?]) *$"
)
# Words in the name of the template for each type of change, where there are several.
NAMED = {"fix": "bug|fix", "feat": "feat", "docs": "doc"}


@dataclass(frozen=True)
class TemplateSection:
    heading: str  # as it is written; empty for what comes before the first
    text: str

    def is_called(self, heading: str) -> bool:
        return bool(self.heading) and _words(heading) == _words(self.heading)

    @property
    def boxes(self) -> str:
        """Its check boxes, each with the lines that continue it."""
        items = re.split(r"\n(?=\s*(?:[-*+]|\d+[.)])\s|\S)|\n\n", self.text)
        return "\n".join(item.strip("\n") for item in items if BOX.match(item.strip("\n")))


def pull_templates(mirror: Mirror, commit: str) -> dict[str, str]:
    """By path: the one that GitHub fills in, or else all that it lets an author choose from."""
    project = Sources(mirror, commit).project
    for ending in (r"(\.(md|markdown|txt))?", r"/[^/]+\.(md|markdown|txt)"):
        for place in PLACES:
            name = re.compile(rf"(?i)^{re.escape(place)}pull_request_template{ending}$")
            if paths := project.matching(name):
                return {path: plain(project.text(path))[:LONGEST] for path in paths}
    return {}


def pull_template(mirror: Mirror, commit: str, change_type: str) -> str:
    """Empty if there is none, or if there are several and none is meant for such a change."""
    found = pull_templates(mirror, commit)
    if len(found) == 1:
        return next(iter(found.values()))
    for words in (NAMED.get(change_type, change_type), "default|general|pull_request"):
        for path, text in found.items():
            if re.search(words, path.rpartition("/")[2], re.I):
                return text
    return ""


def sections(template: str) -> list[TemplateSection]:
    """Without the comments, and with every box empty."""
    first, *rest = HEADING.split(BOX.sub(r"\1[ ]", without_comments(template)))
    pairs = [("", first), *zip(rest[::2], rest[1::2], strict=True)]
    return [TemplateSection(heading.strip(), text.strip("\n")) for heading, text in pairs]


def _words(heading: str) -> list[str]:
    return re.findall(r"[^\W_]+", heading.lower())

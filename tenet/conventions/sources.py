"""Where conventions are read from: a commit's files, and what people committed before it."""

import re
from dataclasses import dataclass
from functools import cached_property

from ..workspace.git.authorship import looks_like_tenets
from ..workspace.git.mirror import Mirror
from ..workspace.project import Project

PLACES = (".github/", "", "docs/")  # where GitHub looks, in its order
GUIDES = re.compile(r"(?i)^(\.github/|docs?/)?(contributing|pull_request_template)(\.\w+|/.+)?$")
BOT = re.compile(r"(?i)\[bot\]|\bbot\b|renovate|github-actions")
FORBIDS = re.compile(r"(?i)\b(not|never|no need|avoid|automatic\w*|generated)\b|n['\u2019]t\b")
REMINDS = re.compile(r"(?i)(\bnot|\bnever|n['\u2019]t) forget")
LACKING = re.compile(r"(?i)\bwithout (\S+ ){0,3}\W*$")
CONDITION = re.compile(r"(?i)\b(if|unless|when)\b[^,]*")
SEARCHED, RECENT = 150, 30  # commits
FEWEST = 5  # commits that make a habit


@dataclass(frozen=True)
class PastChange:
    message: str
    paths: tuple[str, ...] = ()


@dataclass(frozen=True)
class Sources:
    mirror: Mirror
    commit: str

    @cached_property
    def project(self) -> Project:
        files = self.mirror.entries(self.commit)
        return Project.of(self.mirror, {path: e for path, e in files.items() if e.is_file})

    def texts(self, paths: re.Pattern[str]) -> list[str]:
        return [self.project.text(p).replace("\r\n", "\n") for p in self.project.matching(paths)]

    def asks_for(self, topic: re.Pattern[str]) -> bool:
        """Whether the contributors' guide or the template names this, other than to forbid it."""
        return any(topic.search(s) and not forbids(s, topic) for s in self.guide_sentences)

    @cached_property
    def guide_sentences(self) -> list[str]:
        ends = r"(?<=[.!?])\s|\n\s*(?:\n|[-*+#]|\d+\.)"
        return [" ".join(s.split()) for text in self.texts(GUIDES) for s in re.split(ends, text)]

    def history(self, *options: str) -> list[PastChange]:
        """People's latest commits, newest first. Bots, and Tenet, have habits of their own."""
        layout = "--format=%x00%an %ae%x00%B%x00"
        log = self.mirror.raw("log", f"-{SEARCHED}", layout, *options, self.commit, "--")
        fields = log.decode(errors="replace").split("\0")[1:]
        return [
            PastChange(message, tuple(filter(None, paths.splitlines())))
            for author, message, paths in zip(*(fields[i::3] for i in range(3)), strict=False)
            if not (BOT.search(author) or looks_like_tenets(author.rpartition(" ")[2], message))
        ][:RECENT]


def forbids(sentence: str, topic: re.Pattern[str]) -> bool:
    """A "not" may also ask for a thing: "don't forget it", or "we can't merge without it"."""
    if not (found := topic.search(sentence)) or LACKING.search(sentence[: found.start()]):
        return False
    said = sentence[: found.end()] + CONDITION.sub("", sentence[found.end() :])
    return bool(FORBIDS.search(REMINDS.sub("", said)))


def is_habit(cases: list[bool], share: float = 0.5) -> bool:
    return len(cases) >= FEWEST and sum(cases) > share * len(cases)

"""The product context: the summary of the project in every brief. It is made without a model."""

import hashlib
import re

from ...github import pulls
from ...github.client import Repo
from ...records import Record
from ...text import one_line, opening, render
from ...workspace.git.mirror import Mirror
from ...workspace.git.repository import nul_split
from ..backend import NightBackend
from . import queries
from .tuples import TrainingTuple, TupleSource

README = re.compile(r"readme(\.(md|rst|txt|markdown))?", re.I)
README_CHARACTERS = 1200
RECENT = 50  # tuples, commits or pull requests
PULLS_READ = 5
MOST_LINES, LINE_CHARACTERS = 6, 160
# Code, comments, markup, badges, tables and underlines say little about what a project is for.
CLUTTER = re.compile(
    r"```.*?(?:```|\Z)|<!--.*?(?:-->|\Z)|<[^<>\n]*>|^[ \t]*(?:\[?!\[|\||\.\. |[=~-]{3})[^\n]*",
    re.S | re.M,
)


class ContextSources(Record):
    """Each list has its newest first."""

    readme: str = ""
    commits: tuple[str, ...] = ()
    journal: tuple[str, ...] = ()
    lessons: tuple[str, ...] = ()
    reviews: tuple[str, ...] = ()

    @classmethod
    def of(cls, backend: NightBackend) -> "ContextSources":
        log = backend.mirror.raw("log", "--no-merges", f"-{RECENT}", "--format=%s", backend.base)
        tuples = _recent_tuples(backend)
        return cls(
            readme=_readme(backend.mirror, backend.base),
            commits=tuple(log.decode(errors="replace").splitlines()),
            journal=tuple(t.idea.description for t in tuples if t.source is TupleSource.JOURNAL),
            lessons=tuple(t.lesson for t in tuples if t.lesson),
            reviews=_reviews(backend.repo) if backend.repo else (),
        )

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
        about = opening(CLUTTER.sub(" ", self.readme[:20_000]).replace("#", ""), README_CHARACTERS)
        shown = {title: _newest(lines) for title, lines in lists.items() if lines}
        return render("night/context.md", about=about, lists=shown)


def _newest(lines: tuple[str, ...]) -> list[str]:
    return list(dict.fromkeys(one_line(line, LINE_CHARACTERS) for line in lines))[:MOST_LINES]


def _readme(mirror: Mirror, commit: str) -> str:
    at_root = nul_split(mirror.git("ls-tree", "-z", "--name-only", commit))
    if not (names := [name for name in at_root if README.fullmatch(name)]):
        return ""
    files = [entry for entry in mirror.entries(commit, *names).values() if entry.is_file]
    return mirror.read(files[0]).decode("utf-8-sig", "replace") if files else ""


def _recent_tuples(backend: NightBackend) -> list[TrainingTuple]:
    with backend.store.read() as session:
        found = [
            TrainingTuple.model_validate(row.record)
            for judged in (False, True)
            for row in session.scalars(queries.newest(backend.repository_id, judged, RECENT))
        ]
    return sorted(found, key=lambda each: -each.at)


def _reviews(repo: Repo) -> tuple[str, ...]:
    """Maintainers' comments on Tenet's newest pull requests."""
    ours = [pull for pull in pulls.recent(repo, "all", RECENT) if pull.is_ours][:PULLS_READ]
    said = [each for pull in ours for each in reversed(pulls.review_comments(repo, pull.number))]
    return tuple(each.text for each in said if each.text and each.by_writer(repo))

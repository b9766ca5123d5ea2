"""Whether a change lacks the changelog entry that its project asks for."""

from ..conventions.changelog import NOTICED_BY_USERS, required_changelog
from ..conventions.commit_style import split_subject
from ..judge.scope import Patterns
from ..records import ChangeKind
from ..workspace.git.commits import commits
from ..workspace.git.mirror import Mirror


def lacking_entry(mirror: Mirror, base: str, head: str) -> str:
    """A sentence, if the project asks for entries and the change adds none."""
    if not (changelog := required_changelog(mirror, base)):
        return ""
    entries = Patterns([changelog.pattern])
    if any(e.is_file and e.path in entries for e in mirror.changes(base, head)):
        return ""
    return f"This project wants a changelog entry in {changelog.path}, and the change has none."


def entry_due(mirror: Mirror, kind: ChangeKind, base: str, head: str) -> str:
    """The same for a build. The review has no say, since it comes after the last round."""
    types = (split_subject(commit.subject)[0] for commit in commits(mirror, base, head))
    noticed = kind.changes_behaviour or any(each in NOTICED_BY_USERS for each in types)
    return lacking_entry(mirror, base, head) if noticed else ""

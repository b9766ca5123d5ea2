"""A project's conventions in a run: what the coder and the reviewer are told, and what is due."""

import re
from collections.abc import Sequence

from ..config.models import Agent
from ..conventions.changelog import NOTICED_BY_USERS, required_changelog
from ..conventions.commit_style import TYPES, CommitStyle, commit_style, split_subject
from ..conventions.pull_template import pull_templates
from ..judge.judge import Judge
from ..judge.scope import Scope
from ..records import ChangeKind, Description, Result
from ..text import Verbatim, counted, one_line, plain, render
from ..workspace.git.commits import Commit, commits
from ..workspace.git.mirror import Mirror
from .build.placing import CHECKS_TRAILER, suite_of
from .changelog_entry import entry_due, lacking_entry

TYPE_BY_KIND = {
    ChangeKind.FEATURE: "feat",
    ChangeKind.BUG: "fix",
    ChangeKind.DOCS: "docs",
    ChangeKind.REFACTOR: "refactor",
}
# Git would take these for the end of the message, or for a person's word.
NOT_THE_CODERS = re.compile(r"(?im)^(---.*|([\w-]+-by|Tenet-[\w-]+):.*)$\n?")
RELEASED_SCORE_LINE = re.compile(r"\n\n.*: \S+ -> \S+\s*\Z")
TYPE_BY_PATH = {
    "docs": re.compile(r"(?i)(^|/)docs?/|\.(md|mdx|rst)$"),
    "test": re.compile(r"(^|/)(tests?|__tests__|spec)/|(^|/)test_|[._](test|spec)\.\w+$"),
}
TYPE_BY_VERB = {
    "fix": re.compile(r"(?i)(fix|correct|prevent|handle|stop|avoid)\b"),
    "refactor": re.compile(r"(?i)(refactor|rename|move|extract|simplify|inline)\b"),
    "chore": re.compile(r"(?i)(bump|upgrade|pin)\b"),
}


def change_type(agent: Agent, subject: str, paths: Sequence[str]) -> str:
    """The conventional type of a change: the one that its subject names, or else the likeliest."""
    named = [split_subject(subject)[0]]
    named += [name for name, path in TYPE_BY_PATH.items() if all(map(path.search, paths))]
    named += ["perf"] * agent.eval.timing + ["refactor"] * (agent.agent.scope == "quality")
    named += [name for name, verb in TYPE_BY_VERB.items() if verb.match(subject)]
    return next(filter(None, named), "feat" if agent.builds else "chore")


def scope_with_changelog(agent: Agent, mirror: Mirror, base: str) -> Scope:
    """The agent's scope, and the place where the project wants a changelog entry."""
    scope = Scope(agent)
    if not (scope.writable.wanted and (changelog := required_changelog(mirror, base))):
        return scope
    wider = {"files_in_scope": [*(agent.constraints.files_in_scope or ()), f"/{changelog.pattern}"]}
    constraints = agent.constraints.model_copy(update=wider)
    return Scope(agent.model_copy(update={"constraints": constraints}))


def conventions_for_coder(mirror: Mirror, base: str) -> str:
    """A section of the brief. Empty where the project has no convention to tell of."""
    style, changelog = commit_style(mirror, base), required_changelog(mirror, base)
    return render("prompts/conventions.md", style=style, changelog=changelog)


def context_for_review(mirror: Mirror, base: str, head: str) -> Verbatim:
    """What the reviewer needs, besides the diff, to write the pull request's title and text."""
    text = render(
        "prompts/review_context.md",
        style=commit_style(mirror, base),
        messages=[commit.message for commit in work_commits(mirror, base, head)],
        templates=pull_templates(mirror, base),
    )
    return Verbatim(text)


def work_commits(mirror: Mirror, base: str, head: str) -> list[Commit]:
    found = commits(mirror, base, head, "--no-merges")
    return [commit for commit in found if not commit.trailer.startswith(CHECKS_TRAILER)]


def body_of(message: str) -> str:
    """A commit message without its subject and its trailers."""
    body = RELEASED_SCORE_LINE.sub("", NOT_THE_CODERS.sub("", plain(message).strip()))
    return body.partition("\n")[2].strip()[:2000]


def description_of(mirror: Mirror, agent: Agent, result: Result) -> Description:
    """The reviewer's, if it is about these very commits. Otherwise the commits' own words."""
    work = work_commits(mirror, result.base, result.head)
    written = result.review and result.review.description
    if not written or written.commits not in ((), tuple(c.fingerprint for c in work)):
        written = _from_commits(agent, work)
    paths = [entry.path for entry in mirror.changes(result.base, result.head)]
    known = [split_subject(written.title)[0], written.change_type]
    known += [TYPE_BY_KIND.get(result.build.kind, "chore")] if result.build else []
    known += [split_subject(commit.subject)[0] for commit in work]
    guess = change_type(agent, written.title, paths)
    return written.replace(change_type=next((t for t in known if t in TYPES), guess))


def for_maintainers(judge: Judge, result: Result) -> Result:
    """The result with what only its pull request needs: units, and what the project misses."""
    if not (result.branch or result.draft):
        return result
    mirror, agent = judge.workspace.mirror, judge.rules.agent
    if (review := result.review) and (written := review.description) and not written.commits:
        work = tuple(c.fingerprint for c in work_commits(mirror, result.base, result.head))
        result = result.replace(review=review.replace(description=written.replace(commits=work)))
    return _with_units(judge, result).as_draft(missing_entry(mirror, agent, result))


def missing_entry(mirror: Mirror, agent: Agent, result: Result) -> str:
    """A sentence, if the project wants a changelog entry for such a change and there is none."""
    if (suite := suite_of(agent)).groups:
        return entry_due(mirror, suite.kind, result.base, result.head)
    noticed = description_of(mirror, agent, result).change_type in NOTICED_BY_USERS
    return lacking_entry(mirror, result.base, result.head) if noticed else ""


def _with_units(judge: Judge, result: Result) -> Result:
    if result.build:
        return result
    before, after = judge.reading(result.base), judge.reading(result.head)
    counts = [int(r.secondary["findings"]) for r in (before, after) if "findings" in r.secondary]
    moved = judge.builtin and len(set(counts)) == 2
    return result.replace(unit=after.unit, finding_counts=tuple(counts) if moved else None)


def _from_commits(agent: Agent, work: list[Commit]) -> Description:
    """A build is named as its spec names it, and other work after its first commit."""
    subjects = list(dict.fromkeys(commit.subject for commit in work))
    title = subjects[0] if subjects else f"Improve {agent.agent.metric}"
    if subjects[1:]:
        title += f", and {counted(len(subjects) - 1, 'more change')}"
    if suite_of(agent).groups:
        title = agent.task.description.partition("\n")[0].lstrip("# ") or title
    if len(work) == 1:
        return Description(title=title, summary=body_of(work[0].message) or work[0].subject)
    items = map(_list_item, work[:30])
    more = [f"- and {counted(len(work) - 30, 'more commit')}"] if work[30:] else []
    return Description(title=title, summary="\n".join([*items, *more]))


def _list_item(commit: Commit) -> str:
    subject = CommitStyle(longest=200).subject(commit.subject, "")  # a sentence, without its type
    return f"- {subject}. {one_line(body_of(commit.message), 400)}"

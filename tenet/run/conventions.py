"""A project's conventions in a run: what the coder and the reviewer are told, and what is due."""

import re
from collections.abc import Sequence

from ..config.models import Agent
from ..conventions.changelog import required_changelog
from ..conventions.commit_style import commit_style, split_subject
from ..conventions.pull_template import pull_templates
from ..text import render
from ..workspace.git.commits import commits
from ..workspace.git.mirror import Mirror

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


def conventions_for_coder(mirror: Mirror, base: str) -> str:
    """A section of the brief. Empty where the project has no convention to tell of."""
    style, changelog = commit_style(mirror, base), required_changelog(mirror, base)
    return render("prompts/conventions.md", style=style, changelog=changelog)


def context_for_review(mirror: Mirror, base: str, head: str) -> str:
    """What the reviewer needs, besides the diff, to write the pull request's title and text."""
    return render(
        "prompts/review_context.md",
        style=commit_style(mirror, base),
        messages=[commit.message for commit in commits(mirror, base, head, "--no-merges")],
        templates=pull_templates(mirror, base),
    )

"""A pull request's title and body: the description of its change, in the project's own form."""

import re
from dataclasses import dataclass

from ..conventions.commit_style import commit_style
from ..conventions.pull_template import TemplateSection, pull_template, sections
from ..github.markdown import inert, prose, render
from ..records import Description, Plan, Result
from ..run.build.placing import suite_of
from ..run.conventions import description_of
from ..text import harmless
from ..workspace.git.mirror import Mirror
from .scorecard import outcome

ASKS_FOR_SUMMARY = re.compile(r"(?i)descri|summary|overview|\bwhat\b|\bchanges\b|solution")


@dataclass(frozen=True)
class PullText:
    title: str
    body: str


def pull_text(
    mirror: Mirror, plan: Plan, result: Result, issue: int | None, held: str = ""
) -> PullText:
    """`held` is the line that says that CI is held, if it is."""
    said = description_of(mirror, plan.agent, result)
    title = commit_style(mirror, result.base).subject(said.title, said.change_type)
    template = sections(pull_template(mirror, result.base, said.change_type))
    body = render(
        "pull.md",
        result=result,
        parts=filled_in(template, said),
        noticed=[line for line in said.noticed if line.strip()],
        outcome=outcome(result),
        file="" if suite_of(plan.agent).groups else plan.agent.file,
        issue=issue,
        held=held,
    )
    return PullText(inert(title), body)


def filled_in(template: list[TemplateSection], said: Description) -> list[TemplateSection]:
    """The sections that have an answer or check boxes. The boxes come only from the template."""
    answers = [""] * len(template)
    unplaced = [said.summary]
    for answer in said.sections[:20]:
        places = (i for i, section in enumerate(template) if section.is_called(answer.heading))
        if (place := next(places, None)) is None:
            unplaced.append(answer.text)
        else:
            answers[place] = prose(answer.text)
    summary = prose("\n\n".join(unplaced))
    free = (i for i, s in enumerate(template) if _takes_summary(s) and not answers[i])
    answers[next(free, 0)] = summary  # the first has no heading, and so no answer
    texts = (
        "\n\n".join(filter(None, [answer, harmless(section.boxes)]))
        for answer, section in zip(answers, template, strict=True)
    )
    return [TemplateSection(s.heading, t) for s, t in zip(template, texts, strict=True) if t]


def _takes_summary(section: TemplateSection) -> bool:
    return bool(ASKS_FOR_SUMMARY.search(section.heading)) and not section.boxes

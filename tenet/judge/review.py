"""A second reading of the final diff, for what measurement can't see."""

import logging
from collections.abc import Sequence

from pydantic import BaseModel, ConfigDict

from ..config.models import Agent
from ..model.batching import Batcher
from ..model.client import Model
from ..model.failures import ModelError
from ..records import Description, Review, SectionAnswer
from ..settings import Settings
from ..store.ledger import Ledger, OverBudget
from ..text import one_line, render

LONGEST_DIFF = 400_000  # characters; a verdict on part of a diff would pass for one on the whole
MOST_FINDINGS = 10
log = logging.getLogger(__name__)


class Findings(BaseModel):
    """The findings, and the text for the pull request."""

    # The model must fill in every field, but findings that come without a text still count.
    model_config = ConfigDict(json_schema_extra=lambda s: s.update(required=[*s["properties"]]))

    findings: list[str]
    change_type: str = ""
    title: str = ""
    sections: list[SectionAnswer] = []
    summary: str = ""
    noticed: list[str] = []

    def description(self) -> Description | None:
        has_text = self.title.strip() and (self.summary.strip() or self.sections)
        return Description(**self.model_dump(exclude={"findings"})) if has_text else None


def reviewers(
    agent: Agent, settings: Settings, ledger: Ledger, batcher: Batcher | None = None
) -> list[Model]:
    """The review model, then the coder's as a fallback: a key may not offer the first."""
    names = () if agent.coder.command else (agent.coder.review_model, agent.coder.model)
    return [Model(settings, ledger, name, batcher=batcher) for name in dict.fromkeys(names)]


def review(
    models: Sequence[Model],
    task: str,
    metric: str,
    diff: str,
    changed_tests: Sequence[str] = (),
    context: str = "",
) -> Review:
    """Review the diff with the first model that gives a usable answer."""
    if len(diff) > LONGEST_DIFF:
        return Review(reviewed=False)
    facts = {"task": task, "metric": metric, "diff": diff, "changed_tests": changed_tests}
    prompt = render("prompts/review_request.md", context=context, **facts)
    for model in models:
        if answer := _ask(model, prompt):
            findings = [line for finding in answer.findings if (line := one_line(finding, 500))]
            shown = tuple(findings[:MOST_FINDINGS])
            return Review(reviewed=True, findings=shown, description=answer.description())
    return Review(reviewed=False)


def _ask(model: Model, prompt: str) -> Findings | None:
    try:
        return model.parse(render("prompts/review.md"), prompt, Findings)
    except (ModelError, OverBudget) as error:
        log.warning("%s did not review the diff. %s", model.name, error)
        return None

"""A second reading of the final diff, for what measurement can't see."""

import logging
from collections.abc import Sequence

from pydantic import BaseModel

from ..config.models import Agent
from ..model.client import Model
from ..model.failures import ModelError
from ..records import Review
from ..settings import Settings
from ..store.ledger import Ledger, OverBudget
from ..text import one_line, render

LONGEST_DIFF = 400_000  # characters; a verdict on part of a diff would pass for one on the whole
MOST_FINDINGS = 10
log = logging.getLogger(__name__)


class Findings(BaseModel):
    findings: list[str]


def reviewers(agent: Agent, settings: Settings, ledger: Ledger) -> list[Model]:
    """The review model, then the coder's as a fallback: a key may not offer the first."""
    names = () if agent.coder.command else (agent.coder.review_model, agent.coder.model)
    return [Model(settings, ledger, name) for name in dict.fromkeys(names)]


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
            return Review(reviewed=True, findings=tuple(findings[:MOST_FINDINGS]))
    return Review(reviewed=False)


def _ask(model: Model, prompt: str) -> Findings | None:
    try:
        return model.parse(render("prompts/review.md"), prompt, Findings)
    except (ModelError, OverBudget) as error:
        log.warning("%s did not review the diff. %s", model.name, error)
        return None

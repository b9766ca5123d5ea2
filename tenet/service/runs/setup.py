"""`/tenet setup`: let the model work the recipe out, and offer it in a pull request."""

from ...config.load import DEFAULTS
from ...config.models import DEFAULT_MODEL
from ...errors import ConfigError
from ...github.markdown import render
from ...github.writes.replies import ReplyTarget
from ...model.client import check_model
from ...night.config import night_table
from ...publish.pull_request import Publication
from ...run.context import Progress
from ...run.model_recipe import MOST_USD, ModelRecipe
from ...run.onboard import Survey, survey, with_recipes
from ...run.recipe.editing import with_recipe
from ...stop import Stop
from ...store.ledger import Ledger, cap_month
from ...store.setup_pull import BRANCH
from ...workspace.project import Project
from ..repos import onboarding
from .progress import Reporter
from .queued import QueuedRun

TITLE = "Set how Tenet installs and tests the project"


def offer_recipe(run: QueuedRun, reply_to: ReplyTarget, stop: Stop) -> Publication:
    """A repository with no agents gets the whole onboarding pull request."""
    served, lease, tip = run.served, run.log.lease, run.served.tip_of(BRANCH)
    if onboarding.has_others_commits(served, tip):
        raise ConfigError(f"{BRANCH} has a person's commits. Merge or delete it first.")
    served.check_publishable(BRANCH, served.base)
    project = Project.of(served.mirror, served.mirror.entries(served.base), ".")
    onboards = not served.agent_files(served.base).names
    found = _ask(run, project, stop)
    new = {path: text for path, text in found.files.items() if onboards or path == DEFAULTS}
    files = new | _edited_files(project, found)
    if not (onboards or (files and any(each.recipe.steps for each in found.projects))):
        return Publication(
            reply_to.progress(render("setup_same.md", projects=found.projects), None)
        )
    head = onboarding.commit(served, files, onboarding.TITLE if onboards else TITLE)
    if onboards:
        pull = onboarding.describe(served, found, head, lease, stop)
    else:
        pull = onboarding.pull_request(
            served, head, TITLE, render("setup.md", projects=found.projects)
        )
    onboarding.push(served, lease, head, tip)
    said = " ".join(each.recipe.note for each in found.projects)
    return Publication([pull.replace(reply_to=reply_to, said=said, issue=run.request.issue)])


def _ask(run: QueuedRun, project: Project, stop: Stop) -> Survey:
    served, log = run.served, run.log
    host, reporter = served.service.host_for(served.row), Reporter(served.service, log, None, stop)
    month_usd = night_table(served.agent_files(served.base).defaults).month_budget_usd
    check_model(host.settings, served.preferences.model or DEFAULT_MODEL)
    with log.lease.write() as session:
        cap_month(session, served.id, month_usd)
    asker = ModelRecipe(
        served.mirror,
        host,
        Ledger(log.lease, log.run_id, MOST_USD),
        served.base,
        lambda text: reporter(Progress(text)),
        served.preferences.model,
    )
    with stop.allowed():
        return with_recipes(project, survey(project), asker.replacing)


def _edited_files(project: Project, found: Survey) -> dict[str, str]:
    """The existing files that a recipe belongs in, where it changes them."""
    edited: dict[str, str] = {}
    for each in found.projects:
        own = (offer.file for offer in found.offers if offer.workdir == each.workdir)
        paths = filter(project.has, [DEFAULTS] if each.file == DEFAULTS else own)
        if each.recipe.steps and not each.recipe.is_provisional:
            edited |= {path: with_recipe(project.text(path), each.recipe) for path in paths}
    return {path: text for path, text in edited.items() if text != project.text(path)}

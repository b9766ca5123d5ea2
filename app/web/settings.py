"""A repository's settings, for its admins. The page is one form, so no button drops an edit."""

from flask import Blueprint, redirect, render_template, request
from flask.typing import ResponseReturnValue

from tenet.admin import agent_files, form_values
from tenet.admin.access import AccessRole
from tenet.service.context import current
from tenet.store import vault

from . import drafts
from .display import changes_of
from .forms import RepositoryForm
from .permissions import ON_GITHUB, VisibleRepository, needs
from .visitor import visitor

blueprint = Blueprint("settings", __name__)


@blueprint.route(f"{ON_GITHUB}/settings", methods=["GET", "POST"])
@drafts.keep_on_failure
@needs(AccessRole.ADMIN)
def page(repo: VisibleRepository) -> ResponseReturnValue:
    service = current()
    files = agent_files.read(service, repo.row)
    form = RepositoryForm(repo.row.id, files.settings, drafts.take())
    if form.save(visitor().login):
        form.announce()
        return redirect(f"{repo.url}/settings", 303)
    with service.store.read() as session:
        stored = vault.names(session, repo.row.id)
    html = render_template(
        "settings.html",
        form=form,
        repo=repo,
        files=files,
        upcoming=form_values.upcoming(form.chosen.schedule, form.chosen.time_zone, 3),
        zones=form_values.zones().values(),
        stored=stored,
        from_environment=list(service.settings.secrets_of(repo.row.name)),
        changes=changes_of(repo.row.id),
    )
    return html, 422 if form.errors and request.method == "POST" else 200

"""A repository's settings, for its admins."""

from flask import Blueprint, flash, redirect, render_template, request
from flask.typing import ResponseReturnValue

from tenet.admin import agent_files, form_values
from tenet.admin.access import AccessRole
from tenet.admin.agent_files import RepositoryAgents
from tenet.service.context import current
from tenet.service.nights import schedules
from tenet.service.settings import KEY, SECRET_PREFIX, WORKSPACE
from tenet.store import preferences, vault
from tenet.store.preferences import RepositoryPreferences

from .display import changes_of
from .forms import Form, KeysForm, NamedSecretForm, PreferencesForm
from .permissions import ON_GITHUB, VisibleRepository, needs
from .visitor import visitor

blueprint = Blueprint("settings", __name__, url_prefix=f"{ON_GITHUB}/settings")


@blueprint.get("")
@needs(AccessRole.ADMIN)
def page(repo: VisibleRepository) -> ResponseReturnValue:
    return _show(repo)


@blueprint.post("")
@needs(AccessRole.ADMIN)
def save(repo: VisibleRepository) -> ResponseReturnValue:
    files = agent_files.read(current(), repo.row)
    form = PreferencesForm(obj=_effective_settings(repo, files))
    if not form.validate():
        return _show(repo, form=form)
    with current().store.write() as session:
        who = visitor().login
        preferences.save_repository(session, repo.row.id, who, files.settings, **form.data)
        schedules.refresh(session, repo.row.id)
    return _done(repo, "Settings saved.")


@blueprint.post("/keys")
@needs(AccessRole.ADMIN)
def set_keys(repo: VisibleRepository) -> ResponseReturnValue:
    """A good key is kept even if the other has a fault, as the page won't show it again."""
    form = KeysForm(repo.row.id)
    valid = form.validate()
    with current().store.write() as session:
        typed = form.save_key(session, visitor().login)
    if form.linear_key.data and not form.linear_key.errors:
        _store_secrets(repo, {"linear_key": form.linear_key.data})
        typed = True
    if not valid:
        return _show(repo, keys=form)
    return _done(repo, "Saved. A key is never shown again." if typed else "No key was typed.")


@blueprint.post("/secrets")
@needs(AccessRole.ADMIN)
def set_secret(repo: VisibleRepository) -> ResponseReturnValue:
    form = NamedSecretForm()
    if not form.validate():
        return _show(repo, named=form)
    name, value = form.data["secret_name"], form.data["secret_value"]
    _store_secrets(repo, {SECRET_PREFIX + name: value})
    return _done(repo, f"{name} is saved. It is never shown again.")


@blueprint.post("/secrets/remove")
@needs(AccessRole.ADMIN)
def remove_secret(repo: VisibleRepository) -> ResponseReturnValue:
    name = request.form["secret"]
    with current().store.write() as session:
        for each in (KEY, WORKSPACE) if name == KEY else (name,):
            vault.remove(session, repo.row.id, visitor().login, each)
    return _done(repo, "Removed.")


def _effective_settings(repo: VisibleRepository, files: RepositoryAgents) -> RepositoryPreferences:
    """The settings in the repository's files, overridden by those saved on this page."""
    with current().store.read() as session:
        own = preferences.of_repository(session, repo.row.id).model_dump(exclude_unset=True)
    return RepositoryPreferences(**files.settings | own)


def _store_secrets(repo: VisibleRepository, secrets: dict[str, str]) -> None:
    with current().store.write() as session:
        for name, value in secrets.items():
            current().vault.put(session, repo.row.id, visitor().login, name, value)


def _done(repo: VisibleRepository, message: str) -> ResponseReturnValue:
    flash(message)
    return redirect(f"{repo.url}/settings", 303)


def _show(repo: VisibleRepository, **faulty: Form) -> ResponseReturnValue:
    """Render the page. A form in `faulty` is shown with its errors, instead of a fresh one."""
    service = current()
    files = agent_files.read(service, repo.row)
    chosen = _effective_settings(repo, files)
    with service.store.read() as session:
        stored = vault.names(session, repo.row.id)
    fresh = {
        "form": PreferencesForm(formdata=None, obj=chosen),
        "keys": KeysForm(repo.row.id, formdata=None),
        "named": NamedSecretForm(formdata=None),
    }
    html = render_template(
        "settings.html",
        **fresh | faulty,
        repo=repo,
        chosen=chosen,
        faulty=bool(faulty),
        files=files,
        upcoming=form_values.upcoming(chosen.schedule, chosen.time_zone, 3),
        zones=form_values.zones().values(),
        stored=stored,
        from_environment=list(service.settings.secrets_of(repo.row.name)),
        changes=changes_of(repo.row.id),
    )
    return html, 422 if faulty else 200

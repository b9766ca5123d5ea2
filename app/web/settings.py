"""A repository's settings, for its admins."""

from flask import Blueprint, flash, redirect, render_template, request
from flask.typing import ResponseReturnValue

from tenet.admin import agents, values
from tenet.admin.access import Role
from tenet.night.config import PREFERENCE_KEYS
from tenet.service.context import current
from tenet.service.credentials import NAMED
from tenet.service.nights import schedules
from tenet.store import preferences, vault
from tenet.store.preferences import RepositoryPreferences
from tenet.store.tables import Json

from .display import changes_of
from .forms import Form, KeysForm, NamedSecretForm, PreferencesForm
from .visitor import Seen, repository, visitor

blueprint = Blueprint("settings", __name__, url_prefix="/repos/<owner>/<name>/settings")


@blueprint.route("", methods=["GET", "POST"])
def page(owner: str, name: str) -> ResponseReturnValue:
    seen = repository(Role.ADMIN, owner, name)
    if request.method != "POST":
        return _show(seen)
    in_files = _in_files(agents.listing(current(), seen.row))
    chosen = _chosen(seen, in_files)
    form, off = PreferencesForm(obj=chosen), _agents_off(chosen)
    if not form.validate():
        return _show(seen, off, form=form)
    with current().store.write() as session:
        id, who = seen.row.id, visitor().login
        preferences.save_repository(session, id, who, in_files, **form.data, agents_off=off)
        schedules.refresh(session, id)
    return _done(seen, "Settings saved.")


@blueprint.post("/keys")
def set_keys(owner: str, name: str) -> ResponseReturnValue:
    seen, form = repository(Role.ADMIN, owner, name), KeysForm()
    valid = form.validate()
    typed = {field.name: field.data for field in form if field.data and not field.errors}
    _keep(seen, typed)
    if not valid:
        return _show(seen, keys=form)
    return _done(seen, "Saved. A key is never shown again." if typed else "No key was typed.")


@blueprint.post("/secrets")
def set_secret(owner: str, name: str) -> ResponseReturnValue:
    seen, form = repository(Role.ADMIN, owner, name), NamedSecretForm()
    if not form.validate():
        return _show(seen, named=form)
    _keep(seen, {f"{NAMED}{form.secret_name.data}": form.secret_value.data or ""})
    return _done(seen, f"{form.secret_name.data} is saved. It is never shown again.")


@blueprint.post("/secrets/remove")
def remove_secret(owner: str, name: str) -> ResponseReturnValue:
    seen = repository(Role.ADMIN, owner, name)
    with current().store.write() as session:
        vault.remove(session, seen.row.id, visitor().login, request.form["secret"])
    return _done(seen, "Removed.")


def _in_files(listing: agents.Listing) -> Json:
    """What `[night]` says, by the names of the settings that would win over it."""
    night = listing.night
    return {
        ours: getattr(night, its)
        for ours, its in PREFERENCE_KEYS.items()
        if its in night.model_fields_set
    }


def _chosen(seen: Seen, in_files: Json) -> RepositoryPreferences:
    with current().store.read() as session:
        own = preferences.of_repository(session, seen.row.id).model_dump(exclude_unset=True)
    return RepositoryPreferences(**in_files | own)


def _agents_off(chosen: RepositoryPreferences) -> tuple[str, ...]:
    """An agent that the form did not list stays as it is."""
    listed, on = (set(request.form.getlist(name)) - {""} for name in ("agents", "agents_on"))
    return tuple(sorted(set(chosen.agents_off) - listed | listed - on))


def _keep(seen: Seen, secrets: dict[str, str]) -> None:
    service = current()
    with service.store.write() as session:
        for name, value in secrets.items():
            service.vault.put(session, seen.row.id, visitor().login, name, value)


def _done(seen: Seen, message: str) -> ResponseReturnValue:
    flash(message)
    return redirect(f"{seen.url}/settings", 303)


def _show(seen: Seen, off: tuple[str, ...] | None = None, **faulty: Form) -> ResponseReturnValue:
    service, listing = current(), agents.listing(current(), seen.row)
    chosen = _chosen(seen, in_files := _in_files(listing))
    with service.store.read() as session:
        stored = vault.names(session, seen.row.id)
    forms = {"form": PreferencesForm(None, obj=chosen), "keys": KeysForm(None)}
    html = render_template(
        "settings.html",
        **forms | {"named": NamedSecretForm(None)} | faulty,
        seen=seen,
        chosen=chosen,
        faulty=bool(faulty),
        off=chosen.agents_off if off is None else off,
        listing=listing,
        in_files=in_files,
        upcoming=values.upcoming(chosen.schedule, chosen.time_zone, 3),
        zones=values.zones().values(),
        stored=stored,
        from_environment=list(service.settings.secrets_of(seen.row.name)),
        changes=changes_of(seen.row.id),
    )
    return html, 422 if faulty else 200

"""The forms. Each saves all that the person changed, or nothing, and keeps what was typed."""

import json
from contextlib import suppress
from typing import Any

import wtforms
from flask import flash, request
from sqlalchemy.orm import Session
from wtforms.widgets import TextArea

from tenet.admin import form_values, registration
from tenet.errors import ConfigError, TenetError
from tenet.model.failures import WrongWorkspace
from tenet.service.context import current
from tenet.service.nights import schedules
from tenet.service.settings import KEY, SECRET_PREFIX, WORKSPACE, with_own_key
from tenet.store import preferences, vault
from tenet.store.preferences import INSTALLATION, InstallationPreferences, RepositoryPreferences
from tenet.store.tables import Json
from tenet.text import render

from .fields import AgentSwitches, ParsedField, SecretField, Sent, Switch

LINEAR_KEY = "linear_key"


class Form(wtforms.Form):
    """Every form takes an Anthropic key, which is tested and stored together with its workspace."""

    anthropic_api_key = SecretField("Anthropic API key", form_values.anthropic_key)
    anthropic_workspace_id = ParsedField("Anthropic workspace ID", form_values.workspace_id)

    def __init__(self, scope: int, values: Json, draft: Sent | None = None) -> None:
        """Start from the `values` that hold now, and apply the person's changes to them."""
        self._scope, self._stored = scope, current().stored(scope)
        super().__init__(data=values | {WORKSPACE: self._stored.get(WORKSPACE, "")})
        sent = request.form if request.method == "POST" else draft or Sent()
        asked = sent.get("remove") or sent.get("confirmed")
        self.removal = asked if asked in self.removable else None
        self._wants_saving = request.method == "POST" and "remove" not in sent
        if sent:
            was_shown = self.shown | _json_object(sent.get("shown", ""))
            for field in self._editable:
                field.edit(sent, was_shown.get(field.name))
            self.validate()

    @property
    def _editable(self) -> list[ParsedField | Switch | AgentSwitches]:
        return [field for field in self if isinstance(field, ParsedField | Switch | AgentSwitches)]

    @property
    def shown(self) -> Json:
        return {field.name: field.shown for field in self._editable}

    @property
    def changes(self) -> Json:
        return {field.name: field.data for field in self if field.data != field.object_data}

    @property
    def removable(self) -> list[str]:
        return [KEY] if KEY in self._stored else []

    def validate(self, extra_validators: Any = None) -> bool:
        super().validate(extra_validators)
        key, workspace = self[KEY], self[WORKSPACE]
        if self.changes.keys() & {KEY, WORKSPACE} and not (key.errors or workspace.errors):
            try:
                self._test_key(key.data or self._stored.get(KEY, ""), workspace.data)
            except WrongWorkspace as error:
                workspace.errors = [str(error)]
            except ConfigError as error:
                key.errors, key.data = [str(error)], None
            except TenetError as error:  # the key may well be good, so it is kept
                key.errors = [str(error)]
        return not self.errors

    def save(self, who: str) -> bool:
        """False if the form is to be shown: it was not sent, has a fault, or asks to confirm."""
        if self.errors or not self._wants_saving:
            return False
        with current().store.write() as session:
            for name, text in self._secrets().items():
                if text:
                    current().vault.put(session, self._scope, who, name, text)
                else:
                    vault.remove(session, self._scope, who, name)
            self._save_preferences(session, who)
        return True

    def announce(self) -> None:
        flash("Saved." if self.changes else "Removed." if self.removal else "Nothing was changed.")

    def _secrets(self) -> dict[str, str]:
        """What to store, by name. An empty text removes a secret."""
        removed = {self.removal: ""} if self.removal else {}
        if self.removal == KEY and KEY not in self.changes:
            return removed | {WORKSPACE: ""}
        return removed | self._changes_to(KEY, WORKSPACE)

    def _changes_to(self, *names: str) -> Json:
        return {name: value for name, value in self.changes.items() if name in names}

    def _save_preferences(self, session: Session, who: str) -> None:
        raise NotImplementedError

    def _test_key(self, key: str, workspace: str) -> None:
        if not key:
            raise ConfigError("Give the key that this workspace ID belongs to.")
        settings = current().settings
        if self._scope == INSTALLATION:
            workspace = settings.anthropic_workspace_id or workspace
        form_values.check_anthropic_key(with_own_key(settings, {KEY: key, WORKSPACE: workspace}))


class InstallationForm(Form):
    month_budget_usd = ParsedField("Monthly cap", form_values.dollars)

    def __init__(self, **values: object) -> None:
        with current().store.read() as session:
            chosen = preferences.of_installation(session)
        super().__init__(INSTALLATION, chosen.model_dump() | values)

    def _save_preferences(self, session: Session, who: str) -> None:
        changed = self._changes_to(*InstallationPreferences.model_fields)
        preferences.save_installation(session, who, **changed)


class OperatorForm(InstallationForm):
    accounts = ParsedField("Other accounts", form_values.accounts)


class SetupForm(InstallationForm):
    APP_FIELDS = ("public_url", "organisation", "name", "github_url")

    public_url = ParsedField("Public URL", form_values.url)
    organisation = ParsedField("Organisation", form_values.account)
    name = ParsedField("App name", form_values.app_name)
    github_url = ParsedField("GitHub's address", form_values.url)

    @property
    def shown(self) -> Json:
        """The app's fields are only suggestions, so they are always taken as they were sent."""
        return {name: text for name, text in super().shown.items() if name not in self.APP_FIELDS}

    def validate_public_url(self, field: ParsedField) -> None:
        # An Enterprise server may well share a private network with Tenet.
        on_the_internet = self.github_url.data == registration.GITHUB
        if on_the_internet and not field.errors and registration.is_private(field.data or ""):
            raise wtforms.ValidationError(render("messages/unreachable.md", url=field.data))


class RepositoryForm(Form):
    paused = Switch("Pause Tenet")
    schedule = ParsedField("Schedule", form_values.schedule)
    time_zone = ParsedField("Time zone", form_values.time_zone)
    run_budget_usd = ParsedField("Each run", form_values.optional_dollars)
    night_budget_usd = ParsedField("Each night", form_values.dollars)
    month_budget_usd = ParsedField("Each month", form_values.optional_dollars)
    model = ParsedField("Model", lambda text: form_values.model(current().settings, text))
    agents_off = AgentSwitches()
    max_open_pulls = ParsedField("Open pull request limit", form_values.pull_limit)
    auto_merge = Switch("Auto-merge")
    repair_pulls = Switch("Repair pull requests")
    hold_ci = Switch("Always hold CI")
    linear_label = ParsedField("Linear label", form_values.line)
    linear_team = ParsedField("Linear team", form_values.line)
    linear_key = SecretField("Linear API key", form_values.linear_key)
    secret_name = ParsedField("Name", form_values.variable)
    secret_value = SecretField("Value", form_values.secret, widget=TextArea())

    def __init__(self, repository_id: int, in_files: Json, draft: Sent | None) -> None:
        with current().store.read() as session:
            own = preferences.of_repository(session, repository_id).model_dump(exclude_unset=True)
        self._in_files, self.overridden = in_files, own.keys()
        self.chosen = RepositoryPreferences(**in_files | own)
        super().__init__(repository_id, self.chosen.model_dump(), draft)

    @property
    def removable(self) -> list[str]:
        return [name for name in self._stored if name != WORKSPACE]

    def validate(self, extra_validators: Any = None) -> bool:
        super().validate(extra_validators)
        pair = (self.secret_name, self.secret_value)
        for field, other in (pair, pair[::-1]):
            if other.data and not (field.data or field.errors):
                field.errors = ["A secret needs both a name and a value."]
        return not self.errors

    def _secrets(self) -> dict[str, str]:
        secrets, name = super()._secrets() | self._changes_to(LINEAR_KEY), self.secret_name.data
        return secrets | ({SECRET_PREFIX + name: self.data["secret_value"]} if name else {})

    def _save_preferences(self, session: Session, who: str) -> None:
        changed = self._changes_to(*RepositoryPreferences.model_fields)
        preferences.save_repository(session, self._scope, who, self._in_files, **changed)
        schedules.refresh(session, self._scope)


def _json_object(text: str) -> Json:
    with suppress(ValueError, TypeError, RecursionError):
        return dict(json.loads(text))
    return {}

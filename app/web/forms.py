"""The forms. An invalid field keeps what was typed, unless that is a secret."""

from collections.abc import Callable
from typing import Any

from flask import request
from flask_wtf import FlaskForm
from sqlalchemy.orm import Session
from wtforms import BooleanField, Field, StringField, ValidationError
from wtforms.validators import InputRequired
from wtforms.widgets import PasswordInput, TextArea

from tenet.admin import form_values, registration
from tenet.errors import ConfigError, TenetError
from tenet.model.failures import WrongWorkspace
from tenet.service.context import current
from tenet.service.settings import KEY, WORKSPACE, with_own_key
from tenet.store import vault
from tenet.store.preferences import INSTALLATION
from tenet.text import render


class ParsedField(StringField):
    """Text that a function of `form_values` turns into a value."""

    def __init__(self, label: str, parse: Callable[[str], Any], **options: Any) -> None:
        super().__init__(label, **options)
        self._parse = parse

    def process_formdata(self, valuelist: list[Any]) -> None:
        """A field that was not sent keeps its stored value."""
        try:
            if valuelist:
                self.data = self._parse(valuelist[0].strip("\ufeff \t\r\n\xa0"))
        except TenetError as error:
            raise ValueError(str(error)) from None

    def _value(self) -> str:
        held: Any = self.data
        if self.raw_data:
            return str(self.raw_data[0])
        if isinstance(held, float):
            return f"{held:f}".rstrip("0").rstrip(".")
        if isinstance(held, tuple):
            return ", ".join(held)
        return "" if held is None else str(held)


class SecretField(ParsedField):
    widget = PasswordInput()

    def _value(self) -> str:
        return ""


class AgentSwitches(Field):
    """The agents that are off. One that the page did not list stays as it is."""

    data: tuple[str, ...]

    def process_formdata(self, valuelist: list[Any]) -> None:
        listed, on = set(request.form.getlist("agents")), set(request.form.getlist("agents_on"))
        lowered = {name.lower() for name in listed}  # a file's name may have changed its case
        unlisted = {name for name in self.data if name.lower() not in lowered}
        self.data = tuple(sorted(unlisted | (listed - on - {""})))


def _optional_secret(text: str) -> str:
    return text and form_values.secret(form_values.line(text))


class Form(FlaskForm):  # type: ignore[misc]
    class Meta:
        csrf = False  # the application checks every POST


class AnthropicKeyForm(Form):
    """The installation's key or a repository's, tested and stored together with its workspace."""

    anthropic_api_key = SecretField("Anthropic API key", form_values.anthropic_key)
    anthropic_workspace_id = ParsedField("Anthropic workspace ID", form_values.workspace_id)

    def __init__(self, scope: int = INSTALLATION, **options: Any) -> None:
        self._scope, self._stored = scope, current().stored(scope)
        self._accepted: dict[str, str] = {}
        super().__init__(anthropic_workspace_id=self._stored.get(WORKSPACE, ""), **options)

    def validate(self, extra_validators: Any = None) -> bool:
        super().validate(extra_validators)
        typed = {name: self[name].data or "" for name in (KEY, WORKSPACE)}
        typed[KEY] = typed[KEY] or self._stored.get(KEY, "")
        changed = {name: text for name, text in typed.items() if text != self._stored.get(name, "")}
        if changed and not (self[KEY].errors or self[WORKSPACE].errors):
            try:
                self._test(typed)
                self._accepted = changed
            except TenetError as error:
                self[WORKSPACE if isinstance(error, WrongWorkspace) else KEY].errors = [str(error)]
        return not self.errors

    def save_key(self, session: Session, who: str) -> bool:
        """Store what `validate` accepted. Returns whether there was anything."""
        for name, text in self._accepted.items():
            if text:
                current().vault.put(session, self._scope, who, name, text)
            else:
                vault.remove(session, self._scope, who, name)
        return bool(self._accepted)

    def _test(self, typed: dict[str, str]) -> None:
        if not typed[KEY]:
            raise ConfigError("Give the key that this workspace ID belongs to.")
        settings = current().settings
        if self._scope == INSTALLATION and settings.anthropic_workspace_id:
            typed = typed | {WORKSPACE: settings.anthropic_workspace_id}
        form_values.check_anthropic_key(with_own_key(settings, typed))


class InstallationForm(AnthropicKeyForm):
    month_budget_usd = ParsedField("Monthly cap", form_values.dollars)
    accounts = ParsedField("Other accounts", form_values.accounts)


class SetupForm(InstallationForm):
    accounts = None  # type: ignore[assignment]
    public_url = ParsedField("Public URL", form_values.url)
    organisation = ParsedField("Organisation", form_values.account)
    name = ParsedField("App name", form_values.app_name)
    github_url = ParsedField("GitHub's address", form_values.url)

    def validate_public_url(self, field: ParsedField) -> None:
        # An Enterprise server may well share a private network with Tenet.
        on_the_internet = self.github_url.data == registration.GITHUB
        if on_the_internet and not field.errors and registration.is_private(field.data or ""):
            raise ValidationError(render("messages/unreachable.md", url=field.data))


class PreferencesForm(Form):
    paused = BooleanField("Pause Tenet")
    schedule = ParsedField("Schedule", form_values.schedule)
    time_zone = ParsedField("Time zone", form_values.time_zone)
    run_budget_usd = ParsedField("Each run", form_values.optional_dollars)
    night_budget_usd = ParsedField("Each night", form_values.dollars)
    month_budget_usd = ParsedField("Each month", form_values.optional_dollars)
    model = ParsedField("Model", lambda text: form_values.model(current().settings, text))
    agents_off = AgentSwitches()
    max_open_pulls = ParsedField("Open pull request limit", form_values.pull_limit)
    auto_merge = BooleanField("Auto-merge")
    repair_pulls = BooleanField("Repair pull requests")
    hold_ci = BooleanField("Always hold CI")
    linear_label = ParsedField("Linear label", form_values.line)
    linear_team = ParsedField("Linear team", form_values.line)


class KeysForm(AnthropicKeyForm):
    linear_key = SecretField("Linear API key", _optional_secret)


class NamedSecretForm(Form):
    secret_name = ParsedField("Name", form_values.variable, validators=[InputRequired()])
    secret_value = SecretField(
        "Value", form_values.secret, validators=[InputRequired()], widget=TextArea()
    )

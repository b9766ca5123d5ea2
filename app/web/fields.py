"""Form fields that can tell whether the person changed them.

A page may be hours old when it is sent. So each field has a `shown` value, which the page carries,
and `edit` takes over only what differs from it.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from markupsafe import Markup
from werkzeug.datastructures import MultiDict
from wtforms import BooleanField, Field, StringField
from wtforms.widgets import PasswordInput

from tenet.errors import TenetError
from tenet.store.vault import WrongKey
from tenet.text import render

from . import drafts

Sent = MultiDict[str, str]


class ParsedField(StringField):
    """Text that a function of `form_values` turns into a value."""

    def __init__(self, label: str, parse: Callable[[str], Any], **options: Any) -> None:
        super().__init__(label, **options)
        self._parse = parse

    @property
    def shown(self) -> str:
        held: Any = self.object_data
        if isinstance(held, float):
            return f"{held:f}".rstrip("0").rstrip(".")
        if isinstance(held, tuple):
            return ", ".join(held)
        return "" if held is None else str(held)

    def edit(self, sent: Sent, was_shown: object) -> None:
        if sent.get(self.name, was_shown) == was_shown:
            return
        self.process(sent, self.object_data)
        if was_shown not in (None, self.shown) and self.data != self.object_data:
            unit = "$" if self.name.endswith("_usd") else ""
            texts = {"before": was_shown, "now": self.shown, "unit": unit}
            self.process_errors = [render("messages/edit_conflict.md", **texts)]

    def process_formdata(self, valuelist: list[Any]) -> None:
        try:
            self.data = self._parse(valuelist[0].strip("\ufeff \t\r\n\xa0"))
        except TenetError as error:
            raise ValueError(str(error)) from None

    def _value(self) -> str:
        return str(self.raw_data[0]) if self.raw_data else self.shown


class SecretField(ParsedField):
    """It is never shown. Until it is saved, the page carries it encrypted, so it isn't lost."""

    widget = PasswordInput()

    def edit(self, sent: Sent, was_shown: object) -> None:
        typed = sent.get(self.name, "").strip()
        if not typed and (sealed := sent.get(f"{self.name}-kept")):
            with suppress(WrongKey):
                typed = drafts.vault().open(sealed.encode())
        super().edit(MultiDict({self.name: typed}), "")
        self.data = self.data or None  # a pair of quotes is no key

    def __call__(self, **attributes: object) -> Markup:
        if not self.data:
            return super().__call__(**attributes)
        attributes["placeholder"] = "What you typed is kept until you save"
        kept = Markup('<input type="hidden" name="{}-kept" value="{}">')
        sealed = drafts.vault().seal(self.data).decode()
        return super().__call__(**attributes) + kept.format(self.name, sealed)

    def _value(self) -> str:
        return ""


class Switch(BooleanField):
    @property
    def shown(self) -> bool:
        return bool(self.object_data)

    def edit(self, sent: Sent, was_shown: object) -> None:
        if (is_on := self.name in sent) != was_shown:
            self.data = is_on


class AgentSwitches(Field):
    """The agents that are off. Each switch that was not moved leaves its agent as it is."""

    data: tuple[str, ...]

    @property
    def shown(self) -> str:
        return "/".join(self.object_data or ())  # an agent is named after a file

    def edit(self, sent: Sent, was_shown: object) -> None:
        were_off = str(was_shown).lower().split("/")  # a file's name may have changed its case
        for name in filter(None, sent.getlist("agents")):
            if (is_off := name not in sent.getlist("agents_on")) != (name.lower() in were_off):
                others = [each for each in self.data if each.lower() != name.lower()]
                self.data = tuple(sorted([*others, name] if is_off else others))

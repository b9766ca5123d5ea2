"""A repository's night settings: its `[night]` table, and what an admin has set over it."""

from contextlib import suppress
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field
from sqlalchemy.orm import Session

from ..config.load import repository_table
from ..config.models import Dollars, Share, Table
from ..store.preferences import RepositoryPreferences
from ..store.tables import StateRow

OFF = "off"
SURVEYED = "night/surveyed"  # a key of `repository_state`
# The settings page's fields, and the key of `[night]` that each overrides.
PREFERENCE_KEYS = {
    "schedule": "schedule",
    "time_zone": "timezone",
    "night_budget_usd": "budget_usd",
    "linear_label": "linear_label",
    "linear_team": "linear_team",
}


def _cron(value: object) -> str:
    from croniter import CroniterError, croniter

    if (line := str(value).strip().lower()) in ("off", "false", "never", "none", ""):
        return OFF
    with suppress(CroniterError):
        if len(line.split()) <= 5 and croniter(line).get_next():
            return line
    raise ValueError(f'{line!r:.80} should be a cron line that comes due, as "0 2 * * *", or "off"')


def _zone(name: str) -> str:
    from zoneinfo import available_timezones

    if name == "UTC":  # listing the zones is slow
        return name
    known = {zone.lower(): zone for zone in available_timezones()}
    if zone := known.get(name.lower().replace(" ", "_")):
        return zone
    raise ValueError(f'{name!r:.80} is not a time zone, such as "Europe/Berlin"')


class NightTable(Table):
    """`[night]` in `.tenet/config.toml`."""

    schedule: Annotated[str, BeforeValidator(_cron)] = "0 2 * * *"
    timezone: Annotated[str, AfterValidator(_zone)] = "UTC"
    budget_usd: Dollars = 15
    month_budget_usd: Dollars | None = None
    deadline_minutes: float = Field(default=60, gt=0, le=1440)
    backlog_share: Share = 0.3
    linear_label: str = ""
    linear_team: str = ""  # its key, such as ENG


def night_table(content: bytes) -> NightTable:
    return repository_table(content, "night", NightTable)


def with_preferences(table: NightTable, chosen: RepositoryPreferences) -> NightTable:
    overrides = {
        key: getattr(chosen, field)
        for field, key in PREFERENCE_KEYS.items()
        if field in chosen.model_fields_set
    }
    if chosen.paused:
        overrides["schedule"] = OFF
    return NightTable.model_validate(table.model_dump() | overrides)


def surveyed_table(session: Session, repository_id: int) -> NightTable | None:
    """As the service last read it. None where the default branch had no agent files."""
    table = (StateRow.get(session, repository_id, SURVEYED) or {}).get("table")
    return NightTable.model_validate(table) if table else None

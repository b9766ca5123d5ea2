"""A repository's night settings: its `[night]` table, an admin's overrides, and when it is due."""

from contextlib import suppress
from datetime import datetime, timedelta
from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

from croniter import CroniterError, croniter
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
    if (line := str(value).strip().lower()) in ("off", "false", "never", "none", ""):
        return OFF
    with suppress(CroniterError):
        if len(line.split()) <= 5 and croniter(line).get_next():
            return line
    raise ValueError(f'{line!r:.80} should be a cron line that comes due, as "0 2 * * *", or "off"')


def _zone(name: str) -> str:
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
    batch: bool = True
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
    """`[night]` as the service last read it. None if the repository had no agents."""
    table = (StateRow.get(session, repository_id, SURVEYED) or {}).get("table")
    return NightTable.model_validate(table) if table else None


def next_after(cron: str, zone: str, moment: float) -> float:
    """A time that the clocks skip is due when they jump; one that they repeat is due once."""
    place = ZoneInfo(zone)
    # On a naive clock, so that the two rules above are ours and not the library's.
    times = croniter(cron, datetime.fromtimestamp(moment, place).replace(tzinfo=None))
    while (due := _first_reached(times.get_next(datetime), place)) <= moment:
        pass
    return due


def _first_reached(wall: datetime, place: ZoneInfo) -> float:
    while not _exists(wall, place):
        wall += timedelta(minutes=1)
    return wall.replace(tzinfo=place).timestamp()


def _exists(wall: datetime, place: ZoneInfo) -> bool:
    """False for a time that the clocks skip, as it doesn't survive a round trip."""
    back = datetime.fromtimestamp(wall.replace(tzinfo=place).timestamp(), place)
    return back.replace(tzinfo=None) == wall

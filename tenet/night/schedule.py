"""When a repository's night is due, by the wall clock of its time zone."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from croniter import croniter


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

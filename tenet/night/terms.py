"""A repository's terms for its nights: its `[night]` table, under what an admin has set."""

from sqlalchemy.orm import Session

from ..store import memos
from ..store.preferences import RepositoryPreferences
from .config import OFF, NightTable

SURVEYED = "night/surveyed"
TURNED_OFF = "it is turned off in the repository's settings"
NAMES = {
    "schedule": "schedule",
    "time_zone": "timezone",
    "night_budget_usd": "budget_usd",
    "linear_label": "linear_label",
    "linear_team": "linear_team",
}


def terms(table: NightTable, chosen: RepositoryPreferences) -> NightTable:
    set_ = {NAMES[name]: getattr(chosen, name) for name in chosen.model_fields_set & NAMES.keys()}
    paused = {"schedule": OFF} if chosen.paused else {}
    return NightTable.model_validate(table.model_dump() | set_ | paused)


def surveyed_table(session: Session, repository_id: int) -> NightTable | None:
    """As the service last read it. None where the default branch had no agent files."""
    table = (memos.get(session, repository_id, SURVEYED) or {}).get("table")
    return NightTable.model_validate(table) if table else None

"""What admins and the operator have set on the pages, and who changed what."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from ..config.models import Dollars
from .tables import ChangeRow, Json, PreferenceRow

INSTALLATION = 0  # a scope is this, or a repository's id


class Preferences(BaseModel):
    model_config = ConfigDict(frozen=True)


class RepositoryPreferences(Preferences):
    paused: bool = False
    schedule: str = "0 2 * * *"
    time_zone: str = "UTC"
    run_budget_usd: Dollars | None = None  # a cap on what files and commands ask for
    night_budget_usd: Dollars = 15
    month_budget_usd: Dollars | None = None
    model: str | None = None
    agents_off: tuple[str, ...] = ()
    max_open_pulls: int = Field(default=3, ge=0)
    auto_merge: bool = False
    hold_ci: bool = False
    repair_pulls: bool = True  # spend unasked on red CI and on conflicts
    linear_label: str = ""
    linear_team: str = ""

    def is_off(self, agent: str) -> bool:
        return agent.lower() in map(str.lower, self.agents_off)


class InstallationPreferences(Preferences):
    month_budget_usd: Dollars = 300
    accounts: tuple[str, ...] = ()


def of_repository(session: Session, repository_id: int) -> RepositoryPreferences:
    return RepositoryPreferences.model_validate(_stored(session, repository_id))


def of_installation(session: Session) -> InstallationPreferences:
    return InstallationPreferences.model_validate(_stored(session, INSTALLATION))


def save_repository(
    session: Session, repository_id: int, who: str, in_files: Json | None = None, **values: Any
) -> None:
    """Change the named settings. A value equal to the one in the files is not stored."""
    _save(session, repository_id, who, RepositoryPreferences(**in_files or {}), values)


def save_installation(session: Session, who: str, **values: Any) -> None:
    _save(session, INSTALLATION, who, InstallationPreferences(), values)


def record(session: Session, scope: int, who: str, name: str, **values: Any) -> None:
    session.add(ChangeRow(scope=scope, who=who, name=name, values=values))


def changes(session: Session, scope: int, most: int, before: int | None = None) -> list[ChangeRow]:
    """Newest first."""
    query = select(ChangeRow).filter_by(scope=scope).order_by(ChangeRow.id.desc()).limit(most)
    return list(session.scalars(query.where(ChangeRow.id < before) if before else query))


def _stored(session: Session, scope: int) -> Json:
    row = session.get(PreferenceRow, scope)
    return row.value if row else {}


def _save(session: Session, scope: int, who: str, defaults: Preferences, values: Json) -> None:
    """Store the values that differ from the defaults, and record those that change."""
    inherited, own = defaults.model_dump(mode="json"), dict(_stored(session, scope))
    before = inherited | own
    after = defaults.model_validate(before | values).model_dump(mode="json")
    for name in values:
        if after[name] != before[name]:
            record(session, scope, who, name, before=before[name], after=after[name])
        if after[name] == inherited[name]:
            own.pop(name, None)
        else:
            own[name] = after[name]
    session.merge(PreferenceRow(scope=scope, value=own))

"""Each repository's schedule: read from its default branch, and fired once."""

import base64
import logging
import time
from typing import Any

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from ...config.load import DEFAULTS
from ...errors import ConfigError
from ...github.app import InstalledRepository
from ...github.client import Api, Refused, Unavailable
from ...night import nights
from ...night.config import (
    OFF,
    SURVEYED,
    NightTable,
    next_after,
    night_table,
    surveyed_table,
    with_preferences,
)
from ...night.nights import NightRequest
from ...store import preferences
from ...store.database import Store
from ...store.tables import RepositoryRow, ScheduleRow, StateRow
from ..context import Service, register_repository
from ..repos import arrival
from ..repos.served import has_agent_files

log = logging.getLogger(__name__)


def fire(store: Store, now: float) -> None:
    """Queue the nights that are due. Several missed nights are replaced by a single one."""
    with store.read() as session:
        due = session.scalars(select(ScheduleRow).where(ScheduleRow.next_at <= now)).all()
    for row in due:
        unchanged = update(ScheduleRow).filter_by(
            repository_id=row.repository_id, next_at=row.next_at
        )
        moved = unchanged.values(next_at=next_after(row.cron, row.zone, now))
        with store.write() as session:
            # Of several machines, only one finds the row as it read it.
            ours = session.scalar(moved.returning(ScheduleRow.repository_id))
            if ours and ours not in nights.first_open(session):
                nights.add(session, ours, NightRequest(scheduled=True))


def refresh(session: Session, repository_id: int) -> None:
    """Set a schedule from the files as they were last read, and the settings as they are now."""
    table = surveyed_table(session, repository_id)
    chosen = preferences.of_repository(session, repository_id)
    config = with_preferences(table, chosen) if table else None
    put(session, repository_id, config, time.time())


def put(session: Session, repository_id: int, config: NightTable | None, now: float) -> None:
    """A schedule that is unchanged keeps its next time, which may be overdue."""
    row = session.get(ScheduleRow, repository_id)
    if config is None or config.schedule == OFF:
        session.execute(delete(ScheduleRow).filter_by(repository_id=repository_id))
    elif row is None or (row.cron, row.zone) != (config.schedule, config.timezone):
        cron, zone = config.schedule, config.timezone
        at = next_after(cron, zone, now)
        session.merge(ScheduleRow(repository_id=repository_id, cron=cron, zone=zone, next_at=at))


def survey(service: Service) -> None:
    """Find the app's repositories, and what their files ask for. This clones nothing."""
    app = service.app()
    for installation in app.api().pages("/app/installations"):
        owner = (installation["account"] or {}).get("login", "")
        if installation.get("suspended_at") or not service.serves(app, owner):
            _keep_only(service.store, installation["id"], set())
            continue
        try:
            id, is_guest = installation["id"], owner.lower() != app.owner.lower()
            _survey_installation(service.store, app.reader(id), id, is_guest)
        except (Refused, Unavailable) as error:
            log.warning("the schedules of %s were not read: %s", owner, error)


def _survey_installation(store: Store, api: Api, installation_id: int, is_guest: bool) -> None:
    listed = api.pages("/installation/repositories", "repositories")
    active = [raw for raw in listed if not raw["archived"]]
    for raw in active:
        where = InstalledRepository(installation_id, raw["id"], raw["full_name"])
        if is_guest:  # the app's owner is served from the start
            with store.write() as session:
                arrival.set_up_if_ignored(session, where)
        _survey_repository(store, api, where, raw)
    _keep_only(store, installation_id, {raw["id"] for raw in active})


def _survey_repository(store: Store, api: Api, where: InstalledRepository, raw: Any) -> None:
    """Its files are read again only after a push."""
    version = [raw.get("pushed_at"), raw["default_branch"]]
    with store.write() as session:
        id = register_repository(session, where).id
        seen = StateRow.get(session, id, SURVEYED) or {}
    if not version[0] or seen.get("version") != version:
        table = _read_table(api, where.name)
        seen = {"version": version, "table": table and table.model_dump()}
    with store.write() as session:
        StateRow.put(session, id, SURVEYED, seen)
        refresh(session, id)


def _keep_only(store: Store, installation_id: int, github_ids: set[int]) -> None:
    """Remove the schedules of the installation's other repositories."""
    others = select(RepositoryRow.id).filter_by(installation_id=installation_id)
    others = others.where(RepositoryRow.github_id.not_in(github_ids))
    with store.write() as session:
        session.execute(delete(ScheduleRow).where(ScheduleRow.repository_id.in_(others)))


def _read_table(api: Api, name: str) -> NightTable | None:
    """None where the repository has no agents, or can't be read."""
    try:
        if not has_agent_files(api, name):
            return None
        file = api.find(f"/repos/{name}/contents/{DEFAULTS}")
    except Refused:
        return None
    content = base64.b64decode(file.get("content", "")) if isinstance(file, dict) else b""
    try:
        return night_table(content)
    except ConfigError:
        return NightTable()  # that night spends nothing, and shows the fault on the dashboard

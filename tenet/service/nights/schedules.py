"""Each repository's schedule: read from its default branch, and fired once."""

import base64
import logging
import time
from typing import Any

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from ...config.load import AGENTS, DEFAULTS, is_config
from ...errors import ConfigError
from ...github.app import Installed
from ...github.client import Api, Refused, Unavailable
from ...night.config import OFF, SURVEYED, NightTable, night_table, surveyed_table, with_preferences
from ...night.schedule import next_after
from ...night.state import Order
from ...store import memos, preferences
from ...store.database import Store
from ...store.queue import nights
from ...store.tables import RepositoryRow, ScheduleRow
from ..context import Service, enrol

log = logging.getLogger(__name__)


def fire(store: Store, now: float) -> None:
    """The next time is counted from now, so however many nights were missed, one is made up."""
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
                nights.add(session, ours, Order(scheduled=True))


def refresh(session: Session, repository_id: int) -> None:
    """From the files as they were last read, and the settings as they are now."""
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
            _survey_installation(service.store, app.reader(installation["id"]), installation["id"])
        except (Refused, Unavailable) as error:
            log.warning("the schedules of %s were not read: %s", owner, error)


def _survey_installation(store: Store, api: Api, installation_id: int) -> None:
    found = [
        r for r in api.pages("/installation/repositories", "repositories") if not r["archived"]
    ]
    for raw in found:
        version = [raw.get("pushed_at"), raw["default_branch"]]
        with store.write() as session:
            id = enrol(session, Installed(installation_id, raw["id"], raw["full_name"])).id
            seen = memos.get(session, id, SURVEYED) or {}
        if not version[0] or seen.get("version") != version:
            table = _config(api, raw["full_name"])
            seen = {"version": version, "table": table and table.model_dump()}
        with store.write() as session:
            memos.put(session, id, SURVEYED, seen)
            refresh(session, id)
    _keep_only(store, installation_id, {raw["id"] for raw in found})


def _keep_only(store: Store, installation_id: int, github_ids: set[int]) -> None:
    with store.write() as session:
        for row in session.scalars(
            select(RepositoryRow).filter_by(installation_id=installation_id)
        ).all():
            if row.github_id not in github_ids:
                put(session, row.id, None, 0)


def _config(api: Api, name: str) -> NightTable | None:
    listed = _contents(api, name, AGENTS)
    if not (isinstance(listed, list) and any(is_config(entry["path"]) for entry in listed)):
        return None
    file = _contents(api, name, DEFAULTS)
    content = base64.b64decode(file.get("content", "")) if isinstance(file, dict) else b""
    try:
        return night_table(content)
    except ConfigError:
        return NightTable()  # that night spends nothing, and shows the fault on the dashboard


def _contents(api: Api, name: str, path: str) -> Any:
    try:
        return api.get(f"/repos/{name}/contents/{path}")
    except Refused:
        return None

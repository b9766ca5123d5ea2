"""Databases that Tenet really wrote, each as it stood at one revision. Never edit them."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic import command, config
from sqlalchemy import MetaData, create_engine, func, select, text

from tenet.github.writes import KINDS
from tenet.night import nights
from tenet.night.learning.mining import mine_rounds
from tenet.night.learning.queries import every_tuple
from tenet.night.report import scorecard
from tenet.records import Plan, Request, Result
from tenet.store import journal, ledger, offers, preferences, runs
from tenet.store.database import MIGRATIONS, Store, parse_url
from tenet.store.queue import tickets
from tenet.store.tables import Base, ChargeRow, JournalRow, NightRow, OutboxRow, RunRow, SpendingRow
from tenet.store.vault import Vault

STORED = Path(__file__).with_name("stored")


def upgrade(connection, revision):
    options = config.Config(attributes={"connection": connection})
    options.set_main_option("script_location", str(MIGRATIONS))
    command.upgrade(options, revision)


def restore(name, url, folder):
    """Returns each table's number of rows."""
    with closing(sqlite3.connect(file := folder / "db")) as database:
        database.executescript((STORED / name).read_text())
    tables = MetaData()
    with create_engine(f"sqlite:///{file}").connect() as old:
        tables.reflect(old)
        rows = {t: old.execute(select(t)).mappings().all() for t in tables.sorted_tables}
    [revision] = rows.pop(tables.tables["alembic_version"])
    if url.startswith("postgres"):
        with create_engine(parse_url(url)).begin() as new:
            upgrade(new, revision["version_num"])
            for table, found in rows.items():
                for row in found:
                    new.execute(table.insert(), {k: v for k, v in row.items() if v is not None})
            for name in (t.name for t in rows if "id" in t.c):
                new.execute(text(f"SELECT setval('{name}_id_seq', 1000)"))
    return {table.name: len(found) for table, found in rows.items()}


@pytest.mark.parametrize("name", ["revision-0002.sql", "version-0.1.sql"])
def test_a_stored_database_opens_whole(name, url, tmp_path):
    counts = restore(name, url, tmp_path)
    counts |= {"maintenance_tasks": counts.get("errands", 0), "memos": 0}

    with (store := Store(url)).read() as session:
        for mapper in Base.registry.mappers:
            found = session.scalars(select(mapper)).all()
            assert len(found) == counts.get(mapper.local_table.name, len(found))
        [run, *_] = session.scalars(select(RunRow).order_by(RunRow.id))
        result, plan = Result.model_validate(run.result), Plan.model_validate(run.plan)
        assert (Request.model_validate(run.request).agent, result.branch) == ("points", plan.branch)
        assert list(result.rounds) == runs.rounds_of(session, run.id)
        assert runs.bundles_of(session, run.id)[-1].startswith(b"# v2 git bundle")
        for row in session.scalars(select(OutboxRow)):
            assert KINDS[row.kind].model_validate(row.payload).key == row.key
        months = select(func.sum(SpendingRow.usd)).where(func.length(SpendingRow.scope) == 7)
        charged = session.scalar(select(func.sum(ChargeRow.usd)))
        assert ledger.spent_by(session, run.id) > 0 and session.scalar(months) >= charged - 1e-9
    mine_rounds(store, run.repository_id)
    with store.write() as session:
        assert next(every_tuple(session, run.repository_id)).kept
        added = tickets.add(session, run.repository_id, Request(agent="new"), None)
        assert added in tickets.due(session)


def test_revision_0007_keeps_its_charges_and_its_runs_stay_live(url, tmp_path):
    restore("version-0.1-killed.sql", url, tmp_path)
    with create_engine(parse_url(url)).begin() as released:
        upgrade(released, "0007")
        charges = released.execute(text("SELECT id, usd, 0 FROM charges ORDER BY id")).all()
    with Store(url).write() as session:
        rows = session.scalars(select(ChargeRow).order_by(ChargeRow.id))
        assert charges and [(row.id, row.usd, row.saved_usd) for row in rows] == charges
        assert scorecard(session, 1).saved_usd == 0 < scorecard(session, 1).cost_usd
        queued = tickets.unfinished(session, 1)
        assert any(r.night_context for r in queued.values())
        assert not tickets.batched(session, queued)
        session.add(JournalRow(charge_id=charges[0].id, key="", epoch=1, prompt={}, batch_id="b"))
        assert journal.repositories(session) == [1]


def test_the_first_version_keeps_its_nights_offers_settings_and_secrets(tmp_path):
    counts = restore("version-0.1.sql", url := f"sqlite:///{tmp_path}/db", tmp_path)
    assert all(counts.values()), counts
    with Store(url).read() as session:
        assert nights.load(session, session.scalar(select(NightRow.id))).planned_runs
        assert offers.live(session, 1, "points").number == 2
        assert preferences.of_repository(session, 1).max_open_pulls == 5
        assert Vault("the stored key", "").read(session, 1) == {
            "env:INDEX_TOKEN": "a made-up value"
        }

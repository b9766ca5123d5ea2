"""What must hold when several machines share the database."""

import math
import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from sqlalchemy import select
from sqlalchemy.exc import DBAPIError

from tenet.errors import ConfigError
from tenet.records import Request
from tenet.store import database, leases, repositories, retention, runs
from tenet.store.database import Store
from tenet.store.ledger import Ledger, OverBudget, cap_month, spent_this_month
from tenet.store.queue import deliveries, tickets
from tenet.store.tables import MemoRow, RepositoryRow, RoundRow, RunRow, TicketRow


def together(work, count=4):
    barrier = threading.Barrier(count)
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(lambda n: (barrier.wait(), work(n))[1], range(count)))


@pytest.mark.parametrize(
    "written",
    [
        "postgres://me:p%40ss@db:5433/tenet?sslmode=require",
        " 'PostgreSQL://me:p%40ss@db:5433/tenet?sslmode=require'\r",
        "postgresql+psycopg2://me:p@ss@db:5433/tenet",
        "postgres://me:p@ss@db:5433/tenet?sslmode=require",
    ],
)
def test_a_url_works_as_people_write_it(written):
    url = database.parse_url(written)
    parts = (url.drivername, url.username, url.password, url.host, url.port, url.database)
    assert parts == ("postgresql+psycopg", "me", "p@ss", "db", 5433, "tenet")
    assert ("sslmode" in url.query) == ("sslmode" in written)


@pytest.mark.parametrize("written", ["mysql://me:secret@db/x", "postgres://me:secret@db:x/y", "db"])
def test_a_bad_url_is_refused_without_its_password(written):
    with pytest.raises(ConfigError, match="DATABASE_URL") as refusal:
        Store(written)
    assert "secret" not in str(refusal.value)


def test_first_starts_at_the_same_moment_agree(url):
    forks = multiprocessing.get_context("fork")
    barrier = forks.Barrier(3)
    starts = [forks.Process(target=lambda: (barrier.wait(), Store(url))) for _ in range(3)]
    for start in starts:
        start.start()
    assert [start.join() or start.exitcode for start in starts] == [0, 0, 0]


def test_a_first_row_is_made_once_and_a_first_lease_has_one_holder(store):
    def race(_):
        with store.write() as session:
            id = repositories.register(session, "new", "acme/new").id
        with suppress(leases.Busy):
            return leases.acquire(store, id, "agent").epoch

    assert [epoch for epoch in together(race) if epoch] == [1]


def test_workers_together_stay_under_a_shared_cap(store):
    def spend(number):
        with store.write() as session:
            cap_month(session, 1, 1.0)
            run = runs.create(session, 1, Request(agent=f"a{number}")).id
        ledger, paid = Ledger(leases.acquire(store, 1, f"a{number}"), run, 5), 0
        with suppress(OverBudget):
            while True:
                paid += ledger.reserve("model", 0.125, 0.125)[1]
        return paid

    assert sum(together(spend)) == 1
    with store.read() as session:
        assert spent_this_month(session) == 1


def test_any_text_and_any_number_can_be_stored(store):
    value = {"text": 'a\0\udc80 "NaN"', "numbers": [math.inf, -math.inf, 1]}
    with store.write() as session:
        repositories.register(session, "key", "a\0b\udc80")
        MemoRow.put(session, 1, "memo", value | {"nan": math.nan})
    with store.read() as session:
        assert session.get_one(RepositoryRow, 1).name == "a\ufffdb\ufffd"
        assert MemoRow.get(session, 1, "memo") == value | {"nan": None}


def test_a_paused_writer_is_cut_off_and_never_holds_up_a_delivery(postgres):
    store = Store(postgres.database())
    with pytest.raises(DBAPIError), store.write() as paused:
        repositories.register(paused, "key", "the paused one's")
        assert deliveries.add(store, "guid", "issues", b"{}")
        paused.connection().exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 50")
        with store.write() as session:
            repositories.register(session, "key", "its successor's")
            limit = session.connection().exec_driver_sql("SHOW idle_in_transaction_session_timeout")
            assert limit.scalar() == f"{database.STALL_SECONDS}s"
    with store.read() as session:
        assert list(session.scalars(select(RepositoryRow.name))) == ["its successor's"]


def test_a_quiet_repository_goes_before_a_busy_one(store):
    with store.write() as session:
        repositories.register(session, "other", "acme/other")
        busy = [tickets.add(session, 1, Request(agent=name), None) for name in "abc"]
        quiet = tickets.add(session, 2, Request(agent="a"), None)

    def order():
        with store.read() as session:
            rows = tickets.fairest_first(session, tickets.due(session))
            return [row.id for row in rows], tickets.crowds_out(session, 1)

    assert order() == ([*busy, quiet], False)
    with store.write() as session:
        tickets.record_turn(session, 1)
    assert order() == ([quiet, *busy], False)
    with store.write() as session:
        tickets.record_turn(session, 2)
        session.get_one(TicketRow, quiet).due_at -= tickets.MAX_WAIT_SECONDS
    leases.acquire(store, 1, "a")
    assert order() == ([quiet, *busy[1:]], False)
    leases.acquire(store, 1, "b")
    assert order() == ([quiet, busy[2]], True)


def test_an_event_is_acted_on_once_whoever_reports_it_first(store):
    def heard(fact, *reconciled):
        with store.write() as session:
            return [deliveries.claim_event(session, 1, fact, 1e9, each) for each in reconciled]

    assert heard("a", False, True, False) == [True, False, True]
    assert heard("b", True, True, False, False) == [True, False, False, True]


def test_the_oldest_transcripts_go_first_and_never_those_of_a_run_under_way(store):
    with store.write() as session:
        for status, created_at in ("running", 0), ("finished", None), *[("finished", None)] * 2:
            run = runs.create(session, 1, Request(agent="a"))
            run.status, parts = status, {"diff": "d" * 500, "transcript": [{"text": "t" * 500}]}
            session.add(
                RoundRow(run_id=run.id, number=1, record={}, created_at=created_at, **parts)
            )

    def left():
        with store.read() as session:
            whole = select(RunRow.id).join(RoundRow).where(RoundRow.diff != "")
            return sorted(session.scalars(whole))

    assert (retention.prune(store, 2500), left()) == (1, [1, 3, 4])
    with store.write() as session:
        session.get_one(RoundRow, (4, 1)).created_at = 0
    assert (retention.prune(store, 2500), left()) == (1, [1, 3])


def test_a_repository_is_found_by_its_former_names_after_the_present_holder(store):
    with store.write() as session:
        repositories.register(session, "key", "acme/widgets").github_id = 7
        for name in ("acme/Gizmos", "acme/toys"):
            repositories.register(session, "key", name)
        repositories.register(session, "new", "acme/gizmos")
        found = {n: repositories.ever_named(session, f"Acme/{n}") for n in ("gizmos", "toys", "x")}
        assert {n: [row.key for row in rows] for n, rows in found.items()} == {
            "gizmos": ["new", "key"],
            "toys": ["key"],
            "x": [],
        }

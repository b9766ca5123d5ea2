"""The shared budgets, with spenders side by side."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tenet.night import nights
from tenet.night.config import NightTable
from tenet.records import Cap, NightContext, Request
from tenet.service.nights import schedules
from tenet.store import leases, repositories, runs
from tenet.store.database import Store
from tenet.store.ledger import Ledger, OverBudget, cap_month
from tenet.store.tables import NightRow


@pytest.fixture
def store(repo):
    return Store(f"sqlite:///{repo.home}/tenet.db")


def spender(store, number, repository="one", own=None, night=None, run=100):
    caps = (Cap(scope="night/1", name="The night's budget", usd=night or 0),)
    request = Request(
        agent=f"a{number}", night_context=night and NightContext(night_id=1, deadline=0, caps=caps)
    )
    with store.write() as session:
        id = repositories.register(session, repository, repository).id
        cap_month(session, id, own)
        run_id = runs.create(session, id, request).id
    return Ledger(leases.acquire(store, id, request.agent), run_id, run)


def spend_all(ledger):
    """Every third request is never settled, as if its worker had died."""
    for count in range(1000):
        try:
            charge, usd = ledger.reserve("model", 0.05, 0.2)
        except OverBudget as over:
            return str(over)
        if count % 3:
            ledger.settle(charge, usd / 2, {})
    raise AssertionError("no cap held")


@pytest.mark.parametrize(
    ("caps", "month", "named"),
    [
        ({"run": 0.5}, 300, "The budget of $0.50"),
        ({"night": 2}, 300, "The night's budget of $2.00"),
        ({"own": 2}, 300, "The repository's monthly budget of $2.00"),
        ({}, 2, "The installation's monthly budget of $2.00"),
    ],
)
def test_each_cap_holds_across_workers_and_crashes(store, monkeypatch, caps, month, named):
    monkeypatch.setenv("TENET_MONTH_BUDGET_USD", str(month))
    ledgers = [spender(store, n, "one" if caps else f"r{n}", **caps) for n in range(4)]
    with ThreadPoolExecutor(4) as pool:
        said = list(pool.map(spend_all, ledgers))
    assert all(message.startswith(named) for message in said)
    assert 1.6 < sum(ledger.spent() for ledger in ledgers) <= 2 + 1e-9


def test_a_new_month_starts_afresh(store, monkeypatch):
    monkeypatch.setenv("TENET_MONTH_BUDGET_USD", "2")
    charge, _ = (ledger := spender(store, 1)).reserve("model", 2, 2)
    later = time.time() + 32 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    ledger.settle(charge, 1, {})
    assert ledger.reserve("model", 1, 5)[1] == 2


def test_a_schedule_fires_once_on_several_machines_and_once_after_downtime(store):
    def nights_after(now):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda _: schedules.fire(store, now), range(4)))
        with store.write() as session:
            for row in nights.first_open(session).values():
                row.close()
            return session.query(NightRow).count()

    day, id = 86_400, spender(store, 1).lease.repository_id
    for now in (0, 3 * 3600):  # reading it again does not move it
        with store.write() as session:
            schedules.put(session, id, NightTable(), now)
    times = (7199, 7200, 7201, 9 * day, 9 * day + 60, 9 * day + 7200)
    assert [nights_after(now) for now in times] == [0, 1, 1, 2, 2, 3]

import time

import pytest

from tenet.model import client
from tenet.model.conversation import Conversation
from tenet.records import Request
from tenet.settings import Settings
from tenet.store import leases, repositories, runs
from tenet.store.database import Store
from tenet.store.ledger import Ledger
from tests.standins.anthropic import FakeAnthropic


@pytest.fixture
def claude(monkeypatch):
    monkeypatch.setattr(client, "FIRST_WAIT", 0.001)
    with FakeAnthropic() as fake:
        yield fake


@pytest.fixture(scope="session")
def ledger_store(tmp_path_factory):
    return Store(f"sqlite:///{tmp_path_factory.mktemp('ledger')}/tenet.db")


@pytest.fixture
def connect(claude, ledger_store):
    """Gives a model that talks to the stand-in, and its ledger."""

    def connect(budget=5.0, name="claude-sonnet-5-6", effort=None, **settings):
        with ledger_store.write() as session:
            repository = repositories.register(session, "demo", "demo").id
            run = runs.create(session, repository, Request(agent="demo")).id
        ledger = Ledger(leases.acquire(ledger_store, repository, f"agent-{run}"), run, budget)
        return client.Model(Settings(**claude.env | settings), ledger, name, effort), ledger

    return connect


@pytest.fixture
def talk(connect):
    def talk(*tools, model=None, turns=15, seconds=200, system="You code.", stable="The task."):
        model, deadline = model or connect()[0], time.monotonic() + seconds
        return Conversation(model, system, stable, f"Until {deadline}.", [*tools], turns, deadline)

    return talk

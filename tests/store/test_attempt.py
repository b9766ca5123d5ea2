"""The wrapper that every queued job goes through."""

import pytest
from tenet.jobs.attempt import Attempt

from tenet.errors import TenetError
from tenet.github.client import Unavailable
from tenet.store.queue import maintenance_tasks
from tenet.store.queue.maintenance_tasks import MaintenanceKind
from tenet.store.queued_work import MAX_ATTEMPTS
from tenet.store.tables import MaintenanceTaskRow


class Scripted(Attempt):
    table = MaintenanceTaskRow

    def __init__(self, action):
        self.action = action

    def work(self):
        self.action()
        with self.editing() as (_, row):
            self.close(row)


def ask(store):
    with store.write() as session:
        maintenance_tasks.add(session, 1, MaintenanceKind.ONBOARD)


def attempt(store, action):
    """Skips the wait, and returns the row afterwards."""
    with store.write() as session:
        if (row := session.get_one(MaintenanceTaskRow, 1)).due_at is not None:
            row.due_at = 0
    Scripted(action).make(store.write, 1)
    with store.read() as session:
        return session.get_one(MaintenanceTaskRow, 1)


def raising(error):
    def action():
        raise error

    return action


def test_work_asked_for_again_meanwhile_is_done_once_more_and_no_more(store):
    ask(store)
    assert attempt(store, lambda: ask(store)).is_due()
    done = []
    for _ in range(2):
        assert attempt(store, lambda: done.append(1)).due_at is None
    assert done == [1]


def test_an_outage_costs_no_attempt_and_a_failure_ends_the_work(store):
    ask(store)
    for _ in range(MAX_ATTEMPTS + 1):
        row = attempt(store, raising(Unavailable("GitHub is down")))
        assert (row.problem, row.attempts, row.is_due()) == ("GitHub is down", 0, False)
    row = attempt(store, raising(TenetError("No such branch")))
    assert (row.problem, row.due_at) == ("No such branch", None)


def test_work_that_keeps_crashing_is_given_up(store):
    ask(store)
    for _ in range(MAX_ATTEMPTS):
        with pytest.raises(KeyError):
            attempt(store, raising(KeyError()))
    row = attempt(store, raising(KeyError()))
    assert row.due_at is None and "gave up" in row.problem

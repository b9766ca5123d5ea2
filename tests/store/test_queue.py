"""What the service owes, and in which order."""

import time

import pytest

from tenet.github.writes.replies import Comment
from tenet.records import Request
from tenet.store import leases, runs
from tenet.store import queued_work as work
from tenet.store.queue import deliveries, outbox, tickets
from tenet.store.tables import DeliveryRow, TicketRow


def due(store, module):
    with store.read() as session:
        return module.due(session)


def test_runs_of_one_agent_take_turns(store):
    with store.write() as session:
        runs.create(session, 1, Request(agent="local"))  # the CLI's is not the queue's
        first, second, other = [
            tickets.add(session, 1, Request(agent=name), None) for name in ("a", "A", "b")
        ]
    assert due(store, tickets) == [first, other]
    lease = leases.acquire(store, 1, "a")
    assert due(store, tickets) == [other]

    lease.expire_at(0)
    with store.write() as session:
        session.get_one(TicketRow, first).postpone("an outage", 600)
    assert due(store, tickets) == [other]
    with store.write() as session:
        session.get_one(TicketRow, first).close()
    assert due(store, tickets) == [second, other]


def test_a_successor_shuts_out_the_worker_before_it(store):
    old = leases.acquire(store, 1, "a")
    with pytest.raises(leases.Busy):
        leases.acquire(store, 1, "A")
    old.expire_at(0)
    leases.acquire(store, 1, "a")
    with pytest.raises(leases.LeaseLost), old.write():
        pass


def test_edits_to_one_comment_are_merged_and_a_waiting_write_holds_back_the_rest(store):
    def comment(name, body):
        return Comment(issue=1, name=name, body=body)

    with store.write() as session:
        outbox.put(session, 1, [comment("a", "old"), comment("b", "text"), comment("a", "new")])
        row = outbox.first(session, 1)
        assert row.payload["body"] == "new"
        row.postpone("rate limit", 600)
        outbox.put(session, 1, [comment("a", "newest")])
        assert outbox.due(session) == []

        row.close()
        outbox.put(session, 1, [comment("a", "newest")])  # nothing to change
        outbox.first(session, 1).close()
        assert outbox.first(session, 1) is None
        outbox.put(session, 1, [comment("a", "later")])
        assert outbox.first(session, 1) is row


def test_work_that_crashes_every_time_is_given_up_and_an_outage_is_waited_out():
    crashing, waiting = (TicketRow(attempts=0, waits=0) for _ in range(2))
    assert [crashing.begin_attempt() for _ in range(6)] == [True] * 5 + [False]
    for _ in range(50):
        assert waiting.begin_attempt()
        waiting.postpone("an outage")
    assert waiting.due_at <= time.time() + work.LONGEST_PAUSE


def test_a_delivery_is_remembered_until_it_is_handled_and_old(store):
    handled, unhandled = (deliveries.add(store, guid, "issues", b"{}") for guid in "ab")
    assert deliveries.add(store, "a", "issues", b"{}") is None
    with store.write() as session:
        session.get_one(DeliveryRow, handled).close()
        for id in (handled, unhandled):
            session.get_one(DeliveryRow, id).created_at = 0
    with store.write() as session:
        deliveries.forget_old(session)
        assert session.get(DeliveryRow, handled) is None
    assert due(store, deliveries) == [unhandled]

from types import SimpleNamespace

from tenet.records import Request
from tenet.service import stopping
from tenet.stop import Cancelled
from tenet.store import leases, repositories
from tenet.store.database import Store
from tenet.store.queue import tickets
from tenet.store.tables import TicketRow
from tests.service.harness import until


def test_two_stops_between_looks_count_as_two(tmp_path):
    with (store := Store(f"sqlite:///{tmp_path}/db")).write() as session:
        id = repositories.register(session, "key", "acme/widgets").id
        run_id = tickets.add(session, id, Request(agent="points"), None)
        session.get_one(TicketRow, run_id).begin_attempt()
        for who in ("alice", "bob"):
            stopping.stop(session, run_id, who)
    requested = []
    stop = SimpleNamespace(request=requested.append)
    with stopping.watching(leases.acquire(store, id, "points"), stop, run_id):
        until(lambda: len(requested) == 2, 30)
    assert all(isinstance(each, Cancelled) for each in requested)

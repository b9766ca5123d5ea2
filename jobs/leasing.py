"""What the jobs that work on one repository share."""

from collections.abc import Callable
from contextlib import suppress

from tenet.service import logs
from tenet.service.repos.served import ServedRepo
from tenet.stop import Stop
from tenet.store import leases
from tenet.store.leases import Lease


def under_lease(served: ServedRepo, name: str, work: Callable[[Lease, Stop], None]) -> None:
    """Do the work unless another worker has it, then enqueue whatever it has made due."""
    logs.about(repository=served.row.name)
    stop = Stop()
    with (
        suppress(leases.Busy, leases.LeaseLost),
        stop.listening(),
        leases.hold(served.service.store, served.id, name, stop) as lease,
    ):
        work(lease, stop)
    served.service.wake(served.id)

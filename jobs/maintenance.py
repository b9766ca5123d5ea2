"""The errand job: onboard a repository, maintain its pull requests, or delete its clones."""

import logging
from functools import partial

from tenet.errors import TenetError
from tenet.github.client import Unavailable
from tenet.service.context import current
from tenet.service.repos import dormancy, maintenance, onboarding
from tenet.service.repos.served import ServedRepo
from tenet.service.runs import stopping
from tenet.stop import Stop
from tenet.store.leases import Lease
from tenet.store.queue.maintenance_tasks import MaintenanceKind
from tenet.store.tables import MaintenanceTaskRow

from .leasing import under_lease

log = logging.getLogger(__name__)


def run(task_id: int) -> None:
    with (service := current()).store.read() as session:
        row = session.get_one(MaintenanceTaskRow, task_id)
    served = ServedRepo.load(service, row.repository_id)
    under_lease(served, row.lease, partial(_attempt, served, task_id))


def _attempt(served: ServedRepo, task_id: int, lease: Lease, stop: Stop) -> None:
    with lease.write() as session:
        taken = session.get_one(MaintenanceTaskRow, task_id)
        if not taken.is_due():
            return
        worth_trying = taken.begin_attempt()
    problem = ""
    try:
        if not worth_trying:
            raise TenetError(taken.problem or "It failed every time.")
        _do(MaintenanceKind(taken.kind), served, lease, stop)
    except Unavailable as outage:
        log.warning("%s of %s waits: %s", taken.kind, served.row.name, outage)
        with lease.write() as session:
            session.get_one(MaintenanceTaskRow, task_id).postpone(str(outage), outage.retry_after)
        return
    except (TenetError, stopping.Halted) as error:
        problem = str(error)
        log.warning("%s of %s ends: %s", taken.kind, served.row.name, problem)
    with lease.write() as session:
        row = session.get_one(MaintenanceTaskRow, task_id)
        if row.asked_at == taken.asked_at:
            row.close(problem)
        else:
            row.reopen()  # it was asked for again meanwhile


def _do(kind: MaintenanceKind, served: ServedRepo, lease: Lease, stop: Stop) -> None:
    if kind is MaintenanceKind.FORGET:
        dormancy.delete_clones(served)
    elif served.row.dormant:
        raise TenetError(served.row.dormant)
    elif kind is MaintenanceKind.UPDATE_PULLS:
        maintenance.maintain(served, lease)
    else:
        with stopping.watching(lease, stop):
            onboarding.open_pull_request(served, lease, stop)

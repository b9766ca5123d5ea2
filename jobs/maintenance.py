"""The maintenance job: onboard a repository, update its pull requests, or delete its clones."""

from dataclasses import dataclass

from tenet.errors import TenetError
from tenet.service import dashboard, stopping
from tenet.service.context import current
from tenet.service.repos import dormancy, maintenance, onboarding
from tenet.service.repos.served import ServedRepo
from tenet.stop import Stop
from tenet.store.leases import Lease
from tenet.store.queue.maintenance_tasks import MaintenanceKind
from tenet.store.tables import MaintenanceTaskRow

from .attempt import Attempt, under_lease


def run(task_id: int) -> None:
    with (service := current()).store.read() as session:
        row = session.get_one(MaintenanceTaskRow, task_id)
    served = ServedRepo.load(service, row.repository_id)

    def attempt(lease: Lease, stop: Stop) -> None:
        MaintenanceAttempt(served, lease, stop).make(lease.write, task_id)

    under_lease(served, row.lease, attempt)


@dataclass
class MaintenanceAttempt(Attempt[MaintenanceTaskRow]):
    table = MaintenanceTaskRow
    failures = (TenetError, stopping.Halted)
    served: ServedRepo
    lease: Lease
    stop: Stop

    def work(self) -> None:
        if self.row.kind == MaintenanceKind.FORGET:
            dormancy.delete_clones(self.served)
        elif self.served.row.dormant:
            raise TenetError(self.served.row.dormant)
        elif self.row.kind == MaintenanceKind.UPDATE_PULLS:
            maintenance.maintain(self.served, self.lease)
        else:
            with stopping.watching(self.lease, self.stop):
                onboarding.open_pull_request(self.served, self.lease, self.stop)
        with self.editing() as (session, row):
            self.close(row)
            dashboard.update(session, row.repository_id)

"""The errand job: onboarding a repository, tending its pull requests, or deleting its clones."""

import logging
from contextlib import suppress

from tenet.errors import TenetError
from tenet.github.client import Unavailable
from tenet.service import logs
from tenet.service.context import current
from tenet.service.repos.maintenance import Tender
from tenet.service.repos.onboarding import Onboarding
from tenet.service.repos.served import Site
from tenet.service.runs import stopping
from tenet.stop import Stop
from tenet.store import leases
from tenet.store.queue import tickets
from tenet.store.queue.errands import Errand
from tenet.store.tables import ErrandRow, RepositoryRow
from tenet.workspace.files import remove_tree

log = logging.getLogger(__name__)


def run(errand_id: int) -> None:
    service, stop = current(), Stop()
    with service.store.read() as session:
        row = session.get_one(ErrandRow, errand_id)
        site = Site(service, session.get_one(RepositoryRow, row.repository_id))
    logs.about(repository=site.repository.name)
    with (
        suppress(leases.Busy, leases.LeaseLost),
        stop.listening(),
        leases.hold(service.store, row.repository_id, row.lease, stop) as lease,
    ):
        _attempt(site, lease, errand_id, stop)
    service.wake(row.repository_id)


def _attempt(site: Site, lease: leases.Lease, errand_id: int, stop: Stop) -> None:
    with lease.write() as session:
        if not (taken := session.get_one(ErrandRow, errand_id, with_for_update=True)).is_due():
            return
        worth_trying = taken.begin_attempt()
    problem = "" if worth_trying else taken.problem or "It failed every time."
    try:
        if worth_trying:
            _do(Errand(taken.kind), site, lease, stop)
    except Unavailable as outage:
        log.warning("%s of %s waits: %s", taken.kind, site.repository.name, outage)
        with lease.write() as session:
            session.get_one(ErrandRow, errand_id).postpone(str(outage), outage.retry_after)
        return
    except (TenetError, stopping.Halted) as error:
        log.warning("%s of %s ends: %s", taken.kind, site.repository.name, problem := str(error))
    with lease.write() as session:
        row = session.get_one(ErrandRow, errand_id, with_for_update=True)
        row.close(problem) if row.asked_at == taken.asked_at else row.reopen()


def _do(kind: Errand, site: Site, lease: leases.Lease, stop: Stop) -> None:
    if kind is Errand.FORGET:
        _forget(site)
    elif site.repository.dormant:
        raise TenetError(site.repository.dormant)
    elif kind is Errand.UPDATE_PULLS:
        Tender(site, lease).tend()
    else:
        with stopping.watching(lease.store, stopping.of_repository(site.repository.id), stop):
            Onboarding(site, lease, stop).open()


def _forget(site: Site) -> None:
    if not site.repository.dormant:
        return
    id = site.repository.id
    with site.service.store.read() as session:
        if tickets.unfinished(session, id) or leases.is_held(session, id, f"/{Errand.ONBOARD}"):
            raise Unavailable("its work has yet to stop")
    remove_tree(site.mirror.folder)

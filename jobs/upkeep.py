"""Catching up with GitHub, and keeping the database small."""

import logging

from sqlalchemy import select

from tenet.errors import TenetError
from tenet.github.client import Unavailable
from tenet.service import recovery
from tenet.service.context import current, installed
from tenet.service.queues import LABELS, MISSED, retry_in
from tenet.service.recovery import fetch_missed
from tenet.service.repos.served import ServedRepo
from tenet.store import retention
from tenet.store.tables import RepositoryRow

log = logging.getLogger(__name__)


def fetch_missed_deliveries() -> None:
    if (service := current()).missing_credentials():
        return
    try:
        fetch_missed(service)
    except TenetError as error:
        log.warning("the missed deliveries were not read: %s", error)
        if isinstance(error, Unavailable):
            retry_in(service.queues, MISSED, max(10, error.retry_after))


def reconcile_labels() -> None:
    if (service := current()).missing_credentials():
        return
    with service.store.read() as session:
        rows = session.scalars(select(RepositoryRow).filter_by(dormant="")).all()
    for row in rows:
        try:
            if installed(row):
                recovery.reconcile(ServedRepo(service, row))
        except TenetError as error:
            log.warning("the labels of %s were not read: %s", row.name, error)
            if isinstance(error, Unavailable):
                retry_in(service.queues, LABELS, max(300, error.retry_after))
                if error.retry_after:
                    return


def prune() -> None:
    service = current()
    if count := retention.prune(service.store, service.settings.transcripts_gb * 1e9):
        log.info("removed the transcripts and diffs of %s old rounds", count)

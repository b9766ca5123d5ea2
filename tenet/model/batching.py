"""A night's requests as batches: waiting for them, giving up on them, and leaving none behind."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

from ..settings import Settings
from ..stop import Interruption, Paused, uninterrupted
from ..store import journal, ledger
from ..store.database import Store
from ..store.journal import Journal
from ..store.leases import LeaseLost
from ..store.tables import ChargeRow, JournalRow
from ..workspace.sandbox.cpu import waits
from .answer import Answer, Json
from .batch import Batch, BatchResult
from .failures import ModelError, NoReply, NotFound, Outage
from .prices import Pricing

if TYPE_CHECKING:
    from anthropic import Anthropic

CANCEL_SECONDS = 60  # for a batch that was too slow to end, since it may still bring its answer
STOP_SECONDS = 3  # the same after a stop, for which somebody is waiting
MOST_FAILURES = 2  # in a row; then the run stays live
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class BatchCollector:
    """Settles the batches in the journal, and deletes them at Anthropic."""

    store: Store
    settings: Settings
    client: "Anthropic"

    def collect(
        self,
        row: JournalRow,
        end: Callable[[Batch], BatchResult | None],
        keep: Callable[[Json], bool] = lambda answer: False,
    ) -> BatchResult | None:
        """`end` waits for the batch. If that gives no result, its reservation stands."""
        batch, result = Batch(self.client, row.batch_id or ""), None
        try:
            if (result := end(batch)) is None:
                return None
            self._settle(row, result.answer, keep)
            batch.delete()
        except NotFound as error:
            log.warning("a batch is gone, so its worst case stays counted: %s", error)
        except ModelError as error:
            log.warning("a batch is left for later: %s", error)
            return result
        with self.store.write() as session:
            journal.change(session, row.charge_id, batch_id=None)
        return result

    def cancel(self, row: JournalRow, seconds: float = 0) -> BatchResult | None:
        return self.collect(row, lambda batch: batch.cancel(seconds))

    def _settle(self, row: JournalRow, answer: Answer | None, keep: Callable[[Json], bool]) -> None:
        with self.store.write() as session:
            if answer is None:
                ledger.settle(session, row.charge_id, 0, None)
                return
            live = Pricing.of(self.settings, session.get_one(ChargeRow, row.charge_id).model)
            usd = live.for_batch(True).cost(answer.usage)
            saved = live.cost(answer.usage) - usd
            ledger.settle(session, row.charge_id, usd, answer.reported, saved)
            if keep(stored := asdict(answer)):
                journal.change(session, row.charge_id, answer=stored)


@dataclass
class Batcher:
    """Shared by all the models of a run, so that each learns from the batches of the others."""

    journal: Journal
    seconds_to_spare: Callable[[], float]  # how much longer the run can afford to wait
    latencies: list[float] = field(default_factory=list)
    _failures: int = 0

    def is_worth_trying(self) -> bool:
        """Not if the last batch took longer than can be spared now, as a cancel may be billed."""
        if self._failures >= MOST_FAILURES:
            return False
        return self.seconds_to_spare() > (self.latencies[-1] if self.latencies else 0)

    def resume(self, collector: BatchCollector, key: str) -> Answer | None:
        """The answer to a request that an earlier worker sent, waiting for it if need be."""
        if (row := self.journal.take_over(key)) is None:
            return None
        answer = Answer(**row.answer) if row.answer else self._await(collector, row)
        return answer and replace(answer, prompt=row.prompt)

    def ask(self, collector: BatchCollector, charge: int, key: str, request: Json) -> Answer | None:
        """None means that the request is to be sent live."""
        with self._cancelling_if_stopped(collector):
            row = self._send(collector.client, charge, key, request)
        began, answer = time.monotonic(), None
        if row:
            answer = self._await(collector, row)
            self.latencies.append(time.monotonic() - began)
        self._failures = 0 if answer else self._failures + 1
        return answer

    def cancel_all(self, collector: BatchCollector, seconds: float = 0) -> None:
        for row in self.journal.with_batches():
            collector.cancel(row, seconds)

    def _send(self, client: "Anthropic", charge: int, key: str, request: Json) -> JournalRow | None:
        try:
            with uninterrupted():  # a stop between these two would lose the batch's id
                batch = Batch.send(client, request)
                return self.journal.add(charge, key, request["messages"][-1], batch_id=batch.id)
        except ModelError as error:
            log.warning("no batch was made, so the request goes live: %s", error)
            if not isinstance(error, Outage):  # as where the endpoint has no batches
                self._failures = MOST_FAILURES
            if not isinstance(error, NoReply):  # without a reply, it may have been made
                with self.journal.log.lease.store.write() as session:
                    ledger.settle(session, charge, 0, None)
            return None

    def _await(self, collector: BatchCollector, row: JournalRow) -> Answer | None:
        began, end = time.monotonic(), partial(_wait_or_cancel, self.seconds_to_spare)
        with self._cancelling_if_stopped(collector):
            result = collector.collect(row, end, self.journal.may_keep)
        waits.seconds += time.monotonic() - began  # so it is no part of the round's time
        if not (result and result.answer):
            why = result.fault if result else "it has not ended"
            log.info("a batch gave no answer, so the request goes live: %s", why)
            self.journal.forget_key(row)  # a resumed run is to find the live answer instead
        return result.answer if result else None

    @contextmanager
    def _cancelling_if_stopped(self, collector: BatchCollector) -> Iterator[None]:
        try:
            yield
        except (Paused, LeaseLost):
            raise  # the next worker takes the batch over
        except Interruption:
            self.cancel_all(collector, STOP_SECONDS)
            raise


def _wait_or_cancel(seconds_to_spare: Callable[[], float], batch: Batch) -> BatchResult | None:
    return batch.wait(seconds_to_spare) or batch.cancel(CANCEL_SECONDS)

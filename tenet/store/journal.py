"""The requests of a batched run, kept until it ends so that a resumed run pays for none again."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Select, delete, func, select, update
from sqlalchemy.orm import Session

from .leases import is_held
from .runs import RunLog
from .tables import ChargeRow, JournalRow, Json, RoundRow, RunRow, TicketRow


@dataclass(frozen=True)
class Journal:
    log: RunLog

    def key(self, request_digest: str) -> str:
        """Every round begins with the same prompt, so the key also holds the round's number."""
        played = select(func.count()).select_from(RoundRow).filter_by(run_id=self.log.run_id)
        with self.log.lease.store.read() as session:
            return f"{session.scalar(played)}/{request_digest}"

    def add(
        self,
        charge_id: int,
        key: str,
        prompt: Json,
        *,
        answer: Json | None = None,
        batch_id: str | None = None,
    ) -> JournalRow:
        """Not gated by the lease: whoever holds the run now must learn of a running batch."""
        if not self.may_keep([prompt, answer]):
            key, prompt, answer = "", {}, None
        row = JournalRow(charge_id=charge_id, key=key, epoch=self.log.lease.epoch, prompt=prompt)
        row.answer, row.batch_id = answer, batch_id
        with self.log.lease.store.write() as session:
            session.add(row)
        return row

    def may_keep(self, value: object) -> bool:
        """Not if it holds a secret. Redacting won't do: the API refuses a changed history."""
        return bool(self.log.hide(value) == value)

    def forget_key(self, row: JournalRow) -> None:
        with self.log.lease.store.write() as session:
            change(session, row.charge_id, key="")

    def take_over(self, key: str) -> JournalRow | None:
        """The oldest such request that an earlier worker sent. Each is given out only once."""
        lease = self.log.lease
        usable = JournalRow.answer.is_not(None) | JournalRow.batch_id.is_not(None)
        query = self._own().where(JournalRow.key == key, JournalRow.epoch < lease.epoch, usable)
        with lease.write() as session:
            if row := session.scalar(query.limit(1)):
                row.epoch = lease.epoch
        return row

    def with_batches(self) -> Sequence[JournalRow]:
        with self.log.lease.store.read() as session:
            return session.scalars(self._own().where(JournalRow.batch_id.is_not(None))).all()

    def _own(self) -> Select[JournalRow]:
        own = select(JournalRow).join(ChargeRow).where(ChargeRow.run_id == self.log.run_id)
        return own.order_by(JournalRow.charge_id)


def change(session: Session, charge_id: int, **values: object) -> None:
    session.execute(update(JournalRow).filter_by(charge_id=charge_id).values(**values))


def repositories(session: Session) -> Sequence[int]:
    """Those that have anything in the journal."""
    query = select(RunRow.repository_id).join(ChargeRow).join(JournalRow).distinct()
    return session.scalars(query).all()


def left_behind(session: Session, repository_id: int) -> list[JournalRow]:
    """Forget the requests of runs that are over, and return those whose batch still exists."""
    runs = select(RunRow).filter_by(repository_id=repository_id)
    runs = runs.where(RunRow.id.in_(select(ChargeRow.run_id).join(JournalRow)))
    over = [run.id for run in session.scalars(runs) if _is_over(session, run)]
    theirs = JournalRow.charge_id.in_(select(ChargeRow.id).where(ChargeRow.run_id.in_(over)))
    session.execute(delete(JournalRow).where(theirs, JournalRow.batch_id.is_(None)))
    return list(session.scalars(select(JournalRow).where(theirs)))


def _is_over(session: Session, run: RunRow) -> bool:
    """The service resumes a run whose process died. Nobody resumes one of the CLI."""
    resumed = session.get(TicketRow, run.id) is not None
    return bool(run.result) or not (resumed or is_held(session, run.repository_id, run.agent))

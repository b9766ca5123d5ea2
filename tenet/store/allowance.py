"""A small budget for requests that belong to no run. It counts towards the installation's month."""

import time
from dataclasses import dataclass, field

from sqlalchemy.orm import Session

from ..records import Cap
from .database import Store
from .ledger import ADD, OverBudget, RemainingBudget, installation_cap, tightest
from .tables import Json


@dataclass
class Allowance:
    """What a Model needs of a Ledger, with the charges kept in memory."""

    store: Store
    usd: float
    charges: list[float] = field(default_factory=list)
    began: float = field(default_factory=time.time)

    def may_wait(self) -> bool:
        return False

    def afford(self, least: float) -> None:
        with self.store.read() as session:
            self._left(session, least)

    def reserve(self, model: str, least: float, most: float) -> tuple[int, float]:
        with self.store.write() as session:
            self._add(session, usd := min(most, self._left(session, least)))
        self.charges.append(usd)
        return len(self.charges) - 1, usd

    def settle(self, charge_id: int, usd: float, usage: Json | None) -> None:
        with self.store.write() as session:
            self._add(session, usd - self.charges[charge_id])
        self.charges[charge_id] = usd

    def _add(self, session: Session, usd: float) -> None:
        session.execute(ADD, {"scope": installation_cap(session, self.began).scope, "usd": usd})

    def _left(self, session: Session, least: float) -> float:
        own = Cap(scope="", name="The budget", usd=self.usd)
        month = tightest(session, [installation_cap(session, self.began)])
        room = min(month, RemainingBudget(own, self.usd - sum(self.charges)), key=lambda r: r.usd)
        if room.usd < least:
            raise OverBudget(f"{room}, which is too little for the next request.")
        return room.usd

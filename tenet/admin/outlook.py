"""A repository's spending and nights, as the nightly loop itself reckons them."""

import time
from dataclasses import dataclass

from sqlalchemy.orm import Session

from ..night.config import with_preferences
from ..night.report import Report, last_night, tonight
from ..night.scorecard import Scorecard, scorecard
from ..night.state import Night
from ..store import ledger, preferences
from ..store.tables import RepositoryRow
from .agents import Listing
from .values import upcoming


@dataclass(frozen=True)
class Outlook:
    totals: Scorecard
    spent_usd: float
    cap_usd: float
    shared: bool  # the cap is the installation's
    last: Report | None
    tonight: Night
    next_at: float | None
    zone: str

    @classmethod
    def of(cls, session: Session, repository: RepositoryRow, listing: Listing) -> "Outlook":
        id = repository.id
        everyones, own = ledger.month_caps(session, id, time.time())
        agents = [each.agent for each in listing.agents if each.agent and not each.agent.builds]
        held = with_preferences(listing.night, preferences.of_repository(session, id))
        scheduled = listing.agents and repository.github_id and not repository.dormant
        return cls(
            scorecard(session, id),
            ledger.spent_this_month(session, id),
            min(everyones.usd, own.usd),
            everyones.usd < own.usd,
            last_night(session, id),
            tonight(session, id, agents),
            next(iter(upcoming(held.schedule, held.timezone, 1)), None) if scheduled else None,
            held.timezone,
        )

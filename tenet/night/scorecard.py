"""Results so far, for each agent and for all."""

from collections.abc import Iterable

from sqlalchemy import select
from sqlalchemy.orm import Session

from ..records import Record
from ..store.tables import TallyRow
from ..text import columns, dollars, number
from .learning import queries
from .planning.planner import PLATEAU

COLUMNS = ["Agent", "Rounds", "Kept", "Signal", "Gain", "Cost", "Cost per merged PR"]


class Line(Record):
    agent: str
    rounds: int = 0
    kept: int = 0
    signal: bool = False  # a gain in its last ten rounds
    gain: float = 0  # in its metric's unit, without what was closed or reverted
    cost_usd: float = 0
    merged: int = 0
    cost_per_merged_usd: float | None = None

    @property
    def cells(self) -> list[str]:
        each = self.cost_per_merged_usd
        return [
            self.agent,
            str(self.rounds),
            str(self.kept),
            "yes" if self.signal else "no",
            number(self.gain),
            dollars(self.cost_usd),
            "-" if each is None else dollars(each),
        ]


class Scorecard(Record):
    agents: tuple[Line, ...]
    rounds: int
    kept: int
    keep_rate: float | None
    cost_usd: float

    @property
    def footer(self) -> str:
        rate = f"{self.keep_rate or 0:.0%} ({self.kept} of {self.rounds} rounds)"
        return f"Keep rate: {rate}, for {dollars(self.cost_usd)}"

    @property
    def table(self) -> str:
        rows = [COLUMNS, *(line.cells for line in self.agents)]
        return f"{columns(rows)}\n\n{self.footer}"


def scorecard(session: Session, repository_id: int, names: Iterable[str] = ()) -> Scorecard:
    """Of the mined runs. Agents among `names` that have had none get a line too."""
    tallies = session.scalars(select(TallyRow).filter_by(repository_id=repository_id)).all()
    lines = {name: Line(agent=name) for name in names}
    lines |= {t.agent: _line(session, t) for t in tallies if t.rounds or t.cost_usd}
    rounds, kept = sum(t.rounds for t in tallies), sum(t.kept for t in tallies)
    return Scorecard(
        agents=tuple(line for _, line in sorted(lines.items())),
        rounds=rounds,
        kept=kept,
        keep_rate=kept / rounds if rounds else None,
        cost_usd=round(sum(t.cost_usd for t in tallies), 6),
    )


def _line(session: Session, tally: TallyRow) -> Line:
    recent = queries.of_agent(session, tally.repository_id, tally.agent, PLATEAU)
    return Line(
        agent=tally.agent,
        rounds=tally.rounds,
        kept=tally.kept,
        signal=bool(tally.kept) if tally.agent == queries.BUILDS else any(t.won for t in recent),
        gain=round(tally.gain, 12),
        cost_usd=round(tally.cost_usd, 6),
        merged=tally.merged,
        cost_per_merged_usd=round(tally.cost_usd / tally.merged, 6) if tally.merged else None,
    )

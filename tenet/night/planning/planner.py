"""Which agents run, and for how many rounds. Pure, and asked again after every round."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass

from ...text import dollars
from .belief import Belief, PastRound, Typical

SHARE = 5
PLATEAU = 10  # rounds without a gain
REMEMBERED = 40  # rounds of an agent; older ones would weigh next to nothing
JITTER_SECONDS = 10  # counted with every round, so that a busy moment decides nothing
FIRST_ROUNDS = 2  # rounds that a new or woken agent has before it must compete


@dataclass(frozen=True)
class Candidate:
    name: str
    share: int = SHARE
    paid: bool = True  # False for a command coder, whose cost is its time
    trials: tuple[PastRound, ...] = ()  # oldest first
    idle_days: float = 0
    at_ceiling: bool = False
    news: str = ""  # what has happened since its last run that could wake it
    owed: int = 0  # rounds that it gets first, whatever it promises
    played: int = 0  # tonight, with the one that is under way

    @property
    def asleep(self) -> str:
        """Why there is no point in running it, were there no news."""
        if self.at_ceiling:
            return "it is at its ceiling"
        last = self.trials[-PLATEAU:]
        flat = len(last) == PLATEAU and not any(trial.gain > 0 for trial in last)
        return f"it had no gain in its last {PLATEAU} rounds" if flat else ""

    @property
    def skipped(self) -> bool:
        return bool(self.asleep and not self.news)

    @property
    def first_rounds(self) -> int:
        """How many rounds it should get before it must compete."""
        tried = 0 if self.asleep else len(self.trials)
        return min(self.share, max(0, FIRST_ROUNDS - tried))


@dataclass(frozen=True)
class Allotment:
    agent: str
    rounds: int
    expected_usd: float
    reason: str
    unaffordable: bool = False


def allot(candidates: Sequence[Candidate], rounds: int, usd: float) -> list[Allotment]:
    """Share out rounds and dollars among agents that are awake. The most promising come first."""
    beliefs, worth = _beliefs(candidates)
    given = [0] * len(candidates)

    def entry(at: int) -> tuple[int, float, int]:
        """Its place in the queue: owed rounds come first, then the highest promise."""
        candidate, later = candidates[at], given[at]
        # A larger share makes an agent's promise fade more slowly, so equals get their shares.
        promise = beliefs[at].promise((later + 0.5) * SHARE / candidate.share) * worth[at]
        done = candidate.played + later
        return (done if done < candidate.owed else FIRST_ROUNDS, -promise, at)

    order = sorted(map(entry, range(len(candidates))), key=lambda found: found[1:])
    queue, short = sorted(order), set[int]()
    while queue and rounds > 0:
        at = heapq.heappop(queue)[2]
        price = beliefs[at].cost * candidates[at].paid
        # Costs vary, and the ledger holds the cap, so the last round may be a gamble.
        if candidates[at].paid and usd < price / 2:
            short.add(at)
            continue
        given[at], rounds, usd = given[at] + 1, rounds - 1, usd - price
        heapq.heappush(queue, entry(at))
    return [_allotment(candidates[at], beliefs[at], given[at], at in short) for *_, at in order]


def _beliefs(candidates: Sequence[Candidate]) -> tuple[list[Belief], list[float]]:
    """Dollars and seconds don't compare, so each cost is set against those of its own kind."""
    gain = Typical.of([c.trials for c in candidates]).log_gain
    typical = {
        paid: Typical(gain, Typical.of([c.trials for c in candidates if c.paid == paid]).cost)
        for paid in {c.paid for c in candidates}
    }
    beliefs = [Belief.of(c.trials[-REMEMBERED:], typical[c.paid], c.idle_days) for c in candidates]
    worth = []
    for candidate, belief in zip(candidates, beliefs, strict=True):
        extra = 0 if candidate.paid else JITTER_SECONDS
        worth.append((typical[candidate.paid].cost + extra) / (belief.cost + extra))
    return beliefs, worth


def _allotment(candidate: Candidate, belief: Belief, rounds: int, short: bool) -> Allotment:
    reason = _track_record(candidate, belief)
    if candidate.asleep and candidate.news:
        reason = f"woken, as {candidate.news}; {reason}"
    if not rounds:
        lack = f"the budget has no room for a round of about {dollars(belief.cost)}"
        reason = f"{lack if short else 'the rounds go to agents that promise more'}; {reason}"
    expected = rounds * belief.cost * candidate.paid
    return Allotment(candidate.name, rounds, expected, reason, short and not rounds)


def _track_record(candidate: Candidate, belief: Belief) -> str:
    if not (recent := candidate.trials[-PLATEAU:]):
        return f"it is new, with a starting share of {candidate.share}"
    cost = dollars(belief.cost) if candidate.paid else f"{belief.cost:.1f} s"
    return (
        f"it kept {sum(trial.gain > 0 for trial in recent)} of its last {len(recent)} rounds, "
        f"and a round may gain {belief.keep_rate * belief.gain:.2%} for {cost}"
    )

"""Which agents run, and for how many rounds. Pure, and asked again after every round."""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean, median

from ..text import dollars, duration

MEMORY = 0.93  # the weight that a round keeps with each later one: agents run out of ideas
PRIOR_KEEP, PRIOR_ROUNDS = 0.35, 4.0
PRIOR_GAIN, PRIOR_USD = 0.02, 0.30
LEAST_GAIN, LEAST_COST = 1e-6, 1e-3
# Variances of a gain's logarithm: among agents, among one agent's rounds, and for an idle day.
BETWEEN, WITHIN, DRIFT = 1.0, 0.5, 0.02
RATE_DOUBT = 0.4  # a rate is bounded, so its logarithm has no long upper tail
OPTIMISM = 2.0  # standard deviations
PRIOR_COSTS = 0.3  # how many rounds' weight the typical cost has
DECAY = 0.97  # each further round tonight is expected to gain this share of the one before
SHARE = 5
PLATEAU = 10  # rounds without a gain
REMEMBERED = 40  # rounds of an agent; older ones would weigh next to nothing
JITTER_SECONDS = 10  # counted with every round, so that a busy moment decides nothing
FIRST_ROUNDS = 2  # rounds that a new or woken agent has before it must compete


@dataclass(frozen=True)
class PastRound:
    gain: float  # as a share of the score; 0 unless the round was kept
    cost: float  # dollars at the live price, or a command coder's seconds
    seconds: float = 0


@dataclass(frozen=True)
class TimeLeft:
    seconds: float = math.inf  # until the deadline
    workers: int = 1  # how many runs go on at once


NO_DEADLINE = TimeLeft()


@dataclass(frozen=True)
class Prior:
    """An agent without a history is assumed to be like the average of the others."""

    log_gain: float
    cost: float

    @classmethod
    def of(cls, histories: Sequence[Sequence[PastRound]]) -> "Prior":
        gains = [fmean(logs) for trials in histories if (logs := _log_gains(trials))]
        costs = [fmean(trial.cost for trial in trials) for trials in histories if trials]
        return cls(
            fmean(gains) if gains else math.log(PRIOR_GAIN),
            max(LEAST_COST, fmean(costs)) if costs else PRIOR_USD,
        )


@dataclass(frozen=True)
class RoundForecast:
    keep_rate: float
    gain: float  # of a kept round
    cost: float
    rounds: float  # the weight of evidence behind the keep rate
    gains: float  # and behind the gain
    idle_days: float

    @classmethod
    def of(
        cls, trials: Sequence[PastRound], typical: Prior, idle_days: float = 0
    ) -> "RoundForecast":
        rounds = kept = logs = cost = 0.0
        for trial in trials:
            rounds, kept, logs = rounds * MEMORY + 1, kept * MEMORY, logs * MEMORY
            cost = cost * MEMORY + trial.cost
            if trial.gain > 0:
                kept, logs = kept + 1, logs + math.log(max(trial.gain, LEAST_GAIN))
        prior = WITHIN / BETWEEN
        return cls(
            keep_rate=(kept + PRIOR_KEEP * PRIOR_ROUNDS) / (rounds + PRIOR_ROUNDS),
            gain=math.exp((logs + prior * typical.log_gain) / (kept + prior)),
            cost=(cost + PRIOR_COSTS * typical.cost) / (rounds + PRIOR_COSTS),
            rounds=rounds + PRIOR_ROUNDS,
            gains=kept + prior,
            idle_days=idle_days,
        )

    def optimistic_gain(self, later: float = 0) -> float:
        """An upper estimate of the gain, `later` rounds from now. It favours untried agents."""
        rate = self.keep_rate
        doubt = RATE_DOUBT * (1 - rate) / (rate * (self.rounds + later))
        # The size of its gains can only be learned from an agent that has some.
        doubt += WITHIN / (self.gains + rate * later) * min(1, rate / PRIOR_KEEP) ** 2
        doubt += DRIFT * self.idle_days / (1 + later)
        return rate * self.gain * math.exp(OPTIMISM * math.sqrt(doubt) + later * math.log(DECAY))


def _log_gains(trials: Sequence[PastRound]) -> list[float]:
    return [math.log(max(trial.gain, LEAST_GAIN)) for trial in trials if trial.gain > 0]


@dataclass(frozen=True)
class CandidateAgent:
    name: str
    share: int = SHARE
    paid: bool = True  # False for a command coder, whose cost is its time
    trials: tuple[PastRound, ...] = ()  # oldest first
    idle_days: float = 0
    at_ceiling: bool = False
    news: str = ""  # what has happened since its last run that could wake it
    owed: int = 0  # rounds that it gets first, whatever its forecast
    played: int = 0  # tonight, with the one that is under way
    measure_seconds: float = 0  # for one run of its eval and its guards
    started: bool = False  # whether tonight's run has begun

    @property
    def round_seconds(self) -> float:
        """The median, so that one round that hung does not cost the agent its nights."""
        recent = [trial.seconds for trial in self.trials[-PLATEAU:] if trial.seconds]
        return median(recent) if recent else self.measure_seconds

    def seconds_for(self, rounds: int) -> float:
        """A run measures its baseline before its first round."""
        start = self.measure_seconds if rounds and not self.started else 0
        return start + rounds * self.round_seconds

    @property
    def asleep(self) -> str:
        """The reason to skip this agent tonight, if any. Anything in `news` cancels it."""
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
        """The rounds that the agent is guaranteed before it competes with the others."""
        tried = 0 if self.asleep else len(self.trials)
        return min(self.share, max(0, FIRST_ROUNDS - tried))


@dataclass(frozen=True)
class RoundAllocation:
    agent: str
    rounds: int
    expected_usd: float
    reason: str
    unaffordable: bool = False
    too_slow: bool = False  # whether the deadline leaves it no round


def allocate(
    candidates: Sequence[CandidateAgent],
    rounds: int,
    usd: float,
    price_share: float = 1,
    time: TimeLeft = NO_DEADLINE,
) -> list[RoundAllocation]:
    """Share out rounds, dollars and time among agents that are awake, the most promising first."""
    forecasts, worth = _forecasts(candidates)
    forecasts = [
        replace(forecast, cost=forecast.cost * price_share) if candidate.paid else forecast
        for candidate, forecast in zip(candidates, forecasts, strict=True)
    ]
    given = [0] * len(candidates)

    def entry(at: int) -> tuple[int, float, int]:
        """Its place in the queue: owed rounds come first, then the highest forecast."""
        candidate, later = candidates[at], given[at]
        # A larger share makes an agent's forecast fall more slowly, so equals get their shares.
        value = forecasts[at].optimistic_gain((later + 0.5) * SHARE / candidate.share) * worth[at]
        done = candidate.played + later
        return (done if done < candidate.owed else FIRST_ROUNDS, -value, at)

    order = sorted(map(entry, range(len(candidates))), key=lambda found: found[1:])
    queue, short, late = sorted(order), set[int](), set[int]()
    while queue and rounds > 0:
        at = heapq.heappop(queue)[2]
        price = forecasts[at].cost * candidates[at].paid
        # Costs vary, and the ledger holds the cap, so half a round's price is enough to start one.
        if candidates[at].paid and usd < price / 2:
            short.add(at)
            continue
        if not _ends_in_time(candidates, given, at, time):
            late.add(at)
            continue
        given[at], rounds, usd = given[at] + 1, rounds - 1, usd - price
        heapq.heappush(queue, entry(at))
    return [
        _allocation(candidates[at], forecasts[at], given[at], at in short, at in late)
        for *_, at in order
    ]


def _ends_in_time(
    candidates: Sequence[CandidateAgent], given: Sequence[int], at: int, time: TimeLeft
) -> bool:
    """Whether one more round fits, in the agent's own run and in the workers' time together."""
    candidate = candidates[at]
    # Only a round can correct a forecast, so half its time is enough for the night's first.
    own = candidate.seconds_for(given[at] + 1)
    own -= 0 if candidate.played or given[at] else candidate.round_seconds / 2
    others = sum(c.seconds_for(given[n]) for n, c in enumerate(candidates) if n != at)
    return own <= time.seconds and own + others <= time.seconds * time.workers


def _forecasts(candidates: Sequence[CandidateAgent]) -> tuple[list[RoundForecast], list[float]]:
    """Paid agents cost dollars and others time, so each is compared within its own kind."""
    gain = Prior.of([c.trials for c in candidates]).log_gain
    typical = {
        paid: Prior(gain, Prior.of([c.trials for c in candidates if c.paid == paid]).cost)
        for paid in {c.paid for c in candidates}
    }
    forecasts = [
        RoundForecast.of(c.trials[-REMEMBERED:], typical[c.paid], c.idle_days) for c in candidates
    ]
    worth = []
    for candidate, forecast in zip(candidates, forecasts, strict=True):
        extra = 0 if candidate.paid else JITTER_SECONDS
        worth.append((typical[candidate.paid].cost + extra) / (forecast.cost + extra))
    return forecasts, worth


def _allocation(
    candidate: CandidateAgent, forecast: RoundForecast, rounds: int, short: bool, late: bool
) -> RoundAllocation:
    reason = _track_record(candidate, forecast)
    if candidate.asleep and candidate.news:
        reason = f"woken, as {candidate.news}; {reason}"
    if late:
        room = "no more rounds" if rounds else "no round"
        about = duration(candidate.round_seconds)
        reason = f"[night] deadline_minutes leaves time for {room} of about {about}; {reason}"
    elif not rounds:
        lack = f"the budget has no room for a round of about {dollars(forecast.cost)}"
        reason = f"{lack if short else 'the rounds go to agents that promise more'}; {reason}"
    expected = rounds * forecast.cost * candidate.paid
    idle = not rounds
    return RoundAllocation(candidate.name, rounds, expected, reason, short and idle, late and idle)


def _track_record(candidate: CandidateAgent, forecast: RoundForecast) -> str:
    if not (recent := candidate.trials[-PLATEAU:]):
        return f"it is new, with a starting share of {candidate.share}"
    cost = dollars(forecast.cost) if candidate.paid else f"{forecast.cost:.1f} s"
    return (
        f"it kept {sum(trial.gain > 0 for trial in recent)} of its last {len(recent)} rounds, "
        f"and a round may gain {forecast.keep_rate * forecast.gain:.2%} for {cost}"
    )
